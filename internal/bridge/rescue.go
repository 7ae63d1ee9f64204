package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/unconvertible"
)

const unconvertibleReason = "RabbitMQ cannot convert it from AMQP 1.0, as when a property is a uuid; a replay sends such a value as text"

// crashes counts, by queue, the connections that RabbitMQ closed for an internal
// error while they consumed from it. It is safe for concurrent use.
type crashes struct {
	mu      sync.Mutex
	byQueue map[string]int
}

// note does nothing unless conn has crashed.
func (c *crashes) note(conn *tap.Conn, queue string) {
	if !conn.Crashed() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byQueue == nil {
		c.byQueue = map[string]int{}
	}
	c.byQueue[queue]++
}

// takeSuspects returns the queues to search. A search counts against the delivery limit
// of a legacy queue, so that one waits until the crash has shown that it repeats.
func (c *crashes) takeSuspects(tapQueue string) (queues []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for queue, count := range c.byQueue {
		if queue == tapQueue || count > 1 {
			queues = append(queues, queue)
			delete(c.byQueue, queue)
		}
	}
	return queues
}

// rescue parks the messages that may have crashed earlier connections, and would crash the next.
type rescue struct {
	conn     *tap.Conn
	options  tap.Options
	queues   tap.Queues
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
	depth, err := r.conn.Inspect(context.WithoutCancel(ctx), queue)
	if err != nil || depth.Ready == 0 {
		return err
	}
	// Several windows are cleared, so that the same messages are not in flight at crash after crash.
	const windows = 4
	keep := func(ctx context.Context, m *amqpside.Message) error {
		e := &tap.Envelope{Message: *m, Reason: unconvertibleReason}
		if queue != r.queues.Tap {
			e.Routed, e.Owed = true, []string{queue}
		}
		if err := out.park(ctx, e); err != nil {
			return err
		}
		r.stats.count(m.Exchange, nil, true)
		return nil
	}
	return unconvertible.Search{RabbitMQ: r.options, Queue: queue, Ready: depth.Ready, Lookahead: windows * r.prefetch, Keep: keep}.Run(ctx)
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
	keep := func(ctx context.Context, m *amqpside.Message) error {
		found = true
		return out.store(ctx, openDelivery(&tap.Delivery{Message: *m}).Envelope)
	}
	err := unconvertible.Search{RabbitMQ: options, Queue: queues.Parked, Ready: math.MaxInt, Lookahead: math.MaxInt, Keep: keep}.Run(ctx)
	if err != nil || !found {
		return errors.Join(failure, err)
	}
	return fmt.Errorf("%w: RabbitMQ could not convert a parked message from AMQP 1.0. That is now mended, so run the command again", failure)
}
