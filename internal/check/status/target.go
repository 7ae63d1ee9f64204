package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// dial tells whether the target lets a publisher in. It sends nothing.
func dial(ctx context.Context, t target.Target) error {
	const patience = 10 * time.Second
	if len(t.Address().Nodes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	publisher, err := t.Publisher(ctx)
	if err == nil {
		publisher.Close()
	}
	return err
}

func (v *Vhost) compareTarget(ctx context.Context, s *journal.Standing, admin target.Admin, o Options) error {
	var state *target.State
	var err error
	if o.Quick {
		state, err = admin.CompareSome(ctx, s.Plan.VhostPlan, target.Part{List: true})
	} else {
		o.announce(len(s.Plan.Stages))
		state, err = admin.Compare(ctx, s.Plan.VhostPlan, nil)
	}
	if err != nil {
		return err
	}
	v.Target = &Target{VPN: s.Plan.VPN, SubscriptionsRead: !o.Quick, Differences: []string{}, Unread: []Backlog{}}
	changes := slices.DeleteFunc(slices.Clone(state.Changes), func(c target.Change) bool { return !s.Allows(c) })
	changes, v.Target.stranded = s.Plan.SpareMovedTwins(changes)
	for _, change := range changes {
		v.Target.Differences = append(v.Target.Differences, fmt.Sprintf("%s %s", change.Action, change))
	}
	v.Target.Matches = len(v.Target.Differences)+len(v.Target.stranded) == 0
	for _, q := range v.Queues {
		if q.Twin != nil && q.Twin.holdsMessages() && q.Twin.lacksConsumers() {
			v.Target.Unread = append(v.Target.Unread, Backlog{Queue: q.Name, Mode: q.Stage.Mode(), Messages: *q.Twin.Messages})
		}
	}
	return nil
}

// readOrphans lists those that the target still has.
func (v *Vhost) readOrphans(ctx context.Context, p *journal.Plan, c *census) error {
	v.Orphans = []Orphan{}
	for _, o := range p.Orphans {
		load, exists := c.loads[o.Twin]
		if !exists {
			continue
		}
		if load.Consumers == nil {
			consumers, err := c.admin.Consumers(ctx, p.VPN, o.Twin)
			if err != nil {
				return err
			}
			load.Consumers = &consumers
		}
		v.Orphans = append(v.Orphans, Orphan{Queue: o.Queue, Twin: o.Twin, Messages: int(load.Depth), Consumers: *load.Consumers})
	}
	return nil
}
