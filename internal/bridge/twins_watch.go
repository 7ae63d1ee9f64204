package bridge

import (
	"context"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// watch reads the whole target now and then, for changes made behind the bridge's back.
func (t *twins) watch(ctx context.Context, j *journal.Journal, poll time.Duration, stats *vhostStats) {
	const restFactor = 4 // SEMP is slow, and a large plan must not keep it busy
	var failure, incomplete retry.Warning
	for rest := poll; t.admin != nil && retry.Sleep(ctx, rest); {
		started, newest := time.Now(), j.Versions().Newest()
		state, changed, err := t.findChanges(ctx, newest.Plan)
		rest = max(poll, restFactor*time.Since(started))
		failure.Note(ctx, t.log, "cannot read the target over SEMP", err)
		if err != nil {
			continue
		}
		stats.update(func(c *VhostCounts) { c.TargetChanges = len(state.Needed()) })
		lacking := state.CheckComplete()
		if !t.apply {
			incomplete.Note(ctx, t.log, "the target differs from the plan", lacking)
		}
		if len(changed) > 0 || t.apply && lacking != nil && newest.Settled() {
			t.suspect(changed...)
			notify(t.stale)
		}
	}
}

// findChanges names the twins and orphans that are not as they were last read.
func (t *twins) findChanges(ctx context.Context, p *journal.Plan) (state *target.State, changed []string, err error) {
	if state, err = t.admin.Compare(ctx, p.VhostPlan, nil); err != nil {
		return nil, nil, err
	}
	d := t.deployed.Load()
	for i, q := range p.Queues {
		was, now := d.endpoints[q.Endpoint], state.Endpoints[i]
		same := slices.Equal(was.Subscriptions, now.Subscriptions) && was.Selector == now.Selector && d.lost[q.Endpoint] == state.Lost[i]
		if q.Mode != mapper.Skip && !same {
			changed = append(changed, q.Endpoint)
		}
	}
	if len(p.Orphans) == 0 {
		return state, changed, nil
	}
	orphans := map[string]bool{}
	for _, o := range p.Orphans {
		orphans[o.Twin] = true
	}
	found, err := t.admin.Endpoints(ctx, p.VPN, func(name string) bool { return orphans[name] })
	for twin := range orphans {
		if !slices.Equal(found[twin].Subscriptions, d.endpoints[twin].Subscriptions) {
			changed = append(changed, twin)
		}
	}
	return state, changed, err
}
