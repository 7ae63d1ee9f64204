// Package unconvertible takes out of a queue the messages that RabbitMQ cannot give to an AMQP 0-9-1 consumer.
//
// RabbitMQ 4.2 accepts over AMQP 1.0 some messages that it fails to convert, such as one
// with a uuid in a property. It then closes the connection of each 0-9-1 consumer that comes to one.
package unconvertible

import (
	"context"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// Why a message is taken out.
const (
	unconvertibleReason = "RabbitMQ cannot convert it from AMQP 1.0, as when a property is a uuid; a replay sends such a value as text"
	lastChanceReason    = "it reached its queue's delivery limit beside a message that RabbitMQ cannot convert from AMQP 1.0"
)

// Search is one look through the head of a queue.
type Search struct {
	RabbitMQ tap.Options
	Queue    string
	// Ready is how many messages the queue holds.
	Ready int
	// Window is how many sound messages end the search, and Lookahead how many do once it has found another.
	// A quorum queue reorders what comes back twice, unless its next consumer takes all of that at once.
	Window, Lookahead int
	// IsLastChance, if set, reports whether RabbitMQ drops a message that goes back after so many
	// earlier deliveries. Such a one is taken out even if it is sound.
	IsLastChance func(deliveries int64) bool
	// Keep stores a message that was found. It leaves the queue once Keep has returned nil.
	Keep func(ctx context.Context, m *amqpside.Message, reason string) error
}

// Run reads over AMQP 1.0. The sound messages go back in their order, which counts as a delivery.
func (s Search) Run(ctx context.Context) error {
	l, err := attach(ctx, s.RabbitMQ, s.Queue)
	if err != nil {
		return fmt.Errorf("read %q over AMQP 1.0: %w", s.Queue, err)
	}
	defer l.close(ctx)
	enough := s.Window
	for read, sound := 0, 0; read < s.Ready && sound < enough; read++ {
		d, err := l.receive(ctx)
		if err != nil {
			return fmt.Errorf("read %q over AMQP 1.0: %w", s.Queue, err)
		}
		if d == nil {
			return nil
		}
		reason := s.reasonToTake(d)
		if reason == "" {
			sound++
			continue
		}
		enough = s.Lookahead
		if err := s.Keep(ctx, convert(d), reason); err != nil {
			return err
		}
		if err := l.accept(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

func (s Search) reasonToTake(d *delivery) string {
	deliveries, _ := d.Annotations[deliveryCount].(int64)
	switch {
	case !isConvertible(&d.Message):
		return unconvertibleReason
	case s.IsLastChance != nil && s.IsLastChance(deliveries):
		return lastChanceReason
	default:
		return ""
	}
}
