package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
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
	events  *events
	poll    time.Duration
	// planChanged tells the tap's feed of a plan that comes without markers.
	planChanged chan<- struct{}

	// bound is the plan whose bindings this session has given the tap, or nil.
	bound *journal.Plan
	// These name the last plans, by their Since, that got start markers, bindings and a flush marker.
	marked, boundSince, flushed int64
	// verified is when the last round began that found the tap as it should be.
	verified time.Time
	// rebinding counts through the bindings when they cannot be listed.
	rebinding       int
	failure, absent retry.Warning
}

// follow is for a competing consumer. It returns when the connection has got the lease.
func (w *tapWriter) follow(ctx context.Context) error {
	for retry.Sleep(ctx, w.poll) {
		before := w.journal.Versions().Plan()
		versions, err := w.journal.Load(ctx)
		w.failure.Note(ctx, w.monitor.log, "cannot follow the journal, so the last good plan stays", err)
		if versions.Plan() != before {
			notify(w.planChanged)
		}
		w.planner.current().applied()
		measureQueues(ctx, w.conn, w.queues, w.monitor.stats)
		if leased, err := TakeLease(context.WithoutCancel(ctx), w.conn, w.queues); leased || err != nil {
			return err
		}
	}
	return ctx.Err()
}

// run keeps the tap until ctx ends or the lease is lost. nudges is nil if there is no lease.
func (w *tapWriter) run(ctx context.Context, nudges *tap.Consumer) error {
	var nudged <-chan *tap.Delivery
	if nudges != nil {
		nudged = nudges.Deliveries()
	}
	// The plan in effect drains even while no round succeeds.
	w.drains.adjust(w.journal.Versions().Plan())
	measureQueues(ctx, w.conn, w.queues, w.monitor.stats)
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
			w.failure.Note(ctx, w.monitor.log, "cannot flush the tap", w.flush(ctx))
			continue
		case d, open := <-nudged:
			if !open {
				return fmt.Errorf("the lease is lost: %w", nudges.Err())
			}
			if err := nudges.Ack(context.WithoutCancel(ctx), d.Tag); err != nil {
				return err
			}
		case <-w.events.changed:
			retry.Sleep(ctx, time.Until(rested))
		case <-w.planner.reloaded:
		case <-polls:
		}
		started := time.Now()
		w.failure.Note(ctx, w.monitor.log, "cannot follow RabbitMQ's topology, so the last good plan stays", w.sync(ctx))
		measureQueues(ctx, w.conn, w.queues, w.monitor.stats)
		polls, rested = time.After(w.poll), time.Now().Add(max(shortestRest, restFactor*time.Since(started)))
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
	if err := w.bind(ctx, versions, have); err != nil {
		return err
	}
	w.bound, w.boundSince = newest.Plan, newest.Since
	if err := w.closeBlind(ctx, r); err != nil {
		return err
	}
	w.verified = r.at
	if err := errors.Join(w.flush(ctx), w.cover(ctx)); err != nil {
		return err
	}
	r.configured.applied()
	return nil
}

// record puts the next plan in the journal, with the blind intervals that have come
// to light. It also returns the bindings that the tap has.
func (w *tapWriter) record(ctx context.Context) (*reading, []amqpside.Binding, error) {
	seen := w.events.take()
	for {
		r, err := w.planner.read(ctx)
		var have []amqpside.Binding
		if err == nil {
			have, err = w.bindings(ctx)
		}
		overtaken := false
		if err == nil {
			_, err = w.journal.Update(ctx, journal.Over(w.conn), func(next *journal.Version, base journal.Versions) {
				overtaken = base.Plan() != r.base
				if !overtaken {
					w.advance(next, base, r, have, seen)
				}
			})
		}
		if err != nil {
			w.events.putBack(seen)
			return nil, nil, err
		}
		if !overtaken {
			return r, have, nil
		}
	}
}

func (w *tapWriter) advance(next *journal.Version, base journal.Versions, r *reading, have []amqpside.Binding, seen []bindingEvent) {
	next.SetPlan(r.next)
	if w.queues.Shared { // a marker would reach only one of the consumers
		next.ForgetBacklog()
		next.Flushed = next.Since
	}
	from := next.ReadAt
	if w.verified.After(from) {
		from = w.verified
	}
	next.ReadAt = r.at.UTC()
	if r.base == nil {
		return
	}
	next.OpenBlind(r.wanted.Unseen(r.base, r.next), from, journal.CauseTopology)
	for _, e := range seen {
		if e.isNewTo(r.base) {
			next.OpenBlind([]string{e.queue}, slices.MinFunc([]time.Time{from, e.at}, time.Time.Compare), journal.CauseTopology)
		}
	}
	next.OpenBlind(w.lostBindings(base, r, have), from, journal.CauseLostBinding)
}

// lostBindings names the queues for which the tap had a binding that it needs, and has not now.
func (w *tapWriter) lostBindings(base journal.Versions, r *reading, have []amqpside.Binding) (queues []string) {
	expected := w.bound
	if expected == nil && base.Newest().Flushed != 0 {
		expected = base[0].Plan
	}
	if w.api == nil || expected == nil {
		return nil
	}
	lost := slices.DeleteFunc(journal.Without(expected.Tap, have), func(b amqpside.Binding) bool {
		_, exists := r.wanted.Live.Exchange(b.Source)
		return !exists
	})
	if len(lost) == 0 {
		return nil
	}
	bindings := r.next.LegacyBindings()
	for _, queue := range r.next.Tapped() {
		if needed := r.next.TapBindings(bindings[queue]); len(journal.Intersect(needed, lost)) > 0 {
			queues = append(queues, queue)
		}
	}
	return queues
}

// bindings returns those that the tap has. Without the management API it goes by
// what was bound, and leaves some out each time so that they are bound again.
func (w *tapWriter) bindings(ctx context.Context) ([]amqpside.Binding, error) {
	const batch = 1000
	if w.api != nil {
		return w.api.Bindings(ctx, w.queues.Tap)
	}
	if w.bound == nil {
		return nil, nil
	}
	all := w.bound.Tap
	w.rebinding += batch
	if w.rebinding >= len(all) {
		w.rebinding = 0
	}
	return slices.Concat(all[:w.rebinding], all[min(w.rebinding+batch, len(all)):]), nil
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
		if err := w.outbox.mark(ctx, journal.StartMarkers(newest.Since, depth.Ready)...); err != nil {
			return err
		}
	}
	w.marked = newest.Since
	return nil
}

func (w *tapWriter) bind(ctx context.Context, versions journal.Versions, have []amqpside.Binding) error {
	// Cancelling a call cuts the connection, on which the relay still has to acknowledge.
	calls := context.WithoutCancel(ctx)
	plan := versions.Plan()
	missing := journal.Without(plan.Tap, have)
	var earlier []amqpside.Binding
	if plan != w.bound {
		// The list shows a void argument as text, so those bindings are taken from the plans.
		missing = append(missing, slices.DeleteFunc(slices.Clone(plan.Tap), amqpside.Binding.IsListedFaithfully)...)
		for _, v := range versions.Plans() {
			earlier = append(earlier, v.Plan.Tap...)
		}
		if w.bound != nil {
			earlier = append(earlier, w.bound.Tap...)
		}
	}

	var absent error
	noExchange := map[string]bool{}
	for _, b := range missing {
		if noExchange[b.Source] {
			continue
		}
		err := errors.Join(ctx.Err(), w.conn.Bind(calls, w.queues.Tap, b))
		if errors.Is(err, tap.ErrNotFound) {
			noExchange[b.Source], absent = true, err
		} else if err != nil {
			return err
		}
	}
	w.absent.Note(ctx, w.monitor.log, "an exchange of the plan is not on RabbitMQ, and is not tapped", absent)

	for _, b := range journal.Without(append(earlier, have...), plan.Tap) {
		if err := errors.Join(ctx.Err(), w.conn.Unbind(calls, w.queues.Tap, b)); err != nil && !errors.Is(err, tap.ErrNotFound) {
			return err
		}
	}
	return nil
}

// closeBlind ends the intervals that the tap's present bindings have ended. It logs
// them first, so that a crash can repeat a report but not lose it.
func (w *tapWriter) closeBlind(ctx context.Context, r *reading) error {
	if !slices.ContainsFunc(w.journal.Versions().Newest().Blind, journal.Blind.Open) {
		return nil
	}
	stillBlind, now := r.wanted.Unseen(r.next, r.next), time.Now()
	_, err := w.journal.Update(ctx, journal.Over(w.conn), func(next *journal.Version, _ journal.Versions) {
		if next.Plan == r.next {
			w.monitor.reportBlind(next.CloseBlind(stillBlind, now), next.Blind)
		}
	})
	return err
}

func (w *tapWriter) owesFlush() bool {
	return w.boundSince > max(w.flushed, w.journal.Versions().Newest().Flushed)
}

// flush sends the marker that ends the earlier plans, if no message is waiting:
// all of theirs have then been handed to the relay, whatever their priorities.
func (w *tapWriter) flush(ctx context.Context) error {
	if !w.owesFlush() {
		return nil
	}
	if len(w.journal.Versions().Plans()) == 1 { // there is no earlier plan to end
		_, err := w.journal.Update(ctx, journal.Over(w.conn), func(next *journal.Version, base journal.Versions) {
			next.Pass(journal.FlushMarker(w.boundSince), base)
		})
		return err
	}
	depth, err := w.conn.Inspect(context.WithoutCancel(ctx), w.queues.Tap)
	if err != nil || depth.Ready > 0 {
		return err
	}
	if err := w.outbox.mark(ctx, journal.FlushMarker(w.boundSince)); err != nil {
		return err
	}
	w.flushed = w.boundSince
	return nil
}

// cover finds the moved queues whose legacy queues can hold nothing more that the tap has missed.
func (w *tapWriter) cover(ctx context.Context) error {
	newest := w.journal.Versions().Newest()
	if !newest.Settled() {
		return nil
	}
	var empty []string
	for queue, stage := range newest.Plan.Stages {
		if stage != journal.Moved || newest.Covered[queue] {
			continue
		}
		depth, err := w.conn.Inspect(context.WithoutCancel(ctx), queue)
		if errors.Is(err, tap.ErrNotFound) || err == nil && depth.Ready == 0 {
			empty = append(empty, queue)
		}
	}
	if len(empty) == 0 {
		return nil
	}
	_, err := w.journal.Update(ctx, journal.Over(w.conn), func(next *journal.Version, _ journal.Versions) {
		if next.Since == newest.Since {
			next.Cover(empty)
		}
	})
	return err
}
