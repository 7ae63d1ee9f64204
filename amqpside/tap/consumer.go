package tap

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/memory"
)

// Delivery is a message that RabbitMQ holds until it is acknowledged.
type Delivery struct {
	amqpside.Message
	Tag uint64
	// Redelivered is set if some consumer may have had it before. A quorum queue
	// also says in DeliveryCount how often.
	Redelivered   bool
	DeliveryCount int64

	headerSize int
	// otherTags are those of the other parts of an envelope.
	otherTags []uint64
}

// decode fills in the message from the content of its rawMessage.
func (d *Delivery) decode(content []byte) error {
	if err := decodeProperties(content[:d.headerSize], &d.Message); err != nil {
		return err
	}
	d.Body = content[d.headerSize:]
	if !d.Redelivered {
		return nil
	}
	d.DeliveryCount, _ = d.Headers["x-delivery-count"].(int64)
	forgetDeliveries(d.Headers)
	if len(d.Headers) == 0 {
		d.Headers = nil
	}
	return nil
}

// forgetDeliveries removes the counts of our own queue, which are no part of what was published.
func forgetDeliveries(headers amqpside.Table) {
	delete(headers, "x-delivery-count")
	delete(headers, "x-acquired-count")
}

// size estimates the memory that the message takes on its way. A large table can
// grow many times over when it is decoded and mapped.
func (m rawMessage) size() int64 {
	const ordinaryHeaderSize, growth = 1024, 64
	return int64(len(m.content)) + growth*int64(max(m.delivery.headerSize-ordinaryHeaderSize, 0))
}

// consumerTag starts the name of each consumer.
const consumerTag = "topicbridge"

var (
	// ErrCancelled ends a consumer whose queue has been deleted.
	ErrCancelled = errors.New("RabbitMQ cancelled the consumer")
	errClosed    = errors.New("the connection to RabbitMQ was closed")
)

// Consumer receives from one queue.
type Consumer struct {
	conn    *Conn
	channel *amqp.Channel
	tag     string
	inbox   *memory.Inbox[*Delivery]
}

// Consume starts a consumer that holds at most prefetch unacknowledged
// messages. It ends with the connection.
//
// Under Options.MaxMemory it may yield fewer, down to one, until some are acknowledged.
func (c *Conn) Consume(ctx context.Context, queue string, prefetch int) (*Consumer, error) {
	consumer := &Consumer{
		conn:  c,
		tag:   fmt.Sprintf("%s-%d", consumerTag, c.consumers.Add(1)),
		inbox: memory.NewInbox(&memory.Process, c.maxMemory, prefetch, (*Delivery).decode),
	}
	unsubscribe := c.frames.subscribe(consumer.tag, consumer.receive)
	end := func(cause error) {
		unsubscribe()
		consumer.inbox.Close(cause)
	}
	err := c.bounded(ctx, func() (err error) {
		if consumer.channel, err = c.conn.Channel(); err != nil {
			return err
		}
		closed := consumer.channel.NotifyClose(make(chan *amqp.Error, 1))
		if err := consumer.channel.Qos(prefetch, 0, false); err != nil {
			return err
		}
		const autoAck, exclusive, noLocal, noWait = false, false, false, false
		ended, err := consumer.channel.Consume(queue, consumer.tag, autoAck, exclusive, noLocal, noWait, nil)
		if err == nil {
			go func() { end(consumer.awaitClose(ended, closed)) }()
		}
		return err
	})
	if err != nil {
		end(err)
		return nil, fmt.Errorf("consume from %q: %w", queue, err)
	}
	return consumer, nil
}

func (c *Consumer) receive(m rawMessage) {
	c.inbox.Put(memory.Arrival[*Delivery]{ID: m.delivery.Tag, Item: m.delivery, Content: m.content, Size: m.size()})
}

// awaitClose tells why the channel closed. The client library gets no deliveries,
// so it uses ended only to close it.
func (c *Consumer) awaitClose(ended <-chan amqp.Delivery, closed <-chan *amqp.Error) error {
	<-ended
	if !c.channel.IsClosed() {
		c.inbox.Finish(ErrCancelled)
	}
	if reason := <-closed; reason != nil {
		return fmt.Errorf("lost RabbitMQ: %w", classify(reason))
	}
	return errClosed
}

// Deliveries yields messages in the queue's order, and is closed when the
// consumer ends.
func (c *Consumer) Deliveries() <-chan *Delivery { return c.inbox.Out() }

// Err tells why Deliveries was closed.
func (c *Consumer) Err() error { return c.inbox.Err() }

// AckThrough acknowledges every delivery up to and including the tag.
func (c *Consumer) AckThrough(ctx context.Context, tag uint64) error {
	c.inbox.ReleaseThrough(tag)
	return c.conn.bounded(ctx, func() error { return c.channel.Ack(tag, true) })
}

// Ack acknowledges one delivery.
func (c *Consumer) Ack(ctx context.Context, tag uint64) error {
	c.inbox.Release(tag)
	return c.conn.bounded(ctx, func() error { return c.channel.Ack(tag, false) })
}

// Cancel asks for no more deliveries. Those on their way still come, and can be acknowledged.
func (c *Consumer) Cancel(ctx context.Context) error {
	return c.conn.bounded(ctx, func() error { return c.channel.Cancel(c.tag, false) })
}

// Close ends the consumer, once RabbitMQ has seen all its acknowledgements.
func (c *Consumer) Close(ctx context.Context) error {
	return c.conn.bounded(ctx, c.channel.Close)
}
