package tap

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Depth is how full and how busy a queue is.
type Depth struct {
	Ready     int // messages that no consumer holds
	Consumers int
}

// Inspect asks for a queue's Depth. It returns ErrNotFound if there is no such queue.
// From RabbitMQ 4.2.6 it may return ErrRefused, which says nothing of the queue.
func (c *Conn) Inspect(ctx context.Context, queue string) (d Depth, err error) {
	d, err = c.declarePassive(ctx, queue)
	return d, explainPassive("queue", queue, err)
}

func (c *Conn) declarePassive(ctx context.Context, queue string) (d Depth, err error) {
	err = c.call(ctx, func(ch *amqp.Channel) error {
		q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
		d = Depth{Ready: q.Messages, Consumers: q.Consumers}
		return err
	})
	return d, err
}

// IsExclusive reports whether a queue belongs to another connection. It returns
// ErrNotFound if there is no such queue.
func (c *Conn) IsExclusive(ctx context.Context, queue string) (exclusive bool, err error) {
	_, err = c.declarePassive(ctx, queue)
	if errors.Is(err, ErrLocked) {
		return true, nil
	}
	return false, err
}

// explainPassive names the permission that a passive declare was refused for.
func explainPassive(kind, name string, err error) error {
	if !errors.Is(err, ErrRefused) {
		return err
	}
	return fmt.Errorf("the user may not look at %s %q, which takes configure on it on RabbitMQ 4.2.6 and 4.3.0, "+
		"and any one permission on later versions: %w", kind, name, err)
}
