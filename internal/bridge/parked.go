package bridge

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
)

// Parked is a message of the parked queue.
type Parked struct {
	*tap.Envelope
	// Readable is false for a message that is no envelope. That is then its reason.
	Readable bool
	// Remove takes it out of the queue.
	Remove func(context.Context) error

	tag uint64
}

// IsReply reports whether it is for a caller on RabbitMQ, whom no binding leads to.
func (m Parked) IsReply() bool { return isParkedReply(&m.Message) }

// openDelivery leaves Remove to its caller.
func openDelivery(d *tap.Delivery) Parked {
	e, damage := tap.OpenEnvelope(&d.Message)
	if damage != nil {
		e = &tap.Envelope{Message: d.Message, Reason: damage.Error()}
	}
	return Parked{Envelope: e, Readable: damage == nil, tag: d.Tag}
}

// parkedQueue walks through the parked messages. Those that are not removed go back at close,
// in an order of the quorum queue's choosing.
type parkedQueue struct {
	name   string
	conn   *tap.Conn
	cursor *tap.Cursor // nil if there is no such queue
}

func openParked(ctx context.Context, source config.Source, vhost string) (*parkedQueue, error) {
	if err := source.NeedAMQP(); err != nil {
		return nil, err
	}
	conn, err := tap.Dial(ctx, source.Tap(vhost, "parked"))
	if err != nil {
		return nil, err
	}
	name := source.Queues().Parked
	cursor, err := conn.Browse(ctx, name)
	if err != nil && !errors.Is(err, tap.ErrNotFound) {
		conn.Close()
		return nil, err
	}
	return &parkedQueue{name: name, conn: conn, cursor: cursor}, nil
}

func (q *parkedQueue) each(ctx context.Context, visit func(Parked) error) error {
	for q.cursor != nil && ctx.Err() == nil {
		d, err := q.cursor.Next(context.WithoutCancel(ctx))
		if d == nil {
			return err
		}
		m := openDelivery(d)
		m.Remove = func(ctx context.Context) error { return q.cursor.Remove(context.WithoutCancel(ctx), d) }
		if err := visit(m); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (q *parkedQueue) close() {
	if q.cursor != nil {
		_ = q.cursor.Close(context.Background()) // closing the connection does the same, unconfirmed
	}
	q.conn.Close()
}

// EachParked visits a vhost's parked messages.
func EachParked(ctx context.Context, source config.Source, vhost string, visit func(Parked) error) error {
	q, err := openParked(ctx, source, vhost)
	if err != nil {
		return err
	}
	defer q.close()
	return rescueParked(ctx, source, vhost, q.conn, q.each(ctx, visit))
}
