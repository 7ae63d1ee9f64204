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
	markers     sender
	applied     *proposal                // nil until the tap has been bound
	bound       *edition                 // whose bindings the tap was given
	synced      atomic.Pointer[proposal] // applied, for other goroutines
	emptied     bool                     // the tap is new
	cuttingOver bool
	// remark asks for the newest plan's markers to be sent again.
	remark atomic.Bool
	// rebound counts through the bindings when they cannot be listed.
	rebound         int
	failure, absent complaint
}

func (k *keeper) run(ctx context.Context) {
	for {
		k.ping(ctx)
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

// ping sends a marker that changes nothing. Only the active bridge drains, and
// with an idle tap nothing else would tell a bridge that it is the one.
func (k *keeper) ping(ctx context.Context) {
	if !k.active.Load() && k.ledger.newest().drains() {
		_ = k.markers.send(ctx, marker{}.message(k.queues.Tap)) // it is sent again at the next poll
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
	// The queues' stages outlive the tap: they go on in the next edition, and no
	// backlog is left to need the older ones.
	k.applied, k.emptied = nil, true
	return nil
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
	// The newest edition may be a cutover's, or another instance's.
	wanted := k.ledger.newest()
	if changed {
		if wanted, err = k.ledger.staged(next); err != nil {
			return err
		}
		if due := wanted.behind(next.plan); len(due) > 0 && next.changes == nil && !k.cuttingOver {
			k.log.Warn("some queues keep their present mode until `topicbridge cutover` is run", "queues", due)
		}
	}
	if wanted != k.bound {
		for _, b := range without(have, wanted.plan.Tap) {
			if err := errors.Join(ctx.Err(), k.conn.Unbind(calls, k.queues.Tap, b)); err != nil && !errors.Is(err, tap.ErrNotFound) {
				return err
			}
		}
	}
	if changed {
		if err := k.ledger.record(calls, wanted, k.applied == nil); err != nil {
			return err
		}
	}
	if k.emptied {
		if err := k.ledger.retireBefore(calls, k.ledger.newest().id); err != nil {
			return err
		}
		k.emptied = false
	}
	if err := k.mark(ctx); err != nil {
		return err
	}

	var absent error
	missing := map[string]bool{}
	for _, b := range without(wanted.plan.Tap, have) {
		if missing[b.Source] {
			continue
		}
		switch err := errors.Join(ctx.Err(), k.conn.Bind(calls, k.queues.Tap, b)); {
		case errors.Is(err, tap.ErrNotFound):
			missing[b.Source], absent = true, err
		case err != nil:
			return err
		case wanted == k.bound && k.api != nil && b.IsListedFaithfully():
			k.log.Warn("restored a tap binding; what it matched in the meantime has not reached the target", "exchange", b.Source)
		}
	}
	k.absent.note(ctx, k.log, "an exchange of the plan is not on RabbitMQ, and is not tapped", absent)
	k.applied, k.bound = next, wanted
	k.synced.Store(next)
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
		return k.bound.plan.Tap, nil
	}
	all := k.bound.plan.Tap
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
