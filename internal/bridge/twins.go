package bridge

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// deployment is the twins as they were last read, by name, orphans included.
// One that has been published never changes.
type deployment struct {
	endpoints map[string]topicside.Endpoint
	// lost marks those that are missing, or would drop a message unannounced.
	lost map[string]bool
}

func (d *deployment) clone() *deployment {
	return &deployment{endpoints: maps.Clone(d.endpoints), lost: maps.Clone(d.lost)}
}

func (d *deployment) note(state *target.State) {
	for i, q := range state.Plan.Queues {
		if q.Mode != mapper.Skip {
			d.endpoints[q.Endpoint], d.lost[q.Endpoint] = state.Endpoints[i], state.Lost[i]
		}
	}
}

// twins reads the target, and provisions it if that is allowed. One goroutine at a
// time may admit or refresh; the rest is safe for concurrent use.
type twins struct {
	// admin is nil if there is none, and noAdmin then says why.
	admin   target.Admin
	noAdmin error
	apply   bool
	users   func() []access.User // nil to provision none
	log     *slog.Logger

	// complete is set once the target has been seen with the whole plan, and admitted once it has been read.
	complete, admitted bool
	// provisioned is the last plan whose settings were applied.
	provisioned *journal.Plan
	deployed    atomic.Pointer[deployment]

	// stale signals that the routes should be built again.
	stale chan struct{}
	mu    sync.Mutex
	// suspects are the twins that may be otherwise than deployed has them.
	suspects []string
}

func newTwins(t target.Target, apply bool, log *slog.Logger) *twins {
	all := &twins{apply: apply, log: log, stale: make(chan struct{}, 1)}
	all.admin, all.noAdmin = t.Admin()
	all.deployed.Store(&deployment{endpoints: map[string]topicside.Endpoint{}, lost: map[string]bool{}})
	return all
}

// takesMessages reports whether the twin is known to be there.
func (t *twins) takesMessages(twin string) bool {
	lost, known := t.deployed.Load().lost[twin]
	return t.admin == nil || known && !lost
}

func (t *twins) checkPort(ctx context.Context, p *journal.Plan) error {
	if t.admin != nil {
		return t.admin.CheckPort(ctx, p.VPN)
	}
	if t.apply {
		return t.noAdmin
	}
	return nil
}

// inspect is admit for a standby, which changes nothing.
func (t *twins) inspect(ctx context.Context, p *journal.Plan) error {
	if err := t.checkPort(ctx, p); err != nil || t.admin == nil || t.apply {
		return err
	}
	state, err := t.admin.Compare(ctx, p.VhostPlan, nil)
	if err == nil {
		err = state.CheckComplete()
	}
	t.complete = err == nil
	return err
}

// forget has the target read whole again, since another bridge may change it from now on.
func (t *twins) forget() {
	t.complete = t.complete || t.admitted
	t.admitted = false
}

// admit checks, the first time the target is reached, that it has the whole plan.
func (t *twins) admit(ctx context.Context, p *journal.Plan) error {
	if t.admitted {
		return nil
	}
	if err := t.checkPort(ctx, p); err != nil {
		return err
	}
	d := t.deployed.Load().clone()
	if t.admin == nil {
		t.log.Warn("no SEMP is configured, so the target is taken to match the plan; Solace drops what nothing subscribes to")
		d.note(&target.State{Plan: p.VhostPlan, Endpoints: p.Endpoints(), Lost: make([]bool, len(p.Queues))})
	} else if err := t.readWhole(ctx, d, p); err != nil {
		return err
	}
	t.deployed.Store(d)
	t.admitted = true
	return nil
}

func (t *twins) readWhole(ctx context.Context, d *deployment, p *journal.Plan) error {
	var users []access.User
	if t.apply && t.users != nil {
		users = t.users()
	}
	state, err := t.admin.Compare(ctx, p.VhostPlan, users)
	if err != nil {
		return err
	}
	d.note(state)
	if t.apply {
		if state, err = t.change(ctx, d, p, state, state.Needed()); err != nil {
			return err
		}
		t.provisioned = p
	}
	if t.complete {
		return nil
	}
	return state.CheckComplete()
}

// change makes those of the changes that are not a cutover's to make, and reads the result.
func (t *twins) change(ctx context.Context, d *deployment, p *journal.Plan, state *target.State, changes []target.Change) (*target.State, error) {
	changes = slices.DeleteFunc(changes, func(c target.Change) bool { return !p.Permits(c) })
	if len(changes) == 0 {
		return state, nil
	}
	t.log.Info("provisioning the target", "vpn", p.VPN, "changes", len(changes))
	for _, c := range changes {
		t.suspect(c.Endpoint()) // in case this is the last that succeeds
		delete(d.endpoints, c.Endpoint())
		if err := t.admin.Apply(ctx, c); err != nil {
			return nil, err
		}
	}
	return t.recheck(ctx, d, p)
}

func (t *twins) recheck(ctx context.Context, d *deployment, p *journal.Plan) (*target.State, error) {
	state, err := t.admin.Recheck(ctx, p.VhostPlan, d.endpoints)
	if err == nil {
		d.note(state)
	}
	return state, err
}

var errEmptyTarget = errors.New("the target has none of the plan's twins: run `topicbridge apply`")

// refresh reads the target for the plans that messages may come under, and provisions it.
// Nothing may be in flight, or it could meet new subscriptions.
func (t *twins) refresh(ctx context.Context, plans planSet) (*deployment, error) {
	if err := t.admit(ctx, plans.newest); err != nil {
		return nil, err
	}
	suspects := t.takeSuspects()
	d := t.deployed.Load().clone()
	for _, twin := range suspects {
		delete(d.endpoints, twin)
	}
	if err := t.read(ctx, d, plans); err != nil {
		t.suspect(suspects...)
		return nil, err
	}
	if !reflect.DeepEqual(d, t.deployed.Load()) {
		t.deployed.Store(d)
	}
	return t.deployed.Load(), nil
}

func (t *twins) read(ctx context.Context, d *deployment, plans planSet) error {
	if t.admin == nil {
		for _, o := range plans.newest.Orphans {
			d.endpoints[o.Twin] = topicside.Endpoint{Subscriptions: o.Subscriptions}
		}
		return nil
	}
	for _, p := range plans.inForce {
		if err := t.readInForce(ctx, d, p, plans); err != nil {
			return err
		}
	}
	// Its twins may be subscribed already, and must not get the backlog.
	if !slices.Contains(plans.inForce, plans.newest) {
		if _, err := t.recheck(ctx, d, plans.newest); err != nil {
			return err
		}
	}
	return t.readOrphans(ctx, d, plans)
}

func (t *twins) readInForce(ctx context.Context, d *deployment, p *journal.Plan, plans planSet) error {
	state, err := t.recheck(ctx, d, p)
	if err != nil {
		return err
	}
	if t.apply {
		// Once a plan is in force, only what has vanished is put back. A changed
		// setting is the operator's doing.
		arriving := p == plans.newest && p != t.provisioned
		changes := slices.DeleteFunc(slices.Clone(state.Changes), func(c target.Change) bool {
			return c.Action == target.Update && !arriving || c.Action == target.Remove && !plans.hasLeftBehind(c)
		})
		if state, err = t.change(ctx, d, p, state, changes); err != nil {
			return err
		}
		if arriving {
			t.provisioned = p
		}
	}
	if state.Empty() {
		return errEmptyTarget // more likely a mishap than a wish to park everything
	}
	return nil
}

// readOrphans finds out which topics would still feed them, and takes those away if it may.
func (t *twins) readOrphans(ctx context.Context, d *deployment, plans planSet) error {
	orphans := map[string]bool{}
	for _, o := range plans.newest.Orphans {
		endpoint, known := d.endpoints[o.Twin]
		if (!known || t.apply && len(endpoint.Subscriptions) > 0) && !plans.feeds(o.Queue) {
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

func (t *twins) suspect(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.suspects = append(t.suspects, names...)
}

func (t *twins) takeSuspects() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	suspects := t.suspects
	t.suspects = nil
	return slices.Compact(slices.Sorted(slices.Values(suspects)))
}
