package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/unconvertible"
)

// crashes holds the queues that were being consumed when RabbitMQ closed
// a connection for an internal error. It is safe for concurrent use.
type crashes struct {
	mu       sync.Mutex
	suspects []string
}

// note does nothing unless conn has crashed.
func (c *crashes) note(conn *tap.Conn, queue string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.Crashed() && !slices.Contains(c.suspects, queue) {
		c.suspects = append(c.suspects, queue)
	}
}

func (c *crashes) takeSuspects() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	suspects := c.suspects
	c.suspects = nil
	return suspects
}

// rescue parks the messages that may have crashed earlier connections, and would crash the next.
type rescue struct {
	conn     *tap.Conn
	options  tap.Options
	queues   tap.Queues
	plan     *journal.Plan // in effect, or nil
	prefetch int
	stats    *vhostStats
	log      *slog.Logger
}

// run must come before the queues have consumers. A failure is only logged, since the crash may have had another cause.
func (r rescue) run(ctx context.Context, suspects []string) {
	if len(suspects) == 0 || r.queues.Temporary || strings.HasPrefix(r.conn.BrokerVersion(), "3.") {
		return
	}
	out := newOutbox(r.options, r.queues, r.log)
	defer out.close()
	for _, queue := range suspects {
		if err := r.search(ctx, queue, out); err != nil {
			r.log.Error("cannot look for a message that RabbitMQ fails to convert from AMQP 1.0", "queue", queue, "cause", err)
		}
	}
}

func (r rescue) search(ctx context.Context, queue string, out *outbox) error {
	// Several windows are cleared, so that the same messages are not in flight at crash after crash.
	const windows = 4
	search := unconvertible.Search{RabbitMQ: r.options, Queue: queue, Window: r.prefetch, Lookahead: windows * r.prefetch}
	var owed []string
	if queue != r.queues.Tap {
		if r.plan == nil || !r.plan.Stages[queue].Drains() {
			return nil // its messages are no longer the bridge's to take
		}
		owed, search.IsLastChance = []string{queue}, deliveryLimitOf(r.plan, queue).isLastChance
	}
	search.Keep = func(ctx context.Context, m *amqpside.Message, reason string) error {
		if err := out.park(ctx, &tap.Envelope{Message: *m, Reason: reason, Routed: owed != nil, Owed: owed}); err != nil {
			return err
		}
		r.stats.count(m.Exchange, nil, true)
		return nil
	}
	depth, err := r.conn.Inspect(context.WithoutCancel(ctx), queue)
	if err != nil || depth.Ready == 0 {
		return err
	}
	search.Ready = depth.Ready
	return search.Run(ctx)
}

// rescueParked seals the messages that expired in the tap, if one that RabbitMQ cannot
// convert may be why a walk through the parked queue failed. It returns that failure, explained.
func rescueParked(ctx context.Context, source config.Source, vhost string, conn *tap.Conn, failure error) error {
	if failure == nil || !conn.Crashed() {
		return failure
	}
	options, queues := source.Tap(vhost, "rescue"), source.Queues()
	out := newOutbox(options, queues, slog.New(slog.DiscardHandler))
	defer out.close()
	found := false
	keep := func(ctx context.Context, m *amqpside.Message, _ string) error {
		found = true
		return out.store(ctx, openDelivery(&tap.Delivery{Message: *m}).Envelope)
	}
	const all = math.MaxInt
	err := unconvertible.Search{RabbitMQ: options, Queue: queues.Parked, Ready: all, Window: all, Lookahead: all, Keep: keep}.Run(ctx)
	if err != nil || !found {
		return errors.Join(failure, err)
	}
	return fmt.Errorf("%w: RabbitMQ could not convert a parked message from AMQP 1.0. That is now mended, so run the command again", failure)
}
