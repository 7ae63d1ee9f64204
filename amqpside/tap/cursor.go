package tap

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Cursor walks through the messages that a queue holds now. Those that it does
// not remove go back, in order, when its connection closes.
type Cursor struct {
	conn    *Conn
	channel *amqp.Channel
	queue   string
	left    int
}

// Browse starts a cursor. It returns ErrNotFound if there is no such queue.
func (c *Conn) Browse(ctx context.Context, queue string) (*Cursor, error) {
	depth, err := c.Inspect(ctx, queue)
	if err != nil {
		return nil, err
	}
	cursor := &Cursor{conn: c, queue: queue, left: depth.Ready}
	err = c.bounded(ctx, func() (err error) {
		cursor.channel, err = c.conn.Channel()
		return err
	})
	return cursor, err
}

// Next returns the next message, or nil after the last.
func (c *Cursor) Next(ctx context.Context) (next *Delivery, err error) {
	if c.left--; c.left < 0 {
		return nil, nil
	}
	err = c.conn.bounded(ctx, func() error {
		d, found, err := c.channel.Get(c.queue, false)
		if found {
			next = newDelivery(&d)
		}
		return err
	})
	return next, err
}

// Remove takes a message out of the queue.
func (c *Cursor) Remove(ctx context.Context, d *Delivery) error {
	return c.conn.bounded(ctx, func() error { return c.channel.Ack(d.Tag, false) })
}

// Close gives back the messages that were not removed.
func (c *Cursor) Close(ctx context.Context) error {
	return c.conn.bounded(ctx, c.channel.Close)
}
