package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Options steer Read.
type Options struct {
	// Quick leaves out the twins' subscriptions, the one thing that takes a request for each twin.
	Quick bool
	// Progress is told of a reading that will take long.
	Progress io.Writer
}

func (o Options) announce(twins int) {
	const many = 100 // ten seconds, at SEMP's usual rate
	if twins > many {
		fmt.Fprintf(o.Progress, "reading the subscriptions of %d twins, a request each; --quick leaves them out\n", twins)
	}
}

// Read looks at each vhost that has queues.
func Read(ctx context.Context, e *estate.Estate, open target.Opener, o Options) (*Status, error) {
	if err := e.Config.Source.NeedAMQP(); err != nil {
		return nil, err
	}
	s := &Status{FormatVersion: 1, Vhosts: []Vhost{}}
	for _, p := range e.Plan.Vhosts {
		r := &reader{Options: o, estate: e, configured: p, open: open}
		listed, err := r.read(ctx)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		if listed {
			s.Vhosts = append(s.Vhosts, r.seen.Vhost)
		}
	}
	return s, nil
}

// look is journal.Look, with the live topology also where there is no journal.
func look(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan, open target.Opener) (*journal.Standing, error) {
	s, err := journal.Look(ctx, e, p, open)
	if err == nil && len(s.Target.Nodes) > 0 {
		err = s.CheckTarget(s.Versions)
	}
	if err != nil || s.Live != nil {
		return s, err
	}
	api := journal.OpenVhost(e.Config.Source.Management, p.Name)
	defer api.Close()
	s.Live, err = api.Live(ctx)
	return s, err
}

// reader makes the observation of one vhost.
type reader struct {
	Options
	estate     *estate.Estate
	configured *mapper.VhostPlan
	open       target.Opener

	standing *journal.Standing
	gauge    *gauge
	seen     observation
}

// read reports false for one of several vhosts that has nothing to show.
func (r *reader) read(ctx context.Context) (listed bool, err error) {
	if r.standing, err = look(ctx, r.estate, r.configured, r.open); err != nil {
		return false, err
	}
	if isEmpty(r.standing) && len(r.estate.Plan.Vhosts) > 1 {
		return false, nil
	}
	if r.gauge, err = openGauge(ctx, r.estate.Config.Source, r.configured.Name, "status"); err != nil {
		return false, err
	}
	defer r.gauge.close()
	t := r.open(r.configured.Name)
	defer t.Close()
	r.seen.Name = r.configured.Name
	if r.seen.census, err = takeCensus(ctx, t, r.standing.Plan.VPN); err != nil {
		return false, err
	}
	if err := r.readRabbitMQUntilSettled(ctx); err != nil {
		return false, err
	}
	if err := r.readTarget(ctx, t); err != nil {
		return false, err
	}
	r.seen.bypasses = findings.Bypassed(r.standing.Plan.VhostPlan)
	r.estate.Waive(r.seen.bypasses)
	r.seen.Problems, r.seen.Unseen = r.seen.problems(), r.unseen()
	return true, ctx.Err()
}

func isEmpty(s *journal.Standing) bool {
	p := s.Plan
	return len(p.Queues)+len(p.Orphans) == 0 && !needsBridge(p) && (s.Live == nil || len(s.Live.Queues) == 0)
}

func (r *reader) readRabbitMQUntilSettled(ctx context.Context) error {
	again := false
	return untilSettled(ctx, func() (settled bool, err error) {
		if again {
			if r.standing, err = look(ctx, r.estate, r.configured, r.open); err != nil {
				return false, err
			}
		}
		again = true
		if err := r.readRabbitMQ(ctx); err != nil {
			return false, err
		}
		return !r.seen.hasBridge() || !slices.ContainsFunc(r.seen.problems(), Problem.mayPass), nil
	})
}

func (r *reader) readRabbitMQ(ctx context.Context) (err error) {
	s, g, seen := r.standing, r.gauge, &r.seen
	if seen.plan, err = s.BridgesPlan(); err != nil {
		return err
	}
	if err := g.list(ctx); err != nil {
		return err
	}
	seen.notices, seen.lacked = g.notices(), nil
	seen.readJournal(s)
	if err := errors.Join(seen.readDrift(s), seen.readOwnQueues(ctx, s, g), seen.readQueues(ctx, s, g, seen.census), seen.readLimits(ctx, s, g)); err != nil {
		return err
	}
	if g.api != nil && seen.Tap != nil {
		seen.lacked, err = lackedBindings(ctx, s, seen.plan, g)
	}
	return err
}

func (r *reader) readTarget(ctx context.Context, t target.Target) error {
	seen, p := &r.seen, r.standing.Plan
	if needsBridge(seen.plan) {
		seen.dialFailure = dial(ctx, t)
	}
	if seen.hasBridge() {
		if err := seen.census.awaitFeeds(ctx, p); err != nil {
			return err
		}
	}
	if p.Return != nil {
		seen.Return = seen.census.endpoint(p.Return.Endpoint)
	}
	if p.Replies {
		seen.ReplyQueue = seen.census.endpoint(p.ReplyQueue().Endpoint)
	}
	seen.CatchAlls = []Endpoint{}
	for _, name := range target.CatchAlls(p.VhostPlan) {
		seen.CatchAlls = append(seen.CatchAlls, *seen.census.endpoint(name))
	}
	if seen.census.admin == nil {
		return nil
	}
	if err := seen.compareTarget(ctx, r.standing, seen.census.admin, r.Options); err != nil {
		return err
	}
	return seen.readOrphans(ctx, seen.plan, seen.census)
}

func (r *reader) unseen() []string {
	unseen := []string{}
	if r.gauge.api == nil {
		unseen = append(unseen, "the stages, drift, blind intervals, the tap's bindings, and whether the bridge is held up: the source has no management URL")
	} else if !r.gauge.sight.Statistics {
		unseen = append(unseen, "the consumers on RabbitMQ: its statistics are disabled")
	}
	switch c := r.seen.census; {
	case c.down != nil:
		unseen = append(unseen, "the twins: SEMP does not answer")
	case c.admin == nil:
		unseen = append(unseen, "the twins: no SEMP is configured")
	case r.Quick:
		unseen = append(unseen, "the twins' subscriptions: --quick leaves them out")
	}
	return unseen
}
