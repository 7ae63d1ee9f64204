package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// census is what the endpoints of a Message VPN hold.
type census struct {
	// admin and loads are nil if there is no way to look, or if it is down.
	admin target.Admin
	loads map[string]target.Load
	vpn   target.Intake
	down  error
}

// takeCensus fails for a target that refuses, but not for one that does not answer.
func takeCensus(ctx context.Context, t target.Target, vpn string) (*census, error) {
	admin, noAdmin := t.Admin()
	if noAdmin != nil {
		return new(census), nil //nolint:nilerr // a target need not be managed
	}
	c := &census{admin: admin}
	var err error
	if c.loads, err = admin.Loads(ctx, vpn); err == nil {
		c.vpn, err = admin.Intake(ctx, vpn, "")
	}
	if target.IsDown(err) && ctx.Err() == nil {
		return &census{down: err}, nil
	}
	return c, err
}

func (c *census) endpoint(name string) *Endpoint {
	e := &Endpoint{Name: name}
	if c.admin == nil {
		return e
	}
	load, exists := c.loads[name]
	e.Exists = &exists
	if exists {
		e.Messages, e.Consumers = new(int(load.Depth)), load.Consumers
	}
	return e
}

// awaitFeed gives a bridge that has just been started or reloaded the time to attach to one of its own queues.
func (c *census) awaitFeed(ctx context.Context, vpn, queue string) error {
	load, exists := c.loads[queue]
	if !exists || c.endpoint(queue).hasConsumers() {
		return nil
	}
	err := untilSettled(ctx, func() (settled bool, err error) {
		consumers, err := c.admin.Consumers(ctx, vpn, queue)
		load.Consumers = &consumers
		return consumers > 0, err
	})
	c.loads[queue] = load
	return err
}

// awaitFeeds is awaitFeed for all that the plan has.
func (c *census) awaitFeeds(ctx context.Context, p *journal.Plan) error {
	for _, q := range p.OwnQueues() {
		if err := c.awaitFeed(ctx, p.VPN, q.Endpoint); err != nil {
			return err
		}
	}
	return nil
}

// settling is how long a healthy bridge may take to act on what is new.
const settling = 3 * time.Second

// untilSettled looks again for a while. The last look stands, settled or not.
func untilSettled(ctx context.Context, look func() (settled bool, err error)) error {
	unsettled := errors.New("unsettled")
	err := retry.For(ctx, settling, func(err error) bool { return errors.Is(err, unsettled) }, func() error {
		settled, err := look()
		if err == nil && !settled {
			return unsettled
		}
		return err
	})
	if errors.Is(err, unsettled) {
		return nil
	}
	return err
}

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
