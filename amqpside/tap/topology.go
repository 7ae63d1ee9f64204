package tap

import (
	"context"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// DeclareExchange creates an exchange unless it exists.
func (c *Conn) DeclareExchange(ctx context.Context, x amqpside.Exchange) error {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(x.Name, string(x.Type), x.Durable, x.AutoDelete, x.Internal, false, toWireTable(x.Arguments))
	})
	if err != nil {
		return fmt.Errorf("declare exchange %q: %w", x.Name, err)
	}
	return nil
}

// DeclareExclusive creates a classic queue without limits, which ends with the connection.
func (c *Conn) DeclareExclusive(ctx context.Context, queue string) error {
	return c.declare(ctx, queue, true, amqp.Table{"x-queue-type": "classic"})
}

// BindExchange binds the exchange that is b's Destination.
func (c *Conn) BindExchange(ctx context.Context, b amqpside.Binding) error {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		return ch.ExchangeBind(b.Destination, b.RoutingKey, b.Source, false, toWireTable(b.Arguments))
	})
	if err != nil {
		return fmt.Errorf("bind exchange %q to exchange %q: %w", b.Destination, b.Source, err)
	}
	return nil
}

// DeclareQueue creates an application's queue as the topology describes it.
func (c *Conn) DeclareQueue(ctx context.Context, q amqpside.Queue) error {
	arguments := toWireTable(q.Arguments)
	arguments["x-queue-type"] = string(q.Type)
	err := c.call(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(q.Name, q.Durable, q.AutoDelete, false, false, arguments)
		return err
	})
	if err != nil {
		return fmt.Errorf("declare queue %q: %w", q.Name, err)
	}
	return nil
}

func (c *Conn) declare(ctx context.Context, name string, temporary bool, arguments amqp.Table) error {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		durable, exclusive := !temporary, temporary
		_, err := ch.QueueDeclare(name, durable, false, exclusive, false, arguments)
		return err
	})
	if err != nil && strings.Contains(err.Error(), "inequivalent arg") {
		return fmt.Errorf("queue %q exists with other settings, which only untap can change: %w", name, err)
	}
	if err != nil {
		return fmt.Errorf("declare queue %q: %w", name, err)
	}
	return nil
}

// Bind binds a queue as b describes, whatever its Destination says.
func (c *Conn) Bind(ctx context.Context, queue string, b amqpside.Binding) error {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		return ch.QueueBind(queue, b.RoutingKey, b.Source, false, toWireTable(b.Arguments))
	})
	if err != nil {
		return fmt.Errorf("bind %q to exchange %q: %w", queue, b.Source, err)
	}
	return nil
}

// Unbind reverses Bind.
func (c *Conn) Unbind(ctx context.Context, queue string, b amqpside.Binding) error {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		return ch.QueueUnbind(queue, b.RoutingKey, b.Source, toWireTable(b.Arguments))
	})
	if err != nil {
		return fmt.Errorf("unbind %q from exchange %q: %w", queue, b.Source, err)
	}
	return nil
}

// Delete removes a queue with its bindings and its messages.
func (c *Conn) Delete(ctx context.Context, queue string) error {
	return c.call(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(queue, false, false, false)
		return err
	})
}
