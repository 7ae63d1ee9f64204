package bridge

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

func hasWork(p *mapper.VhostPlan) bool {
	return len(p.Tap) > 0 || p.Return != nil || slices.ContainsFunc(p.Queues, func(q mapper.QueuePlan) bool { return q.Mode.OnTarget() })
}

// plansWithWork returns those of the vhosts that need a bridge, or why they cannot have this one. One that
// has been tapped needs one, whatever the config makes of it: its queues may have moved.
func (b *Bridge) plansWithWork(ctx context.Context, e *estate.Estate) ([]*mapper.VhostPlan, error) {
	plans := slices.Clone(e.Plan.Vhosts)
	err := fanout.Each(e.Plan.Vhosts, sideBySide, func(i int, p *mapper.VhostPlan) (err error) {
		needed := hasWork(p)
		if !needed && !b.options.Trial {
			if needed, err = hasJournal(ctx, b.shared.vhost(p.Name), e, p); err != nil {
				return fmt.Errorf("vhost %q: %w", p.Name, err)
			}
		}
		if !needed {
			plans[i] = nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	plans = slices.DeleteFunc(plans, func(p *mapper.VhostPlan) bool { return p == nil })
	return plans, b.options.check(plans)
}

func hasJournal(ctx context.Context, api *journal.Vhost, e *estate.Estate, p *mapper.VhostPlan) (bool, error) {
	versions, err := api.Journal(journal.Wanted{Config: e.Config, Plan: p}).Load(ctx)
	if err != nil || len(versions) == 0 {
		return false, err
	}
	return keepsBridge(versions), nil
}

func keepsBridge(versions journal.Versions) bool {
	return !versions.Newest().Untapped || len(versions.Plan().CutOver()) > 0
}

// WouldServe reports whether a bridge would start on the vhost.
func WouldServe(s *journal.Standing) bool {
	return hasWork(s.Wanted.Plan) || len(s.Versions) > 0 && keepsBridge(s.Versions)
}
