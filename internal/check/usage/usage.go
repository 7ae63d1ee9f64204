// Package usage reads who uses an estate's queues and how they stand, and reports it by service.
package usage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Services changes nothing. What RabbitMQ does not show is no error: the report says that it was not observed.
func Services(ctx context.Context, e *estate.Estate, open target.Opener) (*report.Services, error) {
	live := observe(ctx, e.Config.Source.Management)
	defer live.close()
	in := services.Input{Names: e.Config, CompetingBridges: e.Config.Source.Queues().Shared}
	goal := *e
	goal.Plan = new(mapper.Plan)
	for _, p := range e.Plan.Vhosts {
		s, stages := live.standing(ctx, e, p, open)
		if err := s.CheckTemplates(s.Versions.Plan()); err != nil {
			return nil, err
		}
		moved, err := allMoved(s.Plan)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		goal.Plan.Vhosts = append(goal.Plan.Vhosts, moved)
		in.Vhosts = append(in.Vhosts, services.Vhost{Goal: moved, Stages: stages, Usage: live.usage(ctx, p.Name), Traffic: e.Traffic.Vhost(p.Name)})
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	in.Unobserved = live.unobserved
	return report.NewServices(&goal, in), nil
}

// standing returns the plan in effect and its stages, or else the config's own plan and none.
func (o *observer) standing(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan, open target.Opener) (*journal.Standing, map[string]services.Stage) {
	configured := journal.AsConfigured(e.Config, p)
	if o.api == nil {
		return configured, nil
	}
	s, err := journal.Look(ctx, e, p, open)
	if err != nil {
		o.miss("What has moved in vhost %q: %v.", p.Name, err)
		return configured, nil
	}
	if len(s.Versions) == 0 {
		if slices.ContainsFunc(p.Queues, func(q mapper.QueuePlan) bool { return q.Mode.OnTarget() }) {
			o.miss("What has moved in vhost %q: the config has queues in drain or moved mode, but there is no journal.", p.Name)
		}
		return configured, nil
	}
	stages := map[string]services.Stage{}
	for queue, stage := range s.Versions.Plan().Stages {
		stages[queue] = services.Stage{Name: string(stage), Mode: stage.Mode(), Halfway: !stage.Rests(stage.Mode())}
	}
	return s, stages
}

// allMoved plans every twin as it will be in the end, since verdicts, subscriptions and
// dead message queues depend on the mode.
func allMoved(p *journal.Plan) (*mapper.VhostPlan, error) {
	moved, err := p.With(func(in *journal.Inputs) {
		queues := map[string]mapper.QueueOptions{}
		maps.Copy(queues, in.Options.Queues)
		for _, q := range p.Queues {
			if q.Mode != mapper.Skip {
				options := queues[q.Name]
				options.Mode = mapper.Moved
				queues[q.Name] = options
			}
		}
		in.Options.Queues = queues
	})
	if err != nil {
		return nil, err
	}
	return moved.VhostPlan, nil
}
