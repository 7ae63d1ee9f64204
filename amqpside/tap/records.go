package tap

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// StoreRecord keeps a small table on the broker, as the arguments of an internal
// exchange that nothing is bound to. It is as durable as the topology itself.
func (c *Conn) StoreRecord(ctx context.Context, name string, record amqpside.Table) error {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		const durable, autoDelete, internal, noWait = true, false, true, false
		return ch.ExchangeDeclare(name, amqp.ExchangeFanout, durable, autoDelete, internal, noWait, toWireTable(record))
	})
	if err != nil {
		return fmt.Errorf("declare exchange %q: %w", name, err)
	}
	return nil
}

// DeleteRecord reverses StoreRecord.
func (c *Conn) DeleteRecord(ctx context.Context, name string) error {
	return c.call(ctx, func(ch *amqp.Channel) error { return ch.ExchangeDelete(name, false, false) })
}
