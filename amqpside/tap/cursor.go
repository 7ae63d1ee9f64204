package tap

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Cursor walks through the messages that a queue holds now. Those that it does
// not remove go back when its connection closes, to a quorum queue in no order.
type Cursor struct {
	conn    *Conn
	channel *amqp.Channel
	queue   string
	left    int
	parts   *joiner
}

// Browse starts a cursor. It returns ErrNotFound if there is no such queue.
func (c *Conn) Browse(ctx context.Context, queue string) (*Cursor, error) {
	depth, err := c.Inspect(ctx, queue)
	if err != nil {
		return nil, err
	}
	cursor := &Cursor{conn: c, queue: queue, left: depth.Ready, parts: new(joiner)}
	err = c.bounded(ctx, func() (err error) {
		cursor.channel, err = c.conn.Channel()
		return err
	})
	return cursor, err
}

// Shorten ends the walk sooner, for a caller that has removed so many messages by other means.
func (c *Cursor) Shorten(by int) { c.left -= by }

// Next returns the next message, or nil after the last. An envelope that was
// sealed in parts comes as one message.
func (c *Cursor) Next(ctx context.Context) (*Delivery, error) {
	for c.left > 0 {
		c.left--
		d, err := c.get(ctx)
		if err != nil {
			return nil, err
		}
		if d == nil {
			c.left = 0
		} else if whole := c.parts.add(d); whole != nil {
			return whole, nil
		}
	}
	return c.parts.leftover(), nil
}

func (c *Cursor) get(ctx context.Context) (*Delivery, error) {
	c.conn.getting.Lock()
	defer c.conn.getting.Unlock()
	err := c.conn.bounded(ctx, func() error {
		_, _, err := c.channel.Get(c.queue, false)
		return err
	})
	m := c.conn.frames.got.Swap(nil)
	if err != nil || m == nil {
		return nil, err
	}
	if err := m.delivery.decode(m.content); err != nil {
		return nil, err
	}
	return m.delivery, nil
}

// Remove takes a message out of the queue.
func (c *Cursor) Remove(ctx context.Context, d *Delivery) error {
	return c.conn.bounded(ctx, func() error {
		for _, tag := range d.otherTags {
			if err := c.channel.Ack(tag, false); err != nil {
				return err
			}
		}
		return c.channel.Ack(d.Tag, false)
	})
}

// Close gives back the messages that were not removed.
func (c *Cursor) Close(ctx context.Context) error {
	return c.conn.bounded(ctx, c.channel.Close)
}
