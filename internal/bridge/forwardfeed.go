package bridge

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const forwardFeedName = "replies to the target"

type forwardJob = relay.Job[*sharedReply, send]

// forwardFeed takes the replies of RabbitMQ's servers to their callers on the target.
type forwardFeed struct {
	forwarder *forwarder
	callers   *callerCensus
	journal   *journal.Journal
	api       *journal.Vhost // nil without the management API
	dial      func(context.Context) (relay.Sink[send], error)
	// leading is closed once the session has the lease.
	leading <-chan struct{}
	window  int
	poll    time.Duration
	outbox  *outbox
	stats   *vhostStats
	log     *slog.Logger

	screen *forwarding.Screen
	source *forwardSource
}

func (f *forwardFeed) run(stop context.Context) {
	if !f.awaitUse(stop) {
		return
	}
	var tending sync.WaitGroup
	defer tending.Wait()
	tending.Go(func() {
		upkeep{forwarder: f.forwarder, callers: f.callers, journal: f.journal, api: f.api, poll: f.poll, log: f.log}.run(stop)
	})

	var failure retry.Warning
	defer f.stats.hinder(forwardFeedName, nil)
	retry.Forever(stop, func() error { return f.serve(stop) }, func(err error) {
		f.stats.hinder(forwardFeedName, err)
		failure.Note(stop, f.log, "replies to the target are held up", err)
	})
}

// awaitUse reports false if ctx ends first. Replies that are owed still go after the setting is off.
func (f *forwardFeed) awaitUse(ctx context.Context) bool {
	const check = 100 * time.Millisecond
	select {
	case <-f.leading:
	case <-ctx.Done():
		return false
	}
	if !f.journal.Versions().Plan().Replies && f.hasBeenUsed(ctx) {
		return true
	}
	for !f.journal.Versions().Plan().Replies {
		if !retry.Sleep(ctx, check) {
			return false
		}
	}
	return true
}

// hasBeenUsed asks only the management API. RabbitMQ logs an error for each look at a queue that is missing.
func (f *forwardFeed) hasBeenUsed(ctx context.Context) bool {
	if f.api == nil {
		return false
	}
	queues, _ := f.api.QueueNames(ctx, tap.Replies) // status tells of replies that nobody takes
	return len(queues) > 0
}

func (f *forwardFeed) serve(stop context.Context) error {
	calls, conn := context.WithoutCancel(stop), f.forwarder.conn
	if err := conn.DeclareReplies(calls); err != nil {
		return err
	}
	consumer, err := conn.Consume(calls, tap.Replies, f.window)
	if err != nil {
		return err
	}
	f.stats.hinder(forwardFeedName, nil)
	f.source = openForwardSource(consumer, f.window)
	defer f.source.close(calls)
	defer f.stats.release(forwardFeedName)

	ctx, end := context.WithCancel(stop)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer end()
	watching.Go(func() { f.watch(ctx) })
	err = relay.Run(ctx, relay.Feed[*sharedReply, send]{
		Source: f.source, Router: f, Dial: f.dial, Window: f.window,
		Diagnose: f.callers.diagnose, MaxRefusals: 1, Holding: f.stats.holding(forwardFeedName, "the target", f.log),
	})
	if errors.Is(err, tap.ErrCancelled) {
		f.noteGap("queue")
	}
	return err
}

// watch mends the way into the shared queue. Without it, RabbitMQ drops dead letters and tells nobody.
func (f *forwardFeed) watch(ctx context.Context) {
	calls, conn := context.WithoutCancel(ctx), f.forwarder.conn
	var failure retry.Warning
	for retry.Sleep(ctx, f.poll) {
		whole, err := RepliesAreCollected(calls, conn, f.api)
		if err == nil && !whole {
			f.noteGap("exchange or binding")
		}
		if !whole || f.api == nil {
			failure.Note(ctx, f.log, "cannot mend the way for replies", conn.DeclareReplies(calls))
		}
	}
}

// RepliesAreCollected reports whether forwarding queues lead to the shared queue. Only the management API shows the binding.
func RepliesAreCollected(ctx context.Context, conn *tap.Conn, api *journal.Vhost) (bool, error) {
	if api == nil {
		return conn.HasRecord(ctx, tap.Replies)
	}
	bindings, err := api.Bindings(ctx, tap.Replies)
	for _, b := range bindings {
		if b.Source == tap.Replies {
			return true, nil
		}
	}
	return false, err
}

func (f *forwardFeed) noteGap(what string) {
	f.stats.countGap()
	f.log.Error("GAP: the "+what+" for replies was deleted, so some may not have reached their callers on the target; it is being recreated", "name", tap.Replies)
}
