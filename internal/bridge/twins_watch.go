package bridge

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// watch reads the whole target again and again, for changes made behind the bridge's back.
func (t *twins) watch(ctx context.Context, j *journal.Journal, poll time.Duration, stats *vhostStats) {
	for t.admin != nil && retry.Sleep(ctx, poll) {
		if t.deployed.Load().partial() { // checkUnread is at it
			continue
		}
		if t.sweepTurn.Acquire(ctx, 1) != nil {
			return
		}
		newest := j.Versions().Newest()
		state, changed, err := t.findChanges(ctx, newest.Plan)
		if err == nil {
			err = t.watchSpool(ctx, state)
		}
		t.sweepTurn.Release(1)
		t.watched.failure.Note(ctx, t.log, "cannot read the target over SEMP", err)
		if err != nil {
			continue
		}
		stats.update(func(c *VhostCounts) { c.TargetChanges = len(state.Needed()) })
		if !t.apply {
			t.watched.incomplete.Note(ctx, t.log, "the target differs from the plan", state.CheckComplete())
		}
		if newest.Settled() {
			t.watched.rejections.Note(ctx, t.log, rejectionsAtRisk, checkRejections(newest.Plan, state))
			t.watched.doubling.Note(ctx, t.log, "messages may arrive twice", state.CheckFedOnce())
		}
		if t.apply && newest.Settled() {
			changed = append(changed, t.toRestore(state)...)
		}
		if len(changed) > 0 {
			t.suspectNow(changed...)
		}
	}
}

// sweep takes its time, since SEMP is slow and a large plan must not keep it busy.
// So it tells of a twin that has changed at once, and not only at its end.
func (t *twins) sweep(ctx context.Context, p *journal.Plan) (*target.State, error) {
	const restFactor, shortestRest, longestRest = 4, 50 * time.Millisecond, 10 * time.Second
	rested := time.Now()
	rest := func() {
		if due := restFactor * time.Since(rested); due >= shortestRest {
			retry.Sleep(ctx, min(due, longestRest))
			rested = time.Now()
		}
	}
	defer rest()
	each := func(twin string, deployed topicside.Endpoint) {
		if was, known := t.deployed.Load().endpoints[twin]; known && !sameEndpoint(was, deployed) {
			t.suspectNow(twin)
		}
		rest()
	}
	return t.admin.CompareSome(ctx, p.VhostPlan, target.Part{Endpoints: endpointsOf(p), List: true, Each: each})
}

// findChanges names the twins and orphans that are not as they were last read.
func (t *twins) findChanges(ctx context.Context, p *journal.Plan) (state *target.State, changed []string, err error) {
	if state, err = t.sweep(ctx, p); err != nil {
		return nil, nil, err
	}
	d := t.deployed.Load()
	for i, q := range p.Queues {
		same := sameEndpoint(d.endpoints[q.Endpoint], state.Endpoints[i]) && d.lost[q.Endpoint] == state.Lost[i]
		if q.Mode != mapper.Skip && !same {
			changed = append(changed, q.Endpoint)
		}
	}
	if len(p.Orphans) == 0 {
		return state, changed, nil
	}
	orphans := p.OrphanNames()
	found, err := t.admin.Endpoints(ctx, p.VPN, func(name string) bool { return orphans[name] })
	for twin := range orphans {
		if !slices.Equal(found[twin].Subscriptions, d.endpoints[twin].Subscriptions) {
			changed = append(changed, twin)
		}
	}
	return state, changed, err
}

// toRestore names the endpoints that a sweep has found wanting. While the broker refuses
// such changes, trying one is enough to learn when it stops, and the relay waits for no more.
func (t *twins) toRestore(state *target.State) (endpoints []string) {
	for _, c := range state.Changes {
		if c.Essential() || c.Resource.Role == target.CatchAll {
			endpoints = append(endpoints, c.Endpoint())
		}
	}
	if t.obstructed.Load() && len(endpoints) > 0 {
		return []string{endpoints[rand.N(len(endpoints))]}
	}
	return endpoints
}

// checkRejections leaves out the twins that a cutover is at work on.
func checkRejections(p *journal.Plan, state *target.State) error {
	return target.CheckRejections(slices.DeleteFunc(state.Needed(), func(c target.Change) bool { return !c.KeepsRejected() || !p.Permits(c) }))
}
