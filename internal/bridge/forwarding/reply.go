package forwarding

import (
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/deaths"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Reply is a message of the shared queue.
type Reply struct {
	Address
	// Message is as its server published it, so its RoutingKey is the forwarding queue.
	Message amqpside.Message
}

// Open reports false for a message that did not come through the forwarding queue of its address.
// Any client that may use the default exchange can put one into the shared queue.
func Open(m *amqpside.Message) (r Reply, genuine bool) {
	address, valid := parseKey(m.RoutingKey)
	death, _ := m.LastDeath()
	if m.Exchange != tap.Replies || !valid || !strings.HasPrefix(death.Queue, address.stem()) {
		return Reply{}, false
	}
	r = Reply{Address: address, Message: *m}
	r.Message.Exchange, r.Message.RoutingKey, r.Message.Expiration = "", death.Queue, death.Expiration
	r.Message.Headers = maps.Clone(m.Headers)
	deaths.ForgetLast(r.Message.Headers, death.Queue)
	return r, true
}

// ToPark returns the message with its address, so that it no longer needs its forwarding queue.
func (r *Reply) ToPark() *amqpside.Message {
	m := r.Message
	m.Exchange, m.RoutingKey = tap.Replies, r.Key()
	return &m
}

// OpenParked undoes ToPark, and reports false for any other message.
func OpenParked(m *amqpside.Message) (r Reply, isReply bool) {
	address, valid := parseKey(m.RoutingKey)
	if m.Exchange != tap.Replies || !valid {
		return Reply{}, false
	}
	r = Reply{Address: address, Message: *m}
	r.Message.Exchange, r.Message.RoutingKey = "", address.Queues(OfBridge)[0]
	return r, true
}

// Convert returns what the caller gets, with the correlation id in the type that it sent.
func (r *Reply) Convert(p *mapper.VhostPlan) *topicside.Message {
	m := p.Convert(&r.Message)
	id := r.Message.CorrelationID
	switch {
	case r.IDType == topicside.BinaryID:
		m.CorrelationID = id
	case !utf8.ValidString(id): // it is in a property
	case r.IDType == topicside.UUID:
		m.CorrelationID = strings.TrimPrefix(id, "urn:uuid:")
	default:
		m.CorrelationID = id
	}
	m.CorrelationIDType = r.IDType
	return m
}
