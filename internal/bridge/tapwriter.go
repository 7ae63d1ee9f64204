package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// flushCheck is how often a writer that owes a flush marker looks whether the backlog has gone.
	flushCheck = 50 * time.Millisecond
	// After an event the writer rests at least restFactor times as long as its last
	// round took, so that a busy topology does not keep the management API busy.
	shortestRest = 100 * time.Millisecond
	restFactor   = 3
	maxNudges    = 100
)

// tapWriter is the one writer of the tap. It records each new plan in the journal,
// marks where that begins in the tap, and makes the tap's bindings the plan's.
type tapWriter struct {
	conn    *tap.Conn
	queues  tap.Queues
	api     *journal.Vhost // nil without the management API
	journal *journal.Journal
	planner *planner
	outbox  *outbox
	drains  *drains
	monitor *monitor
	limits  *limitWatch
	events  *events
	poll    time.Duration
	// planChanged tells the tap's feed of a plan that comes without markers.
	planChanged chan<- struct{}
	settled     <-chan struct{}
	ordering    journal.Ordering

	// bound is the plan whose bindings this session has given the tap, or nil.
	bound *journal.Plan
	// These name the last plans, by their Since, that got start markers, bindings and a flush marker.
	marked, boundSince, flushed int64
	// These are the readings of the last round that wrote the journal, and that also bound the tap.
	recorded, verified *reading
	// rebinding counts through the bindings when they cannot be listed.
	rebinding int
}

// follow is for a competing consumer. It returns when the connection has got the lease.
func (w *tapWriter) follow(ctx context.Context) (lease string, err error) {
	for retry.Sleep(ctx, w.poll) {
		before := w.journal.Versions().Plan()
		versions, err := w.journal.Load(ctx)
		w.monitor.noteRound(ctx, "cannot follow the journal, so the last good plan stays", err)
		if versions.Plan() != before {
			notify(w.planChanged)
		}
		w.planner.current().applied()
		w.measure(ctx)
		if lease, err := TakeLease(context.WithoutCancel(ctx), w.conn, w.queues); lease != "" || err != nil {
			return lease, err
		}
	}
	return "", ctx.Err()
}

// run keeps the tap until ctx ends or the lease is lost. nudges is nil if there is no lease.
func (w *tapWriter) run(ctx context.Context, nudges *tap.Consumer) error {
	var nudged <-chan *tap.Delivery
	if nudges != nil {
		nudged = nudges.Deliveries()
	}
	// The plan in effect drains even while no round succeeds.
	w.drains.adjust(w.journal.Versions().Plan())
	w.measure(ctx)
	polls, rested := time.After(w.poll), time.Now()
	for {
		var flushDue <-chan time.Time
		if w.owesFlush() {
			flushDue = time.After(flushCheck)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-flushDue:
			w.monitor.flush.Note(ctx, w.monitor.log, "cannot flush the tap", w.flush(ctx))
			continue
		case <-w.settled:
			w.monitor.conclusion.Note(ctx, w.monitor.log, "cannot write the journal", w.conclude(ctx))
			continue
		case d, open := <-nudged:
			if !open {
				return fmt.Errorf("the lease is lost: %w", nudges.Err())
			}
			for len(nudged) > 0 { // one round does for all
				d = <-nudged
			}
			if err := nudges.AckThrough(context.WithoutCancel(ctx), d.Tag); err != nil {
				return err
			}
		case <-w.events.changed:
			retry.Sleep(ctx, time.Until(rested))
		case <-w.planner.reloaded:
		case <-polls:
		}
		started := time.Now()
		w.monitor.noteRound(ctx, "cannot follow RabbitMQ's topology, so the last good plan stays", w.sync(ctx))
		w.measure(ctx)
		polls, rested = time.After(w.poll), time.Now().Add(max(shortestRest, restFactor*time.Since(started)))
	}
}

// measure also puts back a parked queue that has been deleted. The tap dead-letters to it,
// and each look at a missing queue is an error in RabbitMQ's log.
func (w *tapWriter) measure(ctx context.Context) {
	err := measureQueues(ctx, w.conn, w.queues, w.monitor.stats)
	if errors.Is(err, errNoParkedQueue) {
		_ = w.conn.DeclareParked(context.WithoutCancel(ctx), w.queues) // parking insists on it
	}
}

// sync is one round. It marks, binds, and only then unbinds: what a new binding
// brings is behind the marker, and the tap is never without both the old and the new.
func (w *tapWriter) sync(ctx context.Context) error {
	r, have, err := w.record(ctx)
	if err != nil {
		return err
	}
	versions := w.journal.Versions()
	newest := versions.Newest()
	if newest.Plan != r.next { // a cutover has been quicker, and nudges
		return nil
	}
	w.monitor.observe(ctx, r)
	w.drains.adjust(newest.Plan)
	if err := w.mark(ctx, newest); err != nil {
		return err
	}
	if err := w.bind(ctx, versions, have, r.wanted.Live); err != nil {
		return err
	}
	w.bound, w.boundSince = newest.Plan, newest.Since
	w.verified = r
	if err := errors.Join(w.flush(ctx), w.conclude(ctx)); err != nil {
		return err
	}
	r.configured.applied()
	return nil
}

func (w *tapWriter) mark(ctx context.Context, newest *journal.Version) error {
	if w.marked == newest.Since {
		return nil
	}
	if w.queues.Shared {
		notify(w.planChanged)
	} else if newest.Reached < newest.Since {
		depth, err := w.conn.Inspect(context.WithoutCancel(ctx), w.queues.Tap)
		if err != nil {
			return err
		}
		if err := w.outbox.mark(ctx, w.ordering.Start(newest.Since, depth.Ready)...); err != nil {
			return err
		}
	}
	w.marked = newest.Since
	return nil
}

func (w *tapWriter) owesFlush() bool {
	return w.boundSince > max(w.flushed, w.journal.Versions().Newest().Flushed)
}

// flush sends the markers that end the earlier plans, as soon as the tap's ordering allows.
func (w *tapWriter) flush(ctx context.Context) error {
	if !w.owesFlush() {
		return nil
	}
	if len(w.journal.Versions().Plans()) == 1 { // there is no earlier plan to end
		_, err := w.journal.Update(ctx, journal.Over(w.conn), func(next *journal.Version, base journal.Versions) {
			next.Pass(w.ordering.Flush(w.boundSince, 0)[0], base)
		})
		return err
	}
	depth, err := w.conn.Inspect(context.WithoutCancel(ctx), w.queues.Tap)
	markers := w.ordering.Flush(w.boundSince, depth.Ready)
	if err != nil || len(markers) == 0 {
		return err
	}
	if err := w.outbox.mark(ctx, markers...); err != nil {
		return err
	}
	w.flushed = w.boundSince
	return nil
}
