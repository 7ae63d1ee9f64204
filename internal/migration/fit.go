package migration

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/target"
)

// demand reads what the target lacks for the stages at which the cutover ends.
func (s surveyor) demand(ctx context.Context, it *itinerary) (*target.State, error) {
	goal, err := it.goal()
	if err != nil {
		return nil, err
	}
	var part target.Part
	for queue := range it.goals {
		if q := goal.Queue(queue); q != nil {
			part.Endpoints = append(part.Endpoints, q.Endpoint)
		}
	}
	part.Endpoints = append(part.Endpoints, target.OwnQueues(goal.VhostPlan)...)
	state, err := s.admin.CompareSome(ctx, goal.VhostPlan, part)
	if err != nil {
		return nil, err
	}
	// More may have been read than was asked for.
	state.Changes = slices.DeleteFunc(state.Changes, func(c target.Change) bool {
		return c.Resource.Role != target.CatchAll && !slices.Contains(part.Endpoints, c.Endpoint())
	})
	return state, nil
}

// CheckTarget refuses cutovers that the target would stop halfway, for want of rights or,
// taken together, of room. A queue must not be left with a twin that nothing feeds.
func CheckTarget(ctx context.Context, cutovers ...*Cutover) error {
	var growing target.Survey
	for _, c := range cutovers {
		rights, err := c.survey.admin.Rights(ctx, c.plan.VPN)
		if err != nil {
			return err
		}
		if rights.VPN.Below(target.ReadWrite) {
			return fmt.Errorf("a cutover takes read-write access to Message VPN %q, and SEMP user %q has %s", c.plan.VPN, rights.Username, rights.VPN)
		}
		if target.DemandOf(c.demand.Changes) != (target.Demand{}) {
			growing = append(growing, target.NewSite(c.demand, c.survey.admin, c.target))
		}
	}
	measured, err := growing.MeasureFor(ctx, func(site target.Site) []target.Change { return site.Changes })
	if err != nil {
		return err
	}
	if err := measured.Check(); err != nil {
		return fmt.Errorf("no step was taken, since %w", err)
	}
	return nil
}
