package tap

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// RabbitMQ checks a request's permissions before anything else. So a request
// that can have no effect still tells whether a real one would be allowed.

// CheckConsume returns ErrRefused if the user may not consume from the queue.
func (c *Conn) CheckConsume(ctx context.Context, queue string) error {
	err := c.bounded(ctx, func() error {
		ch, err := c.conn.Channel()
		if err != nil {
			return err
		}
		defer ch.Close()
		_, err = ch.Consume(queue, consumerTag, false, false, false, false, amqp.Table{"x-priority": "not a number"})
		return err
	})
	if err == nil || errors.Is(err, ErrPrecondition) || errors.Is(err, ErrNotFound) {
		return nil
	}
	return fmt.Errorf("consume from %q: %w", queue, err)
}

// CheckBind returns ErrRefused if the user may not bind the queue to the exchange, or unbind it.
func (c *Conn) CheckBind(ctx context.Context, queue, exchange string) error {
	err := c.Unbind(ctx, queue, amqpside.Binding{Source: exchange, RoutingKey: amqpside.ReservedPrefix + "no-such-binding"})
	if errors.Is(err, ErrRefused) {
		return err
	}
	return nil
}
