package reconcile

import (
	"context"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// clock tells how old RabbitMQ's counters are, which the broker does not say. It publishes empty
// messages to a queue of its own. If that queue's counter shows n, the broker sampled after the nth.
type clock struct {
	name      string
	publisher *tap.Publisher
	sent      []time.Time
}

// startClock declares a queue and an exchange, which end with the connection.
func startClock(ctx context.Context, conn *tap.Conn, name string) (*clock, error) {
	if err := conn.DeclareCounter(ctx, name); err != nil {
		return nil, err
	}
	// The default exchange would do, but its counter is evidence.
	if err := conn.DeclareExchange(ctx, amqpside.Exchange{Name: name, Type: amqpside.Fanout, AutoDelete: true}); err != nil {
		return nil, err
	}
	return &clock{name: name, publisher: conn.NewPublisher()}, conn.Bind(ctx, name, amqpside.Binding{Source: name})
}

func (c *clock) tick(ctx context.Context) error {
	c.sent = append(c.sent, time.Now())
	if err := c.publisher.Publish(ctx, &amqpside.Message{Exchange: c.name}); err != nil {
		return fmt.Errorf("publish to RabbitMQ: %w", err)
	}
	return nil
}

// notBefore is the earliest time of a sampling that counts that many ticks, which are at least one.
func (c *clock) notBefore(ticks int64) time.Time { return c.sent[min(int(ticks), len(c.sent))-1] }
