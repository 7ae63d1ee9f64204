package status

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/journal"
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
