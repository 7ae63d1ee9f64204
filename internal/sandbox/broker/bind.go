package broker

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/topic"
)

// Selector picks messages. The zero value picks all.
type Selector struct {
	Text string
	// Matches is given a message as it was published. It runs under the broker's lock.
	Matches func(encoded []byte) bool
}

func (s Selector) accepts(encoded []byte) bool { return s.Matches == nil || s.Matches(encoded) }

// Binding says what a client wants to consume.
type Binding struct {
	// Endpoint is created if it is missing and the client may. Without a name it
	// is a new temporary one.
	Endpoint EndpointID
	// Topic becomes the subscription of a topic endpoint.
	Topic string
	// Selector filters what a queue gives this consumer, or what a topic endpoint takes in.
	Selector Selector
	// Wake is called when Take has something new to say.
	Wake func()
}

// Bind adds a consumer, with no credit yet, to an endpoint.
func (c *Client) Bind(b Binding) (*Consumer, error) {
	v := c.vpn
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	if c.err != nil {
		return nil, c.err
	}
	if b.Endpoint.Kind == TopicEndpoint {
		if err := topic.CheckSubscription(b.Topic); err != nil {
			return nil, fmt.Errorf("%w: the subscription %w", ErrInvalidTopic, err)
		}
		if !c.maySubscribe(b.Topic) {
			return nil, ErrSubscribeDenied
		}
	}
	e, existed := v.endpoints[b.Endpoint]
	if !existed {
		var err error
		if e, err = c.createEndpoint(b.Endpoint); err != nil {
			return nil, err
		}
	}
	if err := c.prepare(e, b); err != nil {
		if !existed {
			e.destroy()
		}
		return nil, err
	}
	consumer := &Consumer{
		mu:       &v.broker.mu,
		endpoint: e,
		client:   c,
		id:       v.broker.newID(),
		wake:     b.Wake,
		held:     map[*entry]struct{}{},
	}
	if e.id.Kind == Queue {
		consumer.selector = b.Selector
	}
	e.consumers = append(e.consumers, consumer)
	return consumer, nil
}

func (c *Client) createEndpoint(id EndpointID) (*endpoint, error) {
	config, prefix, missing := DefaultQueueConfig(), temporaryQueuePrefix, ErrQueueNotFound
	if id.Kind == TopicEndpoint {
		config, prefix, missing = DefaultTopicEndpointConfig(), temporaryTopicPrefix, ErrEndpointNotFound
	}
	config.IngressEnabled, config.EgressEnabled, config.Owner = true, true, c.username

	temporary := id.Name == ""
	if temporary {
		if !c.mayCreate(TemporaryOnly) {
			return nil, ErrCreateDenied
		}
		id.Name = prefix + "v:sandbox/" + strings.ToLower(rand.Text())
	} else {
		if !c.mayCreate(DurableOnly) {
			return nil, missing
		}
		if err := checkEndpointName(id); err != nil {
			return nil, err
		}
	}
	e, err := c.vpn.addEndpoint(id, config)
	if err != nil {
		return nil, err
	}
	e.temporary = temporary
	return e, nil
}

// prepare checks that the client may bind to e, and points a topic endpoint at b's topic.
func (c *Client) prepare(e *endpoint, b Binding) error {
	switch {
	case !c.mayConsume(e):
		return ErrPermissionDenied
	case !e.config.EgressEnabled:
		return ErrQueueShutdown
	case int64(len(e.consumers)) >= e.config.MaxBinds:
		return ErrTooManyConsumers
	case e.config.Partitions > 0 && b.Selector.Text != "":
		return ErrPartitionedSelector
	case e.id.Kind == Queue, e.topic() == b.Topic && e.selector.Text == b.Selector.Text:
		return nil
	case !c.mayModifyTopic(e):
		return ErrPermissionDenied
	case len(e.consumers) > 0:
		return ErrSubscriptionInUse
	}
	return e.retarget(b.Topic, b.Selector)
}
