package migration

import (
	"context"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

const (
	pruneBindings  action = "give up the bindings that the definitions lack"
	pruneExchanges action = "give up the return path, tap keys, topics or promises that the config lacks"
)

// pruning returns the steps that give up what only the journal still has.
func (s surveyor) pruning(it *itinerary) (steps []Step, err error) {
	if !s.prune || it.last == nil {
		return nil, nil
	}
	moved := slices.DeleteFunc(it.now.CutOver(), func(queue string) bool { return it.now.Stages[queue] != journal.Moved })
	wanted := it.wanted
	wanted.Prune = true
	pruned, err := planAt(wanted, it.last, moved, journal.Moved)
	if err != nil {
		return nil, err
	}
	before, after := it.now.LegacyBindings(), pruned.LegacyBindings()
	moved = slices.DeleteFunc(moved, func(queue string) bool { return len(journal.Without(before[queue], after[queue])) == 0 })
	if exchanges := it.wanted.KeptExchanges(it.now); len(exchanges) > 0 {
		steps = append(steps, Step{What: string(pruneExchanges), Queues: exchanges, action: pruneExchanges})
	}
	if len(moved) > 0 {
		steps = append(steps, Step{What: string(pruneBindings), Queues: moved, action: pruneBindings})
	}
	return steps, nil
}

func (x *executor) pruneBindings(ctx context.Context, queues []string) error {
	if _, err := x.stages.store(ctx, change{queues: queues, from: journal.Moved, to: journal.Moved, prune: true}); err != nil {
		return err
	}
	return x.provision(ctx, queues, journal.Moved, anyChange)
}

// pruneExchanges also unsubscribes the return queue, or it would fill and block their topics.
func (x *executor) pruneExchanges(ctx context.Context) error {
	before, err := x.stages.store(ctx, change{})
	if err != nil {
		return err
	}
	if err := x.flushReturn(ctx, before); err != nil {
		return err
	}
	after, err := x.stages.store(ctx, change{prune: true})
	if err != nil {
		return err
	}
	return x.unsubscribeReturnQueue(ctx, before, after)
}

// unsubscribeReturnQueue takes away what one plan gave it, and the next does not.
func (x *executor) unsubscribeReturnQueue(ctx context.Context, before, after *journal.Plan) error {
	if before.Return == nil {
		return nil
	}
	for _, subscription := range before.Return.Subscriptions {
		if slices.Contains(after.Subscriptions(before.Return.Endpoint), subscription) {
			continue
		}
		if err := x.admin.Apply(ctx, target.Unsubscribe(after.VPN, before.Return.Endpoint, subscription)); err != nil {
			return err
		}
	}
	return nil
}
