package bridge

import (
	"context"
	"errors"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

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
		return t.admin.CompareSome(ctx, p.VhostPlan, target.Part{List: true, Endpoints: target.OwnQueues(p.VhostPlan)})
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
	t.unread.clear()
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

// survey reads the target ahead of the first admit, so that a start can be judged as a whole before any of it is made.
func (t *twins) survey(ctx context.Context, p *journal.Plan) (err error) {
	if err := t.checkPort(ctx, p); err != nil || t.admin == nil {
		return err
	}
	t.surveyed, err = t.compareAtStart(ctx, p)
	return err
}

// takeSurvey uses up the survey's reading. Without one, the vhost is read and judged by itself.
func (t *twins) takeSurvey(ctx context.Context, p *journal.Plan) (*target.State, error) {
	defer func() { t.surveyed = nil }()
	if t.surveyed != nil {
		return t.surveyed, nil
	}
	if err := t.survey(ctx, p); err != nil {
		return nil, err
	}
	warnings, err := checkRoom(ctx, []*twins{t}, t.log)
	warnOfSpool(t.log, warnings)
	return t.surveyed, err
}

// checkFitToStart tells why the target would drop messages. A twin that a cutover is at work on may still have a mirror's TTL.
func checkFitToStart(p *journal.Plan, state *target.State) error {
	if err := state.CheckComplete(); err != nil {
		return err
	}
	return target.CheckExpiry(slices.DeleteFunc(state.Needed(), func(c target.Change) bool { return !p.Permits(c) }))
}
