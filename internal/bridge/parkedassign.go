package bridge

import (
	"context"
	"log/slog"
	"slices"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// AssignParked writes down, for each parked message that has not been routed, which
// twins the plan owes it to. A later stage would route it otherwise: a copy could
// reach a moved twin as if it were new, or an original reach none. One that is owed
// to no twin, because its legacy queues had it too, is removed.
func AssignParked(ctx context.Context, source config.Source, p *journal.Plan, log *slog.Logger) error {
	out := newOutbox(source.Tap(p.Name, "parking"), source.Queues(), log)
	defer out.close()
	decider, err := mapper.NewDecider(p.VhostPlan, p.Endpoints())
	if err != nil {
		return err
	}
	return EachParked(ctx, source, p.Name, func(m Parked) error {
		if !m.Readable || m.Routed || m.Returning {
			return nil
		}
		var decision mapper.Decision
		decider.Decide(&decision, &m.Message)
		if !decision.Tapped || len(decision.RabbitMQ) == 0 {
			return nil
		}
		m.Routed, m.Owed = true, p.QueueNames(slices.Concat(decision.Subscribed, decision.Direct))
		if len(m.Owed) > 0 {
			if err := out.store(ctx, m.Envelope); err != nil {
				return err
			}
		}
		return m.Remove(ctx)
	})
}
