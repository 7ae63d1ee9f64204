package tap

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Delivery is a message that RabbitMQ holds until it is acknowledged.
type Delivery struct {
	amqpside.Message
	Tag uint64
	// Redelivered is set if some consumer may have had it before. A quorum queue
	// also says in DeliveryCount how often.
	Redelivered   bool
	DeliveryCount int64
}

func newDelivery(d *amqp.Delivery) *Delivery {
	delivery := &Delivery{Tag: d.DeliveryTag, Redelivered: d.Redelivered}
	if d.Redelivered {
		delivery.DeliveryCount, _ = d.Headers["x-delivery-count"].(int64)
	}
	delivery.Message = fromDelivery(d)
	return delivery
}

// consumerTag names the one consumer of a channel.
const consumerTag = "topicbridge"

// Consumer receives from one queue.
type Consumer struct {
	conn       *Conn
	channel    *amqp.Channel
	deliveries chan *Delivery
	err        error // set before deliveries is closed
}

// Consume starts a consumer that holds at most prefetch unacknowledged
// messages. It ends with the connection.
func (c *Conn) Consume(ctx context.Context, queue string, prefetch int) (*Consumer, error) {
	// The buffer holds all that RabbitMQ may send, so forward never blocks.
	consumer := &Consumer{conn: c, deliveries: make(chan *Delivery, prefetch)}
	err := c.bounded(ctx, func() (err error) {
		if consumer.channel, err = c.conn.Channel(); err != nil {
			return err
		}
		closed := consumer.channel.NotifyClose(make(chan *amqp.Error, 1))
		if err := consumer.channel.Qos(prefetch, 0, false); err != nil {
			return err
		}
		const autoAck, exclusive, noLocal, noWait = false, false, false, false
		wire, err := consumer.channel.Consume(queue, consumerTag, autoAck, exclusive, noLocal, noWait, nil)
		if err == nil {
			go consumer.forward(wire, closed)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("consume from %q: %w", queue, err)
	}
	return consumer, nil
}

func (c *Consumer) forward(wire <-chan amqp.Delivery, closed <-chan *amqp.Error) {
	defer close(c.deliveries)
	for d := range wire {
		c.deliveries <- newDelivery(&d)
	}
	select {
	case reason := <-closed:
		c.err = errors.New("the connection to RabbitMQ was closed")
		if reason != nil {
			c.err = fmt.Errorf("lost RabbitMQ: %w", classify(reason))
		}
	default:
		c.err = errors.New("RabbitMQ cancelled the consumer")
	}
}

// Deliveries yields messages in the queue's order, and is closed when the
// consumer ends.
func (c *Consumer) Deliveries() <-chan *Delivery { return c.deliveries }

// Err tells why Deliveries was closed.
func (c *Consumer) Err() error { return c.err }

// AckThrough acknowledges every delivery up to and including the tag.
func (c *Consumer) AckThrough(ctx context.Context, tag uint64) error {
	return c.conn.bounded(ctx, func() error { return c.channel.Ack(tag, true) })
}

// Ack acknowledges one delivery.
func (c *Consumer) Ack(ctx context.Context, tag uint64) error {
	return c.conn.bounded(ctx, func() error { return c.channel.Ack(tag, false) })
}

// Cancel asks for no more deliveries. Those on their way still come, and can be acknowledged.
func (c *Consumer) Cancel(ctx context.Context) error {
	return c.conn.bounded(ctx, func() error { return c.channel.Cancel(consumerTag, false) })
}

// Close ends the consumer, once RabbitMQ has seen all its acknowledgements.
func (c *Consumer) Close(ctx context.Context) error {
	return c.conn.bounded(ctx, c.channel.Close)
}
