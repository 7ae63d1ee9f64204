package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/topicbridge/topicbridge/internal/target"
)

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

func (t *twins) site(state *target.State) target.Site {
	return target.NewSite(state, t.admin, t.target)
}
