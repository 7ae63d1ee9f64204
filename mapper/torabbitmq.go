package mapper

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// headerOrigin keeps the exchange and key of a message put back into its queue by name.
const headerOrigin = "x-topicbridge-origin"

// ToRabbitMQ maps what an application sent to a topic or a twin on the target
// to the message to publish on RabbitMQ. One for an exchange gets a new origin mark.
func (p *VhostPlan) ToRabbitMQ(to topicside.Destination, m *topicside.Message) (*amqpside.Message, error) {
	out, err := p.publishable(m)
	if err != nil {
		return nil, err
	}
	if name, byName := strings.CutPrefix(to.Name, topicside.QueueTopicPrefix); byName || to.Queue {
		q := p.queueOf(name)
		if q == nil {
			return nil, fmt.Errorf("%q is the twin of no queue", name)
		}
		addressByName(out, q.Name)
		return out, checkPublishable(out)
	}
	x := p.exchangeOf(to.Name)
	if x == nil {
		return nil, fmt.Errorf("it does not say where it was sent, or %q is the topic of no exchange", to.Name)
	}
	if dropped := x.Layout.DroppedWords(); len(dropped) > 0 {
		return nil, fmt.Errorf("the topics of exchange %q lack the word {%s} of its routing key", x.Name, dropped[0])
	}
	content, err := x.read(to.Name)
	if err != nil {
		return nil, fmt.Errorf("no message of exchange %q has the topic %q: %w", x.Name, to.Name, err)
	}
	out.Exchange, out.RoutingKey = x.Name, content.key()
	if replaced := x.restoreHeaders(out.Headers, content); replaced != nil && p.selects {
		out.Headers[headerReplaced] = replaced
	}
	markReturned(out, to.Name)
	return out, checkPublishable(out)
}

// ToLegacyQueue is PutBack for a message that does not tell where it was sent.
func (p *VhostPlan) ToLegacyQueue(queue string, m *topicside.Message) (*amqpside.Message, error) {
	return p.PutBack(queue, topicside.Destination{}, m)
}

// PutBack maps a message of a queue's twin to one that reaches that queue alone. One that an
// application published to a topic gets the exchange, key and headers that the topic tells.
func (p *VhostPlan) PutBack(queue string, to topicside.Destination, m *topicside.Message) (*amqpside.Message, error) {
	out, err := p.publishable(p.withPresentReplyTo(to, m))
	if err != nil {
		return nil, err
	}
	if !to.Queue && !IsMarked(to, m) {
		p.adoptTopic(out, to.Name)
	}
	out.Headers[headerOrigin] = []any{out.Exchange, out.RoutingKey}
	addressByName(out, queue)
	return out, checkPublishable(out)
}

// withPresentReplyTo mends a request of the bridge's whose reply queue has had its twin renamed since it was sent.
func (p *VhostPlan) withPresentReplyTo(to topicside.Destination, m *topicside.Message) *topicside.Message {
	queue, _ := m.Properties[propReplyTo].(string)
	if queue == "" || !m.ReplyTo.Queue || p.queueOf(m.ReplyTo.Name) != nil || !IsMarked(to, m) {
		return m
	}
	mended := *m
	mended.ReplyTo = p.twinOfReplyQueue(queue)
	return &mended
}

// adoptTopic restores as much as it can. The message goes by name, so it needs none of it to arrive.
func (p *VhostPlan) adoptTopic(m *amqpside.Message, topic string) {
	x := p.exchangeOf(topic)
	if x == nil || m.Exchange == x.Name && x.TopicOf(m.RoutingKey, m.Headers) == topic {
		return // its own key may tell more than the topic
	}
	content, err := x.read(topic)
	if err != nil {
		return
	}
	x.restoreHeaders(m.Headers, content)
	if len(x.Layout.DroppedWords()) == 0 {
		m.Exchange, m.RoutingKey = x.Name, content.key()
	}
}

// RestoreOrigin undoes ToLegacyQueue's addressing, and reports whether m had it.
func RestoreOrigin(m *amqpside.Message) bool {
	origin, _ := m.Headers[headerOrigin].([]any)
	if len(origin) != 2 || m.Exchange != "" {
		return false
	}
	m.Exchange, _ = origin[0].(string)
	m.RoutingKey, _ = origin[1].(string)
	delete(m.Headers, headerOrigin)
	return true
}

// addressByName sets CC aside, whose keys would name more queues.
func addressByName(m *amqpside.Message, queue string) {
	m.Exchange, m.RoutingKey = "", queue
	for _, name := range keyHeaders {
		if keys, present := m.Headers[name]; present {
			m.Headers["x-topicbridge-"+strings.ToLower(name)] = keys
			delete(m.Headers, name)
		}
	}
}

func (p *VhostPlan) queueOf(endpoint string) *QueuePlan {
	if q := p.Queue(endpoint); q != nil && q.Endpoint == endpoint {
		return q
	}
	for i := range p.Queues {
		if q := &p.Queues[i]; q.Endpoint == endpoint {
			return q
		}
	}
	return nil
}

func (p *VhostPlan) publishable(m *topicside.Message) (*amqpside.Message, error) {
	out, err := Restore(m)
	if err != nil {
		return nil, err
	}
	if out.Headers == nil {
		out.Headers = amqpside.Table{}
	}
	for name, value := range out.Headers {
		out.Headers[name] = FieldValue(value)
	}
	if out.UserID != "" { // RabbitMQ lets no one publish under another's name
		out.Headers["x-topicbridge-user-id"] = out.UserID
		out.UserID = ""
	}
	if out.ClusterID != "" { // the client library has no way to publish it
		out.Headers["x-topicbridge-cluster-id"] = out.ClusterID
		out.ClusterID = ""
	}
	if m.ReplyTo.Queue {
		out.ReplyTo = m.ReplyTo.Name
		if q := p.queueOf(m.ReplyTo.Name); q != nil {
			out.ReplyTo = q.Name
		}
	}
	if p.Replies {
		SetReplyTo(out, out.ReplyTo, m.ReplyTo)
	}
	return out, nil
}

// FieldValue turns the AMQP 1.0 types that a field table lacks into ones it has.
func FieldValue(value any) any {
	switch v := value.(type) {
	case nil, bool, int8, uint8, int16, uint16, int32, uint32, int64, float32, float64, string, []byte, time.Time, amqpside.Decimal, amqpside.Table:
		return value
	case []any:
		for i := range v {
			v[i] = FieldValue(v[i])
		}
		return v
	case uint64:
		if v <= math.MaxInt64 {
			return int64(v)
		}
	}
	return fmt.Sprint(value)
}

// checkPublishable finds what would make RabbitMQ close the channel.
func checkPublishable(m *amqpside.Message) error {
	short := []string{m.RoutingKey, m.ContentType, m.ContentEncoding, m.CorrelationID, m.ReplyTo, m.MessageID, m.Type, m.AppID}
	for _, text := range slices.AppendSeq(short, maps.Keys(m.Headers)) {
		if len(text) > amqpside.MaxKeyBytes {
			return fmt.Errorf("%.30q… is longer than the %d bytes that AMQP 0-9-1 allows", text, amqpside.MaxKeyBytes)
		}
	}
	for _, name := range keyHeaders {
		if _, isArray := m.Headers[name].([]any); !isArray && m.Headers[name] != nil {
			return amqpside.ErrBadCC
		}
	}
	return nil
}
