package bridge

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

var errEmptyTarget = errors.New("the target has none of the plan's twins: run `topicbridge apply`")

// occasion is what calls for a refresh. Each also reads what those before it do.
type occasion int

const (
	// onSuspicion reads the suspects.
	onSuspicion occasion = iota
	// onNewPlans reads the twins that the plans change, or that were not as planned.
	onNewPlans
	// onConnection lists all twins, since the target may have been restarted.
	onConnection
)

// refresh reads the target for the plans that messages may come under, and provisions it.
// Nothing may be in flight, or it could meet new subscriptions.
func (t *twins) refresh(ctx context.Context, plans planSet, why occasion) (*deployment, error) {
	if err := t.admit(ctx, plans.newest); err != nil {
		return nil, err
	}
	d := t.deployed.Load().clone()
	suspects := t.takeSuspects()
	t.unread.fillIn(d)
	for _, twin := range suspects {
		d.forget(twin)
	}
	if err := t.read(ctx, d, plans, why, suspects); err != nil {
		t.suspect(suspects...)
		return nil, err
	}
	if !reflect.DeepEqual(d, t.deployed.Load()) {
		t.deployed.Store(d)
	}
	if d.partial() {
		notify(t.unread.due)
	}
	return t.deployed.Load(), nil
}

func (t *twins) read(ctx context.Context, d *deployment, plans planSet, why occasion, suspects []string) error {
	if t.admin == nil {
		for _, o := range plans.newest.Orphans {
			d.endpoints[o.Twin] = topicside.Endpoint{Subscriptions: o.Subscriptions}
		}
		return nil
	}
	for _, p := range plans.inForce {
		if err := t.readInForce(ctx, d, p, plans, t.partToRead(d, p, plans, why, suspects)); err != nil {
			return err
		}
	}
	// Its twins may be subscribed already, and must not get the backlog.
	if p := plans.newest; !slices.Contains(plans.inForce, p) {
		if _, err := t.recheck(ctx, d, p, t.partToRead(d, p, plans, why, suspects)); err != nil {
			return err
		}
	}
	if d.partial() {
		return t.noteListeners(ctx, d, plans.newest)
	}
	d.listeners = nil
	return t.readOrphans(ctx, d, plans)
}

func (t *twins) partToRead(d *deployment, p *journal.Plan, plans planSet, why occasion, suspects []string) target.Part {
	part := target.Part{Endpoints: slices.Clone(suspects)}
	if why == onSuspicion {
		return part
	}
	part.Endpoints = append(part.Endpoints, d.amiss(p.VhostPlan)...)
	for _, earlier := range slices.Concat(plans.passed, []*journal.Plan{t.arrived}) {
		if earlier != p {
			part.Endpoints = append(part.Endpoints, target.Differing(earlier.VhostPlan, p.VhostPlan)...)
		}
	}
	// While twins are sent to by name, one that has gone refuses its messages.
	if why == onConnection && !d.partial() {
		part.List, part.Endpoints = true, append(part.Endpoints, target.OwnQueues(p.VhostPlan)...)
	}
	return part
}

func (t *twins) readInForce(ctx context.Context, d *deployment, p *journal.Plan, plans planSet, part target.Part) error {
	state, err := t.recheck(ctx, d, p, part)
	if err != nil {
		return err
	}
	arriving := p == plans.newest && p != t.arrived
	if t.apply {
		// Once a plan is in force, only what has vanished is put back. A changed
		// setting is the operator's doing.
		changes := slices.DeleteFunc(slices.Clone(state.Changes), func(c target.Change) bool {
			return c.Action == target.Update && !arriving || c.Action == target.Remove && !plans.hasLeftBehind(c)
		})
		if state, _, err = t.change(ctx, d, p, state, changes); err != nil {
			return err
		}
	}
	if arriving {
		t.arrived = p
	}
	if state.Empty() {
		return errEmptyTarget // more likely a mishap than a wish to park everything
	}
	return nil
}

func (t *twins) recheck(ctx context.Context, d *deployment, p *journal.Plan, part target.Part) (*target.State, error) {
	part.Endpoints = append(part.Endpoints, d.unknown(p.VhostPlan)...)
	state, err := t.admin.CompareSome(ctx, p.VhostPlan, part)
	if err == nil {
		d.note(state)
	}
	return state, err
}

// readOrphans finds out which topics would still feed them, and takes those away if it may.
func (t *twins) readOrphans(ctx context.Context, d *deployment, plans planSet) error {
	orphans := map[string]bool{}
	for _, o := range plans.newest.Orphans {
		endpoint, known := d.endpoints[o.Twin]
		if (!known || t.apply && len(endpoint.Subscriptions) > 0) && !plans.feeds(o) {
			orphans[o.Twin] = true
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	found, err := t.admin.Endpoints(ctx, plans.newest.VPN, func(name string) bool { return orphans[name] })
	if err != nil {
		return err
	}
	for twin := range orphans {
		subscriptions := found[twin].Subscriptions
		if t.apply && found[twin].Kind == target.Queue {
			t.suspect(twin)
			for _, subscription := range slices.Backward(subscriptions) { // exceptions last
				if err := t.admin.Apply(ctx, target.Unsubscribe(plans.newest.VPN, twin, subscription)); err != nil {
					return err
				}
			}
			subscriptions = nil
		}
		d.endpoints[twin] = topicside.Endpoint{Subscriptions: subscriptions}
	}
	return nil
}
