package tap

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

const (
	firehoseBytes = 64 << 20
	// firehosePrefetch is small because a trace carries the whole body.
	firehosePrefetch = 64
)

var allPublishes = amqpside.Binding{Source: "amq.rabbitmq.trace", RoutingKey: "publish.#"}

// Firehose consumes the traces of what is published in a vhost. Its queues end
// with the connection.
type Firehose struct {
	*Consumer
	queue    string
	overflow string // keeps the last trace that queue dropped, as evidence
}

// OpenFirehose starts to consume traces. None come unless tracing is on.
func (c *Conn) OpenFirehose(ctx context.Context) (*Firehose, error) {
	name := amqpside.ReservedPrefix + "audit." + strings.ToLower(rand.Text()[:12])
	f := &Firehose{queue: name, overflow: name + ".overflow"}
	// Naming a dead-letter queue also keeps a policy from passing traces to applications.
	declare := func(queue string, length int, overflow string) error {
		return c.declare(ctx, queue, true, amqp.Table{
			"x-queue-type": "classic", "x-max-length": length, "x-max-length-bytes": firehoseBytes, "x-overflow": "drop-head",
			"x-dead-letter-exchange": "", "x-dead-letter-routing-key": overflow,
		})
	}
	if err := declare(f.overflow, 1, name+".nowhere"); err != nil {
		return nil, err
	}
	if err := declare(f.queue, temporaryLength, f.overflow); err != nil {
		return nil, err
	}
	var err error
	if f.Consumer, err = c.Consume(ctx, f.queue, firehosePrefetch); err != nil {
		return nil, err
	}
	return f, c.Bind(ctx, f.queue, allPublishes)
}

// Shut lets no more traces in. Those already queued still arrive.
func (f *Firehose) Shut(ctx context.Context) error {
	return f.conn.Unbind(ctx, f.queue, allPublishes)
}

// Missed reports whether any trace was dropped, and whether any is still queued.
func (f *Firehose) Missed(ctx context.Context) (dropped, queued bool, err error) {
	overflow, err := f.conn.Inspect(ctx, f.overflow)
	if err != nil {
		return false, false, err
	}
	queue, err := f.conn.Inspect(ctx, f.queue)
	return overflow.Ready > 0, queue.Ready > 0, err
}

// IsExclusive reports whether a queue belongs to another connection. It returns
// ErrNotFound if there is no such queue.
func (c *Conn) IsExclusive(ctx context.Context, queue string) (exclusive bool, err error) {
	err = c.call(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
		if broker, ok := errors.AsType[*amqp.Error](err); ok && broker.Code == amqp.ResourceLocked {
			exclusive = true
			return nil
		}
		return err
	})
	return exclusive, err
}

// Trace is RabbitMQ's account of one publish.
type Trace struct {
	// Visible is the address and the headers as consumers see them, without BCC.
	Visible amqpside.Message
	BCC     []string
	// Queues are where it was routed. For the default exchange they are just the
	// keys, whether or not such queues exist.
	Queues []string
	// User published it, over the Connection with those two ends.
	User, Connection string
	// ReplyTo, CorrelationID and MessageID are those of its properties.
	ReplyTo, CorrelationID, MessageID string
}

// ReadTrace reads a message of the firehose. It reports false for any other.
func ReadTrace(m *amqpside.Message) (Trace, bool) {
	exchange, named := m.Headers["exchange_name"].(string)
	keys := texts(m.Headers["routing_keys"])
	if !named || len(keys) == 0 {
		return Trace{}, false
	}
	properties, _ := m.Headers["properties"].(amqpside.Table)
	headers, _ := properties["headers"].(amqpside.Table)
	delete(headers, "BCC")
	cc := texts(headers["CC"])
	trace := Trace{
		Visible: amqpside.Message{Exchange: exchange, RoutingKey: keys[0], Headers: headers},
		BCC:     slices.DeleteFunc(keys[1:], func(key string) bool { return slices.Contains(cc, key) }),
		Queues:  texts(m.Headers["routed_queues"]),
	}
	trace.User, _ = m.Headers["user"].(string)
	trace.Connection, _ = m.Headers["connection"].(string)
	trace.ReplyTo, _ = properties["reply_to"].(string)
	trace.CorrelationID, _ = properties["correlation_id"].(string)
	trace.MessageID, _ = properties["message_id"].(string)
	return trace, true
}

func texts(array any) []string {
	items, _ := array.([]any)
	var all []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}
