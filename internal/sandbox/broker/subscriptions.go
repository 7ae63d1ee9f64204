package broker

import (
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/topic"
)

// Subscriptions returns the subscriptions of a queue, named by their topics.
func (v *VPN) Subscriptions(queue string) (*Table[struct{}], error) {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	e, err := v.endpoint(EndpointID{Queue, queue})
	if err != nil {
		return nil, err
	}
	return e.subscriptions, nil
}

func (e *endpoint) subscribe(subscription string, _ *struct{}) error {
	v := e.vpn
	index, pattern := e.indexOf(subscription)
	switch {
	case v.endpoints[e.id] != e:
		return fmt.Errorf("queue %q %w", e.id.Name, ErrNotFound)
	case e.subscriptions.has(subscription):
		return nil
	}
	if err := v.roomForSubscription(); err != nil {
		return err
	}
	// The "!" counts towards the length but is not a level's content.
	for _, s := range []string{subscription, pattern} {
		if err := topic.CheckSubscription(s); err != nil {
			return fmt.Errorf("%w subscription %q: it %w", ErrInvalid, subscription, err)
		}
	}
	index.Add(pattern, e)
	v.subscriptionCount++
	return nil
}

func (e *endpoint) unsubscribe(subscription string) error {
	e.unindex(subscription)
	return nil
}

func (e *endpoint) unindex(subscription string) {
	index, pattern := e.indexOf(subscription)
	index.Remove(pattern, e)
	e.vpn.subscriptionCount--
}

// indexOf tells subscriptions from exceptions, which only queues have.
func (e *endpoint) indexOf(subscription string) (index *topic.Index[*endpoint], pattern string) {
	if pattern, ok := strings.CutPrefix(subscription, "!"); ok && e.id.Kind == Queue {
		return &e.vpn.exceptions, pattern
	}
	return &e.vpn.subscriptions, subscription
}

// topic returns a topic endpoint's one subscription, or "" before its first bind.
func (e *endpoint) topic() string {
	if e.id.Kind != TopicEndpoint || len(e.subscriptions.names) == 0 {
		return ""
	}
	return e.subscriptions.names[0]
}

// retarget gives a topic endpoint a new subscription and drops its backlog.
func (e *endpoint) retarget(subscription string, selector Selector) error {
	old := e.topic()
	if err := e.subscriptions.put(subscription, struct{}{}); err != nil {
		return err
	}
	if old != "" && old != subscription {
		e.unindex(old)
		e.subscriptions.forget(old)
	}
	e.selector = selector
	e.purge()
	return nil
}

// match returns, once each, own and the endpoints that subscribe to name without
// an exception for it. Own may be nil. The result lasts until the next call.
func (v *VPN) match(name string, own *endpoint) []*endpoint {
	b := v.broker
	visit := b.newID()
	b.matches = v.exceptions.AppendMatches(b.matches[:0], name)
	for _, e := range b.matches {
		if e != own {
			e.lastVisit = visit
		}
	}
	b.matches = v.subscriptions.AppendMatches(b.matches[:0], name)
	if own != nil {
		b.matches = append(b.matches, own)
	}
	distinct := b.matches[:0]
	for _, e := range b.matches {
		if e.lastVisit != visit {
			e.lastVisit = visit
			distinct = append(distinct, e)
		}
	}
	return distinct
}
