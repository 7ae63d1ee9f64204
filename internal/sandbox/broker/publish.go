package broker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/topic"
)

// Destination is a topic or a queue.
type Destination struct {
	Name    string
	IsTopic bool
}

// IsTemporaryQueue reports whether d is a queue that ends with its consumer.
func (d Destination) IsTemporaryQueue() bool {
	return !d.IsTopic && strings.HasPrefix(d.Name, temporaryQueuePrefix)
}

// Message is a message being published.
type Message struct {
	Encoded  []byte // the broker keeps it, so it must not change
	Priority uint8
	TTL      time.Duration // zero: none
	// Direct says that the publisher wants no answer. An endpoint that refuses
	// such a message loses it without holding up the others.
	Direct bool
}

// Publish spools m on the endpoints that to reaches. An error wraps a Refusal
// and means that none of them got it.
func (c *Client) Publish(to Destination, m Message) error {
	v := c.vpn
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	if c.err != nil {
		return c.err
	}
	matched, err := c.route(to)
	if err != nil {
		return err
	}
	size := int64(len(m.Encoded))
	takers := matched[:0]
	for _, e := range matched {
		if !e.selector.accepts(m.Encoded) {
			continue
		}
		if err := e.refusal(size); err == nil {
			takers = append(takers, e)
		} else if !m.Direct && e.tellsPublisher(err) {
			return err
		}
	}
	if len(takers) == 0 {
		return nil
	}
	if !v.broker.keepsNewest() && v.overQuota(size, len(takers)) {
		return ErrSpoolOverQuota
	}
	stored := &message{encoded: m.Encoded, to: to, priority: m.Priority}
	for _, e := range takers {
		e.enqueue(stored, m.TTL)
	}
	return nil
}

func (c *Client) route(to Destination) ([]*endpoint, error) {
	name := to.Name
	temporary := strings.HasPrefix(name, temporaryQueuePrefix) // its name is its topic
	if !to.IsTopic && !temporary {
		name = queueTopicPrefix + to.Name
	} else if err := topic.Check(name); err != nil {
		return nil, fmt.Errorf("%w: the topic %w", ErrInvalidTopic, err)
	}
	if !c.mayPublish(name) {
		return nil, ErrPublishDenied
	}
	var own *endpoint
	queue, toQueue := QueueOfTopic(name)
	toQueue = toQueue || temporary
	if toQueue {
		own = c.vpn.endpoints[EndpointID{Queue, queue}]
	}
	matched := c.vpn.match(name, own)
	switch {
	case toQueue && own == nil && (!to.IsTopic || len(matched) == 0):
		return nil, ErrQueueNotFound
	case len(matched) == 0 && c.profile().RejectUnmatched:
		return nil, ErrNoSubscriptionMatch
	}
	return matched, nil
}

// refusal reports why e cannot take a message of that size.
func (e *endpoint) refusal(size int64) error {
	switch {
	case !e.config.IngressEnabled:
		return ErrQueueShutdown
	case size > e.config.MaxMsgSize:
		return ErrDocumentTooLarge
	case e.overQuota(size) && !e.vpn.broker.keepsNewest():
		return ErrSpoolOverQuota
	}
	return nil
}

func (e *endpoint) tellsPublisher(refusal error) bool {
	if errors.Is(refusal, ErrQueueShutdown) {
		return e.config.OnDiscard == RejectAlways
	}
	return e.config.OnDiscard != RejectNever
}
