package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Standing is how a vhost stands, for a command that does not bridge.
type Standing struct {
	Wanted
	// Versions is empty if there is no journal, or no management API to read it.
	Versions Versions
	// Plan is the plan in effect, with what the config and the live broker would add to it.
	Plan *Plan
}

// AsConfigured is a standing that goes by the config alone, for when the journal cannot be read.
func AsConfigured(c *config.Config, p *mapper.VhostPlan) *Standing {
	wanted := Wanted{Config: c, Plan: p}
	return &Standing{Wanted: wanted, Plan: wanted.AsGiven()}
}

// Look reads how a vhost of the estate stands. It changes nothing.
func Look(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan, open target.Opener) (*Standing, error) {
	t := open(p.Name)
	defer t.Close()
	vhost := OpenVhost(e.Config.Source.Management, p.Name)
	defer vhost.Close()

	s := &Standing{Wanted: Wanted{Config: e.Config, Plan: p, Target: t.Address(), Whole: true}}
	var err error
	if s.Versions, err = vhost.Journal(s.Wanted).Load(ctx); err != nil {
		return nil, err
	}
	if len(s.Versions) == 0 {
		s.Plan = s.AsGiven()
		if err := vhost.checkJoining(ctx, s.Wanted, t); err != nil {
			return nil, err
		}
		return s, nil
	}
	if err := vhost.Observe(ctx, &s.Wanted, t, s.Versions.Plan()); err != nil {
		return nil, err
	}
	if s.Plan, err = s.Next(s.Versions.Plan()); err != nil {
		return nil, err
	}
	s.Plan = s.Plan.withUnstored(p.Source)
	return s, nil
}

// AsAddressed is Plan with the topics and twins' names that are in effect, which are those that a message must be sent to.
func (s *Standing) AsAddressed() (*Plan, error) {
	wanted := s.Wanted
	wanted.KeepsTaxonomy = true
	return s.planFor(wanted)
}

// BridgesPlan is the plan that a bridge with this config would have. It lacks the queues that only the file has.
func (s *Standing) BridgesPlan() (*Plan, error) {
	wanted := s.Wanted
	wanted.Whole = false
	return s.planFor(wanted)
}

func (s *Standing) planFor(wanted Wanted) (*Plan, error) {
	if len(s.Versions) == 0 {
		return s.Plan, nil
	}
	return wanted.Next(s.Versions.Plan())
}

// withUnstored gives the plan what its verdicts depend on, but the journal does not store.
func (p *Plan) withUnstored(configured *amqpside.Vhost) *Plan {
	if len(configured.Shovelled) == 0 && !configured.BlankBindingArguments {
		return p
	}
	plan, planned, source := *p, *p.VhostPlan, *p.Source
	source.Shovelled, source.BlankBindingArguments = configured.Shovelled, configured.BlankBindingArguments
	plan.VhostPlan, planned.Source = &planned, &source
	return &plan
}

// InEffect returns the estate with each vhost's plan as it stands, and the standings by vhost.
func InEffect(ctx context.Context, e *estate.Estate, open target.Opener) (*estate.Estate, map[string]*Standing, error) {
	staged := *e
	staged.Plan = new(mapper.Plan)
	standings := map[string]*Standing{}
	for _, p := range e.Plan.Vhosts {
		s, err := Look(ctx, e, p, open)
		if err != nil {
			return nil, nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		standings[p.Name] = s
		// The journal stores no users, and nothing of other vhosts.
		plan, source := *s.Plan.VhostPlan, *s.Plan.Source
		source.Permissions, source.Parameters = p.Source.Permissions, p.Source.Parameters
		plan.Source, plan.Neighbours = &source, p.Neighbours
		staged.Plan.Vhosts = append(staged.Plan.Vhosts, &plan)
	}
	return &staged, standings, nil
}

// Allows reports whether a change may be made from outside the bridge and the cutover.
// No subscription goes while some plan of the tap's backlog counts on it.
func (s *Standing) Allows(change target.Change) bool {
	if change.Action == target.Remove && change.Resource.Kind == target.Subscription {
		for _, v := range s.Versions.Plans() {
			if slices.Contains(v.Plan.Subscriptions(change.Endpoint()), change.Resource.Name()) {
				return false
			}
		}
	}
	return s.Plan.Permits(change)
}
