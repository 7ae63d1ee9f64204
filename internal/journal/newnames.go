package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// takenNames tells, by queue, why some of the names that the config would newly give to twins are not free. last may be nil.
func (v *Vhost) takenNames(ctx context.Context, w Wanted, t target.Target, last *Plan) (map[string]string, error) {
	names, err := w.newNames(last)
	if err != nil {
		return nil, err
	}
	neighbours, err := v.neighboursNames(ctx, w, names)
	if err != nil {
		return nil, err
	}
	taken := map[string]string{}
	maps.Copy(taken, w.occupiedNames(ctx, t, last, names))
	maps.Copy(taken, neighbours)
	return taken, nil
}

// newName is one that the config chooses for a queue's twin, or the default that it puts in place of a chosen one.
type newName struct {
	queue, twin string
	mode        mapper.Mode
	isDefault   bool
}

// newNames are those that the config gives to queues that exist, and that the plan in effect does not use.
func (w Wanted) newNames(last *Plan) (names []newName, err error) {
	chosen := last.queuesWithChosenNames()
	if len(chosen) == 0 && len(w.options(amqpside.Vhost{Name: w.Plan.Name}).TwinNames) == 0 {
		return nil, nil // a bridge asks at every poll
	}
	queues := w.Plan.Source.Queues
	if w.Live != nil {
		queues = slices.Concat(queues, w.Live.Queues)
	}
	options, used := w.options(amqpside.Vhost{Name: w.Plan.Name, Queues: queues}), last.twinNames()
	for _, q := range queues {
		o := options.Queues[q.Name]
		name := newName{queue: q.Name, twin: o.Twin, mode: cmp.Or(o.Mode, mapper.Mirror), isDefault: o.Twin == ""}
		if name.isDefault && chosen[q.Name] {
			alone, err := Inputs{Options: options, SharesVPN: w.Plan.SharedRoot != ""}.plan(amqpside.Vhost{Name: w.Plan.Name, Queues: []amqpside.Queue{q}})
			if err != nil {
				return nil, err
			}
			name.twin = alone.Queue(q.Name).Endpoint
		}
		if name.twin != "" && !used[name.twin] && o.Mode != mapper.Skip {
			names = append(names, name)
		}
	}
	return names, nil
}

// queuesWithChosenNames is the set of those whose twin has one, or had when the queue left the plan. p may be nil.
func (p *Plan) queuesWithChosenNames() map[string]bool {
	if p == nil {
		return nil
	}
	queues := map[string]bool{}
	for _, o := range p.Orphans {
		if o.Chosen && !o.Renamed {
			queues[o.Queue] = true
		}
	}
	for queue := range p.Stages {
		if p.Queue(queue).Options.Twin != "" {
			queues[queue] = true
		}
	}
	return queues
}

// twinNames is the set of its twins and orphans. p may be nil.
func (p *Plan) twinNames() map[string]bool {
	if p == nil {
		return nil
	}
	names := p.OrphanNames()
	for queue := range p.Stages {
		names[p.Queue(queue).Endpoint] = true
	}
	return names
}
