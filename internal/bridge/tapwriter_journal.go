package bridge

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// record puts the next plan in the journal, with the blind intervals that have come
// to light. It also returns the bindings that the tap has.
func (w *tapWriter) record(ctx context.Context) (*reading, []amqpside.Binding, error) {
	seen := w.events.take()
	for {
		r, err := w.planner.read(ctx)
		var have []amqpside.Binding
		if err == nil {
			w.limits.follow(ctx, w.conn, r.policies())
			have, err = w.bindings(ctx)
		}
		if err == nil {
			err = w.checkBindable(r.next, have)
		}
		overtaken := false
		if err == nil {
			_, overtaken, err = w.journal.UpdateUnder(ctx, journal.Over(w.conn), r.base, func(next *journal.Version, base journal.Versions) {
				w.advance(next, base, r, have, seen)
			})
		}
		if err != nil {
			w.events.putBack(seen)
			return nil, nil, err
		}
		if !overtaken {
			w.recorded, w.limits.unrecorded = r, false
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
	if w.verified != nil && w.verified.at.After(from) {
		from = w.verified.at
	}
	next.ReadAt = r.at.UTC()
	if r.base == nil {
		return
	}
	if since, refused := w.limits.refusingSince(from); refused {
		next.OpenBlind(r.base.Tapped(), since, journal.CauseFullTap)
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
	// An earlier release bound the tap with keys that are shortened now.
	have = slices.Concat(have, expected.TapBindings(have))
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

// conclude records what follows from the last round, some of it only once the tap has settled.
func (w *tapWriter) conclude(ctx context.Context) error {
	// A round that has recorded something new and then failed has left the tap behind the journal.
	if w.verified == nil || w.verified != w.recorded {
		return nil
	}
	if err := w.closeBlind(ctx, w.verified); err != nil {
		return err
	}
	return w.cover(ctx)
}

// closeBlind ends the intervals that the tap's present bindings have ended. It logs
// them first, so that a crash can repeat a report but not lose it.
func (w *tapWriter) closeBlind(ctx context.Context, r *reading) error {
	newest := w.journal.Versions().Newest()
	// What is published on the target reaches a twin only by its subscriptions, which come with the marker.
	if !slices.ContainsFunc(newest.Blind, journal.Blind.Open) || newest.Plan.Return != nil && !newest.Settled() {
		return nil
	}
	stillBlind, now := r.wanted.Unseen(r.next, r.next), time.Now()
	if w.limits.tapFull {
		stillBlind = append(stillBlind, r.next.Tapped()...)
	}
	if w.queues.Shared { // the others learn of the plan at their next poll
		now = now.Add(2 * w.poll)
	}
	_, err := w.journal.Update(ctx, journal.Over(w.conn), func(next *journal.Version, _ journal.Versions) {
		if next.Plan == r.next {
			w.monitor.reportBlind(next.CloseBlind(stillBlind, now), next.Blind)
		}
	})
	return err
}

// cover finds the moved queues whose legacy queues can hold nothing more that the tap has missed.
func (w *tapWriter) cover(ctx context.Context) error {
	newest := w.journal.Versions().Newest()
	if !newest.Settled() {
		return nil
	}
	settled := time.Now()
	var empty []string
	for queue, stage := range newest.Plan.Stages {
		if stage != journal.Moved || newest.Covered[queue] {
			continue
		}
		depth, err := w.planner.presence.inspectSince(ctx, w.conn, queue, settled)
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
