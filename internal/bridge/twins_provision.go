package bridge

import (
	"context"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// due returns what a start makes of a state's changes.
func (t *twins) due(state *target.State) []target.Change {
	if !t.apply {
		return nil
	}
	return state.Needed()
}

// change makes those of the state's changes that are given and are not a cutover's to make, and
// reads the result. What the broker has no room for, or does not allow, stops no other change.
func (t *twins) change(ctx context.Context, d *deployment, p *journal.Plan, state *target.State, changes []target.Change) (*target.State, *target.Holdback, error) {
	holdback := new(target.Holdback)
	changes = slices.DeleteFunc(changes, func(c target.Change) bool { return !p.Permits(c) })
	changes, refusal, err := target.SpareOriginals(ctx, t.admin, p.VhostPlan, changes)
	if err != nil {
		return nil, nil, err
	}
	if refusal != nil {
		t.spared.Note(ctx, t.log, "a twin keeps its settings", refusal)
	}
	if len(changes) == 0 {
		return state, holdback, nil
	}
	if !t.obstructed.Load() {
		t.log.Info("provisioning the target", "vpn", p.VPN, "changes", len(changes))
	}
	holdback.Keep(state.Changes)
	var tried, changed []string
	for _, c := range changes {
		tried = append(tried, c.Endpoint())
		t.suspect(c.Endpoint()) // in case this is the last that succeeds
		made, err := holdback.Apply(ctx, t.admin, c)
		if err != nil {
			return nil, nil, err
		}
		if made {
			changed = append(changed, c.Endpoint())
		}
	}
	t.obstructed.Store(slices.ContainsFunc(holdback.Held, func(h target.Held) bool { return h.Endpoint() != "" }))
	t.heldBack.Note(ctx, t.log, partlyProvisioned, holdback.Err())
	after, err := t.recheck(ctx, d, p, target.Part{Endpoints: changed})
	if err == nil {
		t.clearOfSuspicion(tried)
	}
	return after, holdback, err
}

const (
	partlyProvisioned = "part of the plan is not provisioned"
	rejectionsAtRisk  = "rejected messages are not kept"
)

func (t *twins) provisionUsers(ctx context.Context, state *target.State) error {
	var holdback target.Holdback
	holdback.Keep(state.Changes)
	for _, c := range t.due(state) {
		if c.Endpoint() != "" {
			continue
		}
		if _, err := holdback.Apply(ctx, t.admin, c); err != nil {
			return err
		}
	}
	if err := holdback.Err(); err != nil {
		t.log.Warn(partlyProvisioned, "cause", err)
	}
	return nil
}
