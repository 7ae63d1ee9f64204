package migration

import (
	"context"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// TapGaps finds the messages that the steps take off the tap, and so away from any
// consumer that listens to their topics. Every queue drains on its way to another mode.
func (c *Cutover) TapGaps(ctx context.Context) ([]findings.TapGap, error) {
	var leaving []string
	for _, s := range c.Steps {
		if s.move.from.Mode().Tapped() && s.move.to.Mode() == mapper.Drain {
			leaving = append(leaving, s.Queues...)
		}
	}
	if len(leaving) == 0 {
		return nil, nil
	}
	versions, wanted, err := c.survey.stages.read(ctx)
	if err != nil {
		return nil, err
	}
	now, err := wanted.Next(versions.Plan())
	if err != nil {
		return nil, err
	}
	delayQueues := now.DelayQueues() // nobody listens for a message that is not due
	leaving = slices.DeleteFunc(leaving, func(queue string) bool { return slices.Contains(delayQueues, queue) })
	draining, err := now.With(func(in *journal.Inputs) {
		in.Options.Queues = maps.Clone(in.Options.Queues)
		for _, queue := range leaving {
			options := in.Options.Queues[queue]
			options.Mode = mapper.Drain
			in.Options.Queues[queue] = options
		}
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(findings.DrainGaps(draining.VhostPlan), func(gap findings.TapGap) bool {
		return !slices.ContainsFunc(gap.Queues, func(queue string) bool { return slices.Contains(leaving, queue) })
	}), nil
}
