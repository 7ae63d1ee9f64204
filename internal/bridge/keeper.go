package bridge

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// keeper keeps the tap's bindings those of the latest plan, and marks in the tap
// where each new plan begins.
type keeper struct {
	*worker
	markers sender
	applied *proposal // nil until the tap has been bound
	// remark asks for the newest plan's markers to be sent again.
	remark atomic.Bool
	// rebound counts through the bindings when they cannot be listed.
	rebound         int
	failure, absent complaint
}

func (k *keeper) run(ctx context.Context) {
	for {
		k.measure(context.WithoutCancel(ctx))
		select {
		case <-ctx.Done():
			return
		case <-k.offered:
		case <-time.After(k.source.Poll()):
		}
		k.failure.note(ctx, k.log, "cannot update the tap", k.sync(ctx))
	}
}

func (k *keeper) measure(ctx context.Context) {
	backlog, tapErr := k.conn.Inspect(ctx, k.queues.Tap)
	parked, parkedErr := k.conn.Inspect(ctx, k.queues.Parked)
	if tapErr == nil && parkedErr == nil {
		k.stats.update(func(c *VhostCounts) { c.TapDepth, c.ParkedDepth = backlog.Ready, parked.Ready })
	}
}

// startOver is for a new, empty tap. If there was one before, that is a gap.
func (k *keeper) startOver(ctx context.Context) error {
	if err := k.ledger.load(ctx); err != nil && k.applied == nil {
		return err
	}
	if k.ledger.newest() != nil {
		k.stats.update(func(c *VhostCounts) { c.Gaps++ })
		k.log.Error("GAP: the tap was deleted, so its backlog and what was published since have not reached the target; it is being recreated", "queue", k.queues.Tap)
	}
	k.applied = nil
	return k.ledger.clear(ctx)
}

// sync unbinds, marks, then binds. In that order, what a removed binding brought
// is ahead of the marker, and what a new one brings is behind it.
func (k *keeper) sync(ctx context.Context) error {
	// Cancelling a call cuts the connection, on which the relay still has to acknowledge.
	calls := context.WithoutCancel(ctx)
	next := k.latest.Load()
	changed := next != k.applied
	have, err := k.bindings(ctx, changed)
	if err != nil {
		return err
	}
	if err := k.ledger.load(ctx); err != nil {
		return err
	}
	if changed {
		for _, b := range without(have, next.plan.Tap) {
			if err := errors.Join(ctx.Err(), k.conn.Unbind(calls, k.queues.Tap, b)); err != nil && !errors.Is(err, tap.ErrNotFound) {
				return err
			}
		}
		if err := k.ledger.record(calls, next.plan, k.applied == nil); err != nil {
			return err
		}
	}
	if err := k.mark(ctx); err != nil {
		return err
	}

	var absent error
	missing := map[string]bool{}
	for _, b := range without(next.plan.Tap, have) {
		if missing[b.Source] {
			continue
		}
		switch err := errors.Join(ctx.Err(), k.conn.Bind(calls, k.queues.Tap, b)); {
		case errors.Is(err, tap.ErrNotFound):
			missing[b.Source], absent = true, err
		case err != nil:
			return err
		case !changed && k.api != nil && b.IsListedFaithfully():
			k.log.Warn("restored a tap binding; what it matched in the meantime has not reached the target", "exchange", b.Source)
		}
	}
	k.absent.note(ctx, k.log, "an exchange of the plan is not on RabbitMQ, and is not tapped", absent)
	k.applied = next
	return nil
}

// bindings returns those that the tap has. Without the management API it goes by
// what was bound, and leaves some out each time so that they are bound again.
func (k *keeper) bindings(ctx context.Context, changed bool) ([]amqpside.Binding, error) {
	const batch = 1000
	switch {
	case k.api != nil:
		return k.api.QueueBindings(ctx, k.vhost, k.queues.Tap)
	case k.applied == nil:
		return nil, nil
	case changed:
		return k.applied.plan.Tap, nil
	}
	all := k.applied.plan.Tap
	if k.rebound += batch; k.rebound >= len(all) {
		k.rebound = 0
	}
	return append(all[:k.rebound:k.rebound], all[min(k.rebound+batch, len(all)):]...), nil
}

func (k *keeper) mark(ctx context.Context) error {
	if !k.remark.Swap(false) || !k.ledger.pending() {
		return nil
	}
	for lane := range lanes {
		if err := k.markers.send(ctx, marker{k.ledger.newest().id, lane}.message(k.queues.Tap)); err != nil {
			k.remark.Store(true)
			return err
		}
	}
	return nil
}

func without(bindings, others []amqpside.Binding) []amqpside.Binding {
	known := make(map[string]bool, len(others))
	for _, b := range others {
		known[b.Identity()] = true
	}
	var rest []amqpside.Binding
	for _, b := range bindings {
		if !known[b.Identity()] {
			rest = append(rest, b)
		}
	}
	return rest
}
