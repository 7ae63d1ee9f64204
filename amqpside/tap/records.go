package tap

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// StoreRecord keeps a small table on the broker, as the arguments of an internal
// exchange that nothing is bound to. It is as durable as the topology itself.
func (c *Conn) StoreRecord(ctx context.Context, name string, record amqpside.Table) error {
	return c.DeclareExchange(ctx, amqpside.Exchange{Name: name, Type: amqpside.Fanout, Durable: true, Internal: true, Arguments: record})
}

// DeleteRecord reverses StoreRecord.
func (c *Conn) DeleteRecord(ctx context.Context, name string) error {
	return c.call(ctx, func(ch *amqp.Channel) error { return ch.ExchangeDelete(name, false, false) })
}

// HasRecord reports whether a record is stored. It needs no management API.
func (c *Conn) HasRecord(ctx context.Context, name string) (bool, error) {
	err := c.call(ctx, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclarePassive(name, string(amqpside.Fanout), true, false, true, false, nil)
	})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, explainPassive("exchange", name, err)
}
