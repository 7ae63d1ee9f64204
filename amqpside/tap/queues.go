package tap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// deliveryLimit stands for "no limit": RabbitMQ 4 drops a message after 20
// redeliveries by default, and 3.10 takes -1 to mean "drop at once".
const deliveryLimit = 1_000_000

// temporaryLength bounds a temporary queue, which drops its oldest messages.
const temporaryLength = 100_000

// Queues names the bridge's queues in one vhost.
type Queues struct {
	Tap, Parked string
	// Temporary queues end with their connection.
	Temporary bool
	// Shared lets several bridges consume at once, giving up order.
	Shared bool
	// MaxBytes, if set, makes a full tap refuse its publishers.
	MaxBytes int64
	// AcceptLimits lets policies limit the queues' length, and has a new parked queue refuse when full.
	AcceptLimits bool
}

// Durable returns the queues of a production bridge.
func Durable() Queues {
	return Queues{Tap: amqpside.ReservedPrefix + "tap", Parked: amqpside.ReservedPrefix + "parked"}
}

// Temporary returns queues with fresh names, for a run that must leave no trace.
func Temporary() Queues {
	name := amqpside.ReservedPrefix + "trial." + strings.ToLower(rand.Text()[:12])
	return Queues{Tap: name, Parked: name + ".parked", Temporary: true}
}

// Declare creates the queues unless they exist.
func (c *Conn) Declare(ctx context.Context, q Queues) error {
	if err := c.DeclareParked(ctx, q); err != nil {
		return err
	}
	tap, _ := q.arguments()
	return c.declare(ctx, q.Tap, q.Temporary, tap)
}

// DeclareParked creates the parked queue alone.
func (c *Conn) DeclareParked(ctx context.Context, q Queues) error {
	err := c.declareParked(ctx, q, q.AcceptLimits)
	if errors.Is(err, ErrPrecondition) { // it may be from before AcceptLimits was changed
		return c.declareParked(ctx, q, !q.AcceptLimits)
	}
	return err
}

func (c *Conn) declareParked(ctx context.Context, q Queues, refusing bool) error {
	_, parked := q.arguments()
	if refusing && !q.Temporary {
		parked["x-overflow"] = rejectPublish
	}
	return c.declare(ctx, q.Parked, q.Temporary, parked)
}

func (q Queues) arguments() (tap, parked amqp.Table) {
	parked = amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deliveryLimit}
	tap = amqp.Table{
		"x-single-active-consumer": !q.Shared,
		// A message's own TTL runs out in the tap too. It is parked, not dropped.
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": q.Parked,
	}
	confirmDeadLetters(tap)
	maps.Copy(tap, parked)
	if q.MaxBytes > 0 {
		tap["x-max-length-bytes"] = q.MaxBytes
	}
	if q.Temporary {
		parked = amqp.Table{"x-queue-type": "classic", "x-max-length": temporaryLength, "x-overflow": "drop-head"}
		tap = maps.Clone(parked)
		// Without these, a policy could dead-letter our copies to applications.
		tap["x-dead-letter-exchange"], tap["x-dead-letter-routing-key"] = "", q.Parked
		parked["x-dead-letter-exchange"], parked["x-dead-letter-routing-key"] = "", q.Parked+".nowhere"
	}
	return tap, parked
}

// confirmDeadLetters makes a quorum queue keep each dead letter until its destination has confirmed it.
func confirmDeadLetters(arguments amqp.Table) {
	arguments["x-dead-letter-strategy"] = "at-least-once"
	arguments["x-overflow"] = rejectPublish // at-least-once needs it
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

// Depth is how full and how busy a queue is.
type Depth struct {
	Ready     int // messages that no consumer holds
	Consumers int
}

// Inspect asks for a queue's Depth. It returns ErrNotFound if there is no such queue.
// From RabbitMQ 4.2.6 it may return ErrRefused, which says nothing of the queue.
func (c *Conn) Inspect(ctx context.Context, queue string) (d Depth, err error) {
	err = c.call(ctx, func(ch *amqp.Channel) error {
		q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
		d = Depth{Ready: q.Messages, Consumers: q.Consumers}
		return err
	})
	return d, explainPassive("queue", queue, err)
}

// Delete removes a queue with its bindings and its messages.
func (c *Conn) Delete(ctx context.Context, queue string) error {
	return c.call(ctx, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(queue, false, false, false)
		return err
	})
}
