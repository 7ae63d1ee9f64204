package bridge

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// drainCheck is how often a drain looks at its legacy queue.
	drainCheck = 500 * time.Millisecond
	// finishGrace is how long a stopping drain may go on sending what it has been
	// given. Whatever goes back to the queue counts against its delivery limit.
	finishGrace = 2 * time.Second
)

// drain moves what a legacy queue gets to its twin.
type drain struct {
	drainTools
	name  string
	queue atomic.Pointer[legacyQueue]
	// seenWaiting is set once a message has shown this to be a wait queue.
	seenWaiting atomic.Bool
	stop        context.CancelFunc
	done        chan struct{}
}

func startDrain(tools drainTools, name string, queue *legacyQueue) *drain {
	d := &drain{drainTools: tools, name: name, done: make(chan struct{})}
	d.log = d.log.With("queue", name)
	d.queue.Store(queue)
	ctx, stop := context.WithCancel(context.Background())
	d.stop = stop
	go d.run(ctx)
	return d
}

func (d *drain) run(ctx context.Context) {
	defer close(d.done)
	defer d.stats.hinder(d.feedName(), nil)
	var failure retry.Warning
	for {
		// An idle queue, or one that is gone, mostly gets no consumer and no connection to the target.
		depth, err := d.inspect(ctx, 0)
		if err == nil && (depth.Ready > 0 || d.queue.Load().mayDrop) {
			err = d.serve(ctx, depth.Ready)
		}
		if errors.Is(err, tap.ErrNotFound) || errors.Is(err, errNotNow) {
			err = nil
		} else {
			failure.Note(ctx, d.log, "not draining", err)
		}
		d.stats.hinder(d.feedName(), err)
		if !retry.Sleep(ctx, d.checkInterval()) {
			return
		}
	}
}

func (d *drain) feedName() string { return "queue " + d.name }

func (d *drain) waits() bool { return d.queue.Load().waits || d.seenWaiting.Load() }

// admit returns an error if the delivery, and so all behind it, must stay on RabbitMQ.
func (d *drain) admit(ctx context.Context, delivery *tap.Delivery) error {
	if delivery.Expiration == "" || !d.queue.Load().mayWait || d.waits() {
		return nil
	}
	d.seenWaiting.Store(true)
	_, err := d.inspect(ctx, 1)
	return err
}

func (d *drain) checkInterval() time.Duration {
	if d.waits() { // each check asks SEMP
		return d.poll
	}
	return min(drainCheck, d.poll)
}

// errNotNow holds a drain back for a reason that needs no warning of its own.
var errNotNow = errors.New("the twin is not ready for the legacy queue's messages")

// inspect returns an error if the queue must not be drained now. own counts the drain's consumers.
func (d *drain) inspect(ctx context.Context, own int) (tap.Depth, error) {
	q := d.queue.Load()
	depth, err := d.presence.inspect(ctx, d.conn, d.name)
	switch {
	case err != nil:
		return depth, err
	case depth.Consumers > own:
		return depth, errOtherConsumers
	case q.leftAlone:
		return depth, errNotNow
	case !d.twins.takesMessages(q.twin()): // the whole backlog would be parked
		return depth, errNotNow
	case d.duplicates.inherited.holdsBack(d.name, d.duplicates.journal.Versions().Newest()):
		return depth, errNotNow
	case !d.waits() || d.twins.admin == nil || own == 0 && depth.Ready == 0 && !q.mayDrop:
		return depth, nil
	}
	consumers, err := d.twins.admin.Consumers(ctx, q.routes.plan.VPN, q.twin())
	if err == nil && consumers == 0 {
		err = errNotNow
	}
	return depth, err
}

// serve drains until ctx ends, or until that must pause.
func (d *drain) serve(ctx context.Context, backlog int) error {
	// Taking messages that cannot be sent would only use up their deliveries.
	if err := probeTarget(ctx, d.target); err != nil {
		return err
	}
	calls := context.WithoutCancel(ctx)
	defer d.crashes.note(d.conn, d.name) // a crash may overtake the answer to Consume
	consumer, err := d.conn.Consume(calls, d.name, d.prefetch)
	if err != nil {
		return err
	}
	d.log.Info("draining", "backlog", backlog)
	d.stats.hinder(d.feedName(), nil)

	ctx, stop := context.WithCancelCause(ctx)
	feed := &drainFeed{
		consumer: consumer, deliveries: make(chan *legacyDelivery, d.prefetch), name: d.name, queue: &d.queue,
		twins: d.twins, duplicates: d.duplicates, outbox: d.outbox, stats: d.stats, log: d.log,
	}
	var takingIn, watching sync.WaitGroup
	takingIn.Go(func() { feed.takeIn(ctx, d.admit, stop) })
	watching.Go(func() {
		stop(d.watch(ctx, backlog))
		feed.cancelled.Store(true)
		_ = consumer.Cancel(calls) // if that fails, so does the relay
	})
	relaying, stopRelaying := retry.WithGrace(ctx, finishGrace)
	defer stopRelaying()
	defer d.stats.release(d.feedName())
	stop(relay.Run(relaying, relay.Feed[*legacyDelivery, send]{
		Source: feed, Router: feed, Dial: dialTarget(d.target, d.signer), Window: d.prefetch,
		Diagnose: d.twins.diagnoser.diagnose, MaxRefusals: maxRefusals,
		LastChance: feed.isLastChance, Holding: d.stats.holding(d.feedName(), "the target", d.log),
	}))
	watching.Wait()           // a cancel on a closed channel would cost the whole connection
	_ = consumer.Close(calls) // RabbitMQ may have closed it
	takingIn.Wait()
	return context.Cause(ctx)
}

// watch reports progress, and returns when the drain must pause.
func (d *drain) watch(ctx context.Context, reported int) error {
	const reportEvery = 5 * time.Second
	reportedAt := time.Now()
	for retry.Sleep(ctx, d.checkInterval()) {
		depth, err := d.inspect(ctx, 1)
		if err != nil {
			return err
		}
		if depth.Ready != reported && (depth.Ready == 0 || time.Since(reportedAt) > reportEvery) {
			reported, reportedAt = depth.Ready, time.Now()
			d.log.Info("draining", "backlog", reported)
		}
	}
	return nil
}
