package tap

import (
	"context"
	"crypto/rand"
	"errors"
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
