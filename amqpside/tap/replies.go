package tap

import (
	"context"
	"errors"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Replies names the queue that collects the replies for callers on the target, and the exchange before it.
const Replies = amqpside.ReservedPrefix + "replies"

// DeclareReplies creates what is missing of the queue Replies, its exchange and their binding.
func (c *Conn) DeclareReplies(ctx context.Context) error {
	// With a policy's limit, the queue would otherwise drop replies that it has taken.
	arguments := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deliveryLimit, "x-overflow": rejectPublish}
	if err := c.declare(ctx, Replies, false, arguments); err != nil {
		return err
	}
	if err := c.DeclareExchange(ctx, amqpside.Exchange{Name: Replies, Type: amqpside.Fanout, Durable: true, Internal: true}); err != nil {
		return err
	}
	return c.Bind(ctx, Replies, amqpside.Binding{Source: Replies})
}

// Forwarding is a queue that dead-letters each message at once to Replies.
type Forwarding struct {
	Queue string
	// Key is the routing key of its dead letters.
	Key string
	// Lease is how long it stays once it has been declared or renewed.
	Lease time.Duration
	// Replicated makes it a quorum queue, which keeps each message until Replies has confirmed it.
	Replicated bool
}

// DeclareForwarding creates the queue, or renews its lease.
func (c *Conn) DeclareForwarding(ctx context.Context, f Forwarding) error {
	arguments := amqp.Table{
		"x-queue-type": "classic", "x-message-ttl": 0, "x-expires": f.Lease.Milliseconds(),
		"x-dead-letter-exchange": Replies, "x-dead-letter-routing-key": f.Key,
	}
	if !f.Replicated {
		return c.declare(ctx, f.Queue, false, arguments)
	}
	arguments["x-queue-type"] = "quorum"
	confirmDeadLetters(arguments)
	if err := c.declare(ctx, f.Queue, false, arguments); err != nil {
		return err
	}
	return c.RenewForwarding(ctx, f.Queue)
}

// RenewForwarding starts the queue's lease again. It returns ErrNotFound if there is no such queue.
func (c *Conn) RenewForwarding(ctx context.Context, queue string) error {
	cursor, err := c.Browse(ctx, queue)
	if err != nil {
		return err
	}
	// A quorum queue does not take a declaration for use, but it does a basic.get.
	// A reply that this catches on its way through is given back, and goes on.
	_, err = cursor.get(ctx)
	return errors.Join(err, cursor.Close(ctx))
}

// CheckReplyPolicies is CheckPolicies for the queue Replies and for a forwarding queue of each type.
// Their own TTL and dead-letter arguments beat a policy's, and a length limit finds a classic one empty.
func (q Queues) CheckReplyPolicies(v *amqpside.Vhost) error {
	if q.Temporary {
		return nil
	}
	keys := slices.Concat(divertingKeys, losingKeys, overflowKeys, lengthKeys)
	if err := q.checkPolicies(v, []string{Replies}, amqpside.Quorum, keys); err != nil {
		return err
	}
	const digestAndSlot = ".0123456789abcdef0123456789abcdef.0"
	keys = []string{"expires", "federation-upstream", "federation-upstream-set"}
	if err := q.checkPolicies(v, []string{amqpside.ForwardingPrefix + "es" + digestAndSlot}, amqpside.Classic, keys); err != nil {
		return err
	}
	keys = slices.Concat(keys, overflowKeys, lengthKeys)
	return q.checkPolicies(v, []string{amqpside.ForwardingPrefix + "qs" + digestAndSlot}, amqpside.Quorum, keys)
}
