package migration

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

func anyChange(target.Change) bool { return true }

func isOnReturnQueue(c target.Change) bool {
	return c.Resource.IsReturnQueue() || c.Resource.Kind == target.Subscription && c.Resource.Parent.IsReturnQueue()
}

// twinOf names the endpoint that a change is about. For a subscription of the return queue, that is the twin which it names.
func twinOf(c target.Change) string {
	if twin, byName := strings.CutPrefix(c.Resource.Name(), topicside.QueueTopicPrefix); byName && isOnReturnQueue(c) {
		return twin
	}
	return c.Endpoint()
}

// provision makes those changes that the stage calls for and which allows: to the queues' twins,
// to their part in the return queue, and to the catch-alls.
func (x *executor) provision(ctx context.Context, queues []string, stage journal.Stage, which func(target.Change) bool) error {
	versions, wanted, err := x.stages.read(ctx)
	if err != nil {
		return err
	}
	p, err := planAt(wanted, versions.Plan(), queues, stage)
	if err != nil {
		return err
	}
	twins := twinsOf(p, queues)
	part := target.Part{Endpoints: slices.Collect(maps.Keys(twins))}
	part.Endpoints = append(part.Endpoints, target.ReturnQueue(p.VhostPlan)...)
	return x.change(ctx, p, part, func(c target.Change) bool {
		return (twins[twinOf(c)] || c.Resource.Role == target.CatchAll) && which(c)
	})
}

func twinsOf(p *journal.Plan, queues []string) map[string]bool {
	twins := map[string]bool{}
	for _, queue := range queues {
		twins[p.Queue(queue).Endpoint] = true
	}
	return twins
}

func (x *executor) change(ctx context.Context, p *journal.Plan, part target.Part, which func(target.Change) bool) error {
	state, err := x.admin.CompareSome(ctx, p.VhostPlan, part)
	if err != nil {
		return err
	}
	for _, c := range state.Changes {
		if !which(c) {
			continue
		}
		if err := x.admin.Apply(ctx, c); err != nil {
			return err
		}
	}
	return nil
}
