package tap

import (
	"context"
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

// DeclareForwarding creates a queue that holds nothing: it dead-letters each message at once
// to Replies, under the key. It goes once it has not been declared or inspected for the lease.
func (c *Conn) DeclareForwarding(ctx context.Context, queue, key string, lease time.Duration) error {
	return c.declare(ctx, queue, false, amqp.Table{
		"x-queue-type": "classic", "x-message-ttl": 0, "x-expires": lease.Milliseconds(),
		"x-dead-letter-exchange": Replies, "x-dead-letter-routing-key": key,
	})
}

// CheckReplyPolicies is CheckPolicies for the queue Replies and for a forwarding queue, which stands for all.
// Its own TTL and dead-letter arguments beat a policy's, and a length limit finds it empty.
func (q Queues) CheckReplyPolicies(v *amqpside.Vhost) error {
	if q.Temporary {
		return nil
	}
	keys := slices.Concat(divertingKeys, losingKeys, overflowKeys, lengthKeys)
	if err := q.checkPolicies(v, []string{Replies}, amqpside.Quorum, keys); err != nil {
		return err
	}
	return q.checkPolicies(v, []string{amqpside.ForwardingPrefix + "es.0123456789abcdef0123456789abcdef.0"}, amqpside.Classic, []string{"expires", "federation-upstream", "federation-upstream-set"})
}
