package tap

import (
	"context"
	"errors"
	"maps"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/random"
)

// deliveryLimit stands for "no limit": RabbitMQ 4 drops a message after 20
// redeliveries by default, and 3.10 takes -1 to mean "drop at once".
const deliveryLimit = 1_000_000

// temporaryLength bounds a temporary queue, which drops its oldest messages.
const temporaryLength = 100_000

// OverflowPrefix starts the name of the queue in which a twin's copies wait.
const OverflowPrefix = amqpside.ReservedPrefix + "overflow."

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
	name := amqpside.ReservedPrefix + "trial." + random.Token()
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
	if q.Temporary {
		return droppingArguments(temporaryLength, q.Parked), droppingArguments(temporaryLength, q.Parked+".nowhere")
	}
	parked = amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deliveryLimit}
	tap = maps.Clone(parked)
	tap["x-single-active-consumer"] = !q.Shared
	q.parkDeadLetters(tap)
	if q.MaxBytes > 0 {
		tap["x-max-length-bytes"] = q.MaxBytes
	}
	return tap, parked
}

// Overflow describes a queue in which the copies for a twin wait, whose name is OverflowPrefix and
// the suffix. It has a single active consumer, so that none starts while another holds messages.
func (q Queues) Overflow(suffix string) amqpside.Queue {
	arguments := amqp.Table{"x-single-active-consumer": true, "x-delivery-limit": int64(deliveryLimit)}
	q.parkDeadLetters(arguments)
	return amqpside.Queue{Name: OverflowPrefix + suffix, Type: amqpside.Quorum, Durable: true, Arguments: amqpside.Table(arguments)}
}

// parkDeadLetters is for a quorum queue in which a message's own TTL, or a policy's, may run out.
func (q Queues) parkDeadLetters(arguments amqp.Table) {
	arguments["x-dead-letter-exchange"] = ""
	arguments["x-dead-letter-routing-key"] = q.Parked
	confirmDeadLetters(arguments)
}

// droppingArguments are those of a classic queue that drops its oldest messages into another queue,
// which need not exist. Naming one keeps a policy from passing the copies to applications.
func droppingArguments(length int, deadLetterQueue string) amqp.Table {
	return amqp.Table{
		"x-queue-type": "classic", "x-max-length": length, "x-overflow": "drop-head",
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": deadLetterQueue,
	}
}

// confirmDeadLetters makes a quorum queue keep each dead letter until its destination has confirmed it.
func confirmDeadLetters(arguments amqp.Table) {
	arguments["x-dead-letter-strategy"] = "at-least-once"
	arguments["x-overflow"] = rejectPublish // at-least-once needs it
}
