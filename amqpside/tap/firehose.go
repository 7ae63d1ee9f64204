package tap

import (
	"context"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/random"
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
	name := amqpside.ReservedPrefix + "audit." + random.Token()
	f := &Firehose{queue: name, overflow: name + ".overflow"}
	declare := func(queue string, length int, overflow string) error {
		arguments := droppingArguments(length, overflow)
		arguments["x-max-length-bytes"] = firehoseBytes
		return c.declare(ctx, queue, true, arguments)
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
