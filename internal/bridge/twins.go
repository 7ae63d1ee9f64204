package bridge

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

// twins reads the target, and provisions it if that is allowed. One goroutine at a
// time may admit or refresh; the rest is safe for concurrent use.
type twins struct {
	target target.Target
	// admin is nil if there is none, and noAdmin then says why.
	admin   target.Admin
	noAdmin error
	apply   bool
	users   func() []access.User // nil to provision none
	log     *slog.Logger
	// sweepTurn is shared with the other vhosts on the broker.
	sweepTurn *semaphore.Weighted
	// hurry lets delivery begin before every twin's subscriptions are read. It is set before the first admit.
	hurry bool
	// lasting is set before the first admit, unless this is a trial or a cutover's bridge.
	lasting bool
	// resumes is set if the vhost has been bridged before.
	resumes bool
	// surveyed is a reading for the first admit to go by.
	surveyed *target.State
	// obstructed is set while the broker refuses changes that the plan needs.
	obstructed atomic.Bool
	heldBack   retry.Warning
	// measuredQuota is what the mirrors could hold when the spool was last measured, in MB.
	measuredQuota atomic.Int64

	// complete is set once the target has been seen with the whole plan, and admitted once it has been read.
	complete, admitted bool
	// arrived is the last newest plan that has been read in force, and provisioned if that is allowed.
	arrived  *journal.Plan
	deployed atomic.Pointer[deployment]

	// stale signals that the routes should be built again.
	stale chan struct{}
	mu    sync.Mutex
	// suspects are the twins that may be otherwise than deployed has them.
	suspects []string

	rest      restOfTwins
	diagnoser diagnoser
}

func newTwins(t target.Target, apply bool, log *slog.Logger) *twins {
	all := &twins{target: t, apply: apply, log: log, stale: make(chan struct{}, 1), rest: newRestOfTwins()}
	all.admin, all.noAdmin = t.Admin()
	all.diagnoser = diagnoser{admin: all.admin, intakes: map[string]*answer[target.Intake]{}, missing: func(twin string) {
		all.suspect(twin)
		notify(all.stale)
	}}
	all.deployed.Store(newDeployment())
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
	if p.Outsize {
		return errOutsize
	}
	return nil
}

var errOutsize = errors.New("max_key_words gives this plan more subscriptions than earlier releases provisioned, and without SEMP " +
	"the bridge cannot tell whether the target has them: give the target a semp block, whose user need only read")

// inspect is admit for a standby, which changes nothing.
func (t *twins) inspect(ctx context.Context, p *journal.Plan) error {
	if err := t.checkPort(ctx, p); err != nil || t.admin == nil || t.apply {
		return err
	}
	state, err := t.compareAtStart(ctx, p)
	if err == nil {
		err = checkFitToStart(p, state)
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
	if t.admin == nil && t.apply {
		return t.noAdmin
	}
	d := t.deployed.Load().clone()
	if t.admin == nil {
		t.log.Warn("no SEMP is configured, so the target is taken to match the plan; Solace drops what nothing subscribes to")
		d.assume(p.VhostPlan)
	} else if err := t.readAnew(ctx, d, p); err != nil {
		return err
	}
	t.deployed.Store(d)
	t.admitted, t.resumes, t.arrived = true, true, p
	return nil
}

func (t *twins) compareAtStart(ctx context.Context, p *journal.Plan) (*target.State, error) {
	if t.hurry {
		return t.admin.CompareSome(ctx, p.VhostPlan, target.Part{List: true, Endpoints: ownQueuesOf(p)})
	}
	return t.admin.Compare(ctx, p.VhostPlan, t.usersToProvision())
}

func (t *twins) usersToProvision() []access.User {
	if !t.apply || t.users == nil {
		return nil
	}
	return t.users()
}

func (t *twins) readAnew(ctx context.Context, d *deployment, p *journal.Plan) error {
	state, err := t.takeSurvey(ctx, p)
	if err != nil {
		return err
	}
	if t.lasting && !t.resumes { // later on, a cutover may be the cause, and needs its bridge
		if err := state.CheckFedOnce(); err != nil {
			return err
		}
	}
	clear(d.endpoints)
	clear(d.unread)
	t.rest.clear()
	d.note(state)
	if t.apply {
		stale := slices.DeleteFunc(slices.Clone(state.Changes), func(c target.Change) bool { return c.Action != target.Remove })
		postponed := subscribesRenamedMirror(p)
		after, holdback, err := t.change(ctx, d, p, state, slices.DeleteFunc(state.Needed(), postponed))
		if err != nil {
			return err
		}
		state = after
		state.Changes = slices.DeleteFunc(state.Changes, postponed)
		if target.HasEssential(holdback.Held) {
			if !t.resumes {
				return holdback.Err()
			}
			state.Changes = nil // the twins that are there must go on getting their messages
		}
		state.Changes = append(state.Changes, stale...) // only what was changed has been read again
	}
	if d.partial() {
		t.log.Info("sending by name until the twins' subscriptions are checked", "twins", len(d.unread))
	}
	if t.complete {
		return nil
	}
	return checkFitToStart(p, state)
}

// subscribesRenamedMirror tells the changes that a start leaves to the gate. Until the journal has the
// new name, a bridge that came after this one would not know the twin, and would fill it by topic.
func subscribesRenamedMirror(p *journal.Plan) func(target.Change) bool {
	renamed := map[string]bool{}
	for _, o := range p.Orphans {
		if o.Renamed && p.Stages[o.Queue] == journal.Mirrored {
			renamed[p.Queue(o.Queue).Endpoint] = true
		}
	}
	return func(c target.Change) bool {
		return c.Action == target.Create && c.Resource.Kind == target.Subscription && renamed[c.Endpoint()]
	}
}

func (t *twins) recheck(ctx context.Context, d *deployment, p *journal.Plan, part target.Part) (*target.State, error) {
	part.Endpoints = append(part.Endpoints, d.unknown(p.VhostPlan)...)
	state, err := t.admin.CompareSome(ctx, p.VhostPlan, part)
	if err == nil {
		d.note(state)
	}
	return state, err
}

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
	t.rest.fillIn(d)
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
		notify(t.rest.due)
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
		part.List, part.Endpoints = true, append(part.Endpoints, ownQueuesOf(p)...)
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

func (t *twins) suspect(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.suspects = append(t.suspects, names...)
}

func (t *twins) clearOfSuspicion(names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cleared := slices.Sorted(slices.Values(names))
	t.suspects = slices.DeleteFunc(t.suspects, func(name string) bool {
		_, found := slices.BinarySearch(cleared, name)
		return found
	})
}

func (t *twins) takeSuspects() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	suspects := t.suspects
	t.suspects = nil
	return slices.Compact(slices.Sorted(slices.Values(suspects)))
}
