package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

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

func (t *twins) site(state *target.State) target.Site {
	return target.NewSite(state, t.admin, t.target)
}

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

// checkFitToStart tells why the target would drop messages. A twin that a cutover is at work on may still have a mirror's TTL.
func checkFitToStart(p *journal.Plan, state *target.State) error {
	if err := state.CheckComplete(); err != nil {
		return err
	}
	return target.CheckExpiry(p.VhostPlan, slices.DeleteFunc(state.Needed(), func(c target.Change) bool { return !p.Permits(c) }))
}

// checkRejections leaves out the twins that a cutover is at work on.
func checkRejections(p *journal.Plan, state *target.State) error {
	return target.CheckRejections(slices.DeleteFunc(state.Needed(), func(c target.Change) bool { return !c.KeepsRejected() || !p.Permits(c) }))
}

// watchSpool measures the spool again whenever the mirrors may hold more than at the last time.
func (t *twins) watchSpool(ctx context.Context, state *target.State) error {
	quota := state.MirrorQuota(nil)
	if !t.lasting || quota <= t.measuredQuota.Load() {
		return nil
	}
	measured, err := target.Survey{t.site(state)}.MeasureFor(ctx, func(target.Site) []target.Change { return nil })
	if err != nil {
		return err
	}
	t.measuredQuota.Store(quota)
	warnOfSpool(t.log, measured.SpoolWarnings())
	return nil
}

func warnOfSpool(log *slog.Logger, warnings []target.SpoolWarning) {
	for _, w := range warnings {
		quota, ttl := w.Remedy()
		log.Warn(w.Problem, "consequence", target.SpoolConsequence, "fix", fmt.Sprintf("Set %s in the target block. %s Add: %s", quota, target.QuotaConsequence, ttl))
	}
}

// checkRoom holds what the start would make, in all its vhosts, against the target's limits.
// Only a first start is refused: any other has traffic waiting for the twins that are there.
// If nothing is to be made, it returns the warnings, which can wait until the start has succeeded.
func checkRoom(ctx context.Context, all []*twins, log *slog.Logger) (later []target.SpoolWarning, err error) {
	all = slices.DeleteFunc(slices.Clone(all), func(t *twins) bool { return t.surveyed == nil || !t.lasting })
	isNew := func(t *twins) bool { return !t.resumes }
	adds := func(t *twins) bool { return target.DemandOf(t.due(t.surveyed)) != target.Demand{} }
	adding := slices.ContainsFunc(all, adds)
	if !adding && !slices.ContainsFunc(all, isNew) { // a plain restart does not wait for this: watch sees to the spool
		return nil, nil
	}
	var survey target.Survey
	due := map[*target.State][]target.Change{}
	for _, t := range all {
		survey, due[t.surveyed] = append(survey, t.site(t.surveyed)), t.due(t.surveyed)
	}
	measured, err := survey.MeasureFor(ctx, func(site target.Site) []target.Change { return due[site.State] })
	if err != nil {
		return nil, err
	}
	err = measured.Check()
	if err != nil && slices.ContainsFunc(all, func(t *twins) bool { return isNew(t) && adds(t) }) {
		return nil, fmt.Errorf("nothing was changed, since %w", err)
	}
	if err != nil {
		log.Error("going on with the twins that there is room for", "cause", err)
	}
	for _, t := range all {
		t.measuredQuota.Store(t.surveyed.MirrorQuota(due[t.surveyed]))
	}
	if !adding {
		return measured.SpoolWarnings(), nil
	}
	warnOfSpool(log, measured.SpoolWarnings())
	return nil, nil
}
