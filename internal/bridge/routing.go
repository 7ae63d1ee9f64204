package bridge

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// routes decides by one edition of the plan, for the target as it was last seen.
type routes struct {
	*mapper.Decider
	edition *edition
	// lost marks the twins that are missing, or would drop a message unannounced.
	lost []bool
}

// routing knows the plan in force in each lane, and what is deployed. Apart from
// patrol, only the relay uses it.
type routing struct {
	worker *worker
	semp   *provision.Target // nil without SEMP
	lanes  [lanes]*routes

	// deployed holds every twin seen, by name, those of other editions included.
	deployed map[string]topicside.Endpoint
	lost     map[string]bool
	admitted bool

	// patrolled is the last full reading, and changed signals a new one that differs.
	patrolled atomic.Pointer[provision.State]
	changed   chan struct{}
}

func newRouting(w *worker) *routing {
	r := &routing{worker: w, deployed: map[string]topicside.Endpoint{}, lost: map[string]bool{}, changed: make(chan struct{}, 1)}
	r.semp, _ = provision.Open(w.target, w.vhost) // admit reports it if that matters
	return r
}

func (r *routing) close() {
	if r.semp != nil {
		r.semp.Close()
	}
}

// admit checks, the first time the target is reached, that it has the whole plan.
func (r *routing) admit(ctx context.Context) error {
	if r.admitted {
		return nil
	}
	w, configured := r.worker, r.worker.latest.Load()
	latest, err := w.ledger.staged(configured)
	switch {
	case err != nil:
		return err
	case r.semp == nil && w.Apply:
		_, err := provision.Open(w.target, w.vhost)
		return err
	case r.semp == nil:
		w.log.Warn("no SEMP is configured, so the target is taken to match the plan; Solace drops what nothing subscribes to")
		r.note(&provision.State{Plan: latest.plan, Endpoints: latest.plan.Endpoints(), Lost: make([]bool, len(latest.plan.Queues))})
		r.admitted = true
		return nil
	}
	if err := r.semp.CheckPort(ctx, latest.plan.VPN); err != nil {
		return err
	}
	var users []access.User
	if w.Apply && !w.Trial {
		users, _ = configured.estate.Users(latest.plan)
	}
	state, err := r.semp.Compare(ctx, latest.plan, users)
	if err == nil && w.Apply {
		state, err = r.provision(ctx, latest, state, state.Needed())
	}
	if err == nil {
		r.note(state)
		err = state.CheckComplete()
	}
	r.admitted = err == nil
	return err
}

func (r *routing) provision(ctx context.Context, e *edition, state *provision.State, changes []provision.Change) (*provision.State, error) {
	for name, s := range e.stages {
		if q := e.plan.Queue(name); s == emptying && q != nil { // with its real settings, the twin would dead-letter its copies
			changes = slices.DeleteFunc(changes, func(c provision.Change) bool { return c.Action == provision.Update && twinOf(c) == q.Endpoint })
		}
	}
	if len(changes) == 0 {
		return state, nil
	}
	r.worker.log.Info("provisioning the target", "vpn", state.Plan.VPN, "changes", len(changes))
	for _, change := range changes {
		if err := r.semp.Apply(ctx, change); err != nil {
			return nil, err
		}
	}
	r.note(state)
	return r.semp.Recheck(ctx, state.Plan, r.deployed)
}

func (r *routing) note(state *provision.State) {
	for i, q := range state.Plan.Queues {
		if q.Mode != mapper.Skip {
			r.deployed[q.Endpoint], r.lost[q.Endpoint] = state.Endpoints[i], state.Lost[i]
		}
	}
}

// editions returns the one in force in each lane. No lane is behind the ledger.
func (r *routing) editions() (editions [lanes]*edition) {
	oldest := r.worker.ledger.all()[0]
	for i, lane := range r.lanes {
		if editions[i] = oldest; lane != nil && lane.edition.id > oldest.id {
			editions[i] = lane.edition
		}
	}
	return editions
}

// outdated reports whether the ledger has moved on without this instance.
func (r *routing) outdated() bool {
	oldest := r.worker.ledger.all()[0]
	return slices.ContainsFunc(r.lanes[:], func(lane *routes) bool { return lane == nil || lane.edition.id < oldest.id })
}

var errEmptyTarget = errors.New("the target has none of the plan's twins: run `topicbridge apply`")

// refresh reads the target, provisions it if that is allowed, and puts the
// editions in force. Nothing may be in flight, or it could meet new subscriptions.
func (r *routing) refresh(ctx context.Context, editions [lanes]*edition) error {
	deployed, lost := maps.Clone(r.deployed), maps.Clone(r.lost)
	if state := r.patrolled.Swap(nil); state != nil {
		r.note(state) // Recheck reads again whatever is not as planned
	}
	var err error
	for _, e := range slices.Compact([]*edition{editions[0], editions[1], r.worker.ledger.newest()}) {
		if r.semp != nil && err == nil {
			err = r.read(ctx, e, slices.Contains(editions[:], e))
		}
	}
	if !maps.Equal(lost, r.lost) || !reflect.DeepEqual(deployed, r.deployed) {
		for i, lane := range r.lanes {
			if lane != nil {
				r.lanes[i] = &routes{edition: lane.edition} // to be built again
			}
		}
	}
	if err != nil {
		return err
	}
	for i, e := range editions {
		switch lane := r.lanes[i]; {
		case lane != nil && lane.Decider != nil && lane.edition == e:
		case i > 0 && r.lanes[0].edition == e:
			r.lanes[i] = r.lanes[0]
		default:
			built, err := r.build(e)
			if err != nil {
				return err
			}
			r.lanes[i] = built
		}
	}
	return nil
}

func (r *routing) read(ctx context.Context, e *edition, inForce bool) error {
	state, err := r.semp.Recheck(ctx, e.plan, r.deployed)
	if err != nil {
		return err
	}
	if r.worker.Apply && inForce {
		changes := state.Needed()
		// Once an edition is in force, only what has vanished is put back. A changed
		// setting is the operator's doing.
		if slices.ContainsFunc(r.lanes[:], func(lane *routes) bool { return lane == nil || lane.edition == e }) {
			changes = slices.DeleteFunc(changes, func(c provision.Change) bool { return c.Action == provision.Update })
		}
		if state, err = r.provision(ctx, e, state, changes); err != nil {
			return err
		}
	}
	r.note(state)
	if inForce && state.Empty() {
		return errEmptyTarget // more likely a mishap than a wish to park everything
	}
	return nil
}

func (r *routing) build(e *edition) (*routes, error) {
	built := &routes{edition: e, lost: make([]bool, len(e.plan.Queues))}
	endpoints, others := make([]topicside.Endpoint, len(e.plan.Queues)), maps.Clone(r.deployed)
	for i, q := range e.plan.Queues {
		if q.Mode != mapper.Skip {
			endpoints[i], built.lost[i] = r.deployed[q.Endpoint], r.lost[q.Endpoint]
			delete(others, q.Endpoint)
		}
	}
	var err error
	built.Decider, err = mapper.NewDecider(e.plan, slices.AppendSeq(endpoints, maps.Values(others)))
	return built, err
}

// patrol reads the whole target now and then, for changes made behind the bridge's back.
func (r *routing) patrol(ctx context.Context) {
	const restFactor = 4 // SEMP is slow, and a large plan must not keep it busy
	w := r.worker
	var last *provision.State
	var failure, incomplete complaint
	for rest := w.source.Poll(); r.semp != nil; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		started := time.Now()
		state, err := r.semp.Compare(ctx, w.ledger.newest().plan, nil)
		rest = max(w.source.Poll(), restFactor*time.Since(started))
		if failure.note(ctx, w.log, "cannot read the target over SEMP", err); err != nil {
			continue
		}
		w.stats.update(func(c *VhostCounts) { c.TargetChanges = len(state.Needed()) })
		if !w.Apply {
			incomplete.note(ctx, w.log, "the target differs from the plan", state.CheckComplete())
		}
		if last == nil || !slices.Equal(last.Lost, state.Lost) || !reflect.DeepEqual(last.Endpoints, state.Endpoints) || w.Apply && state.CheckComplete() != nil {
			r.patrolled.Store(state)
			signal(r.changed)
		}
		last = state
	}
}
