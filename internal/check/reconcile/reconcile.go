// Package reconcile tells whether each twin got what its queue got, by the brokers' own
// counters or message by message. It takes no messages, and does not ask the bridge.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Options steer a reconciliation.
type Options struct {
	Estate *estate.Estate
	Open   target.Opener
	For    time.Duration
	Trace  bool
	// Force traces although that may hide a refusal from the bridge.
	Force bool
	// Queues names those to reconcile. If it is empty, all that have twins are.
	Queues []string
	// Version is that of topicbridge, for the receipt.
	Version string
	Log     *slog.Logger
}

var (
	countersAssume = []string{
		"Counters are compared, so a missed message and a duplicate in the same window cancel out.",
		"A message that does not wait in a queue reaches its twin within 1 s.",
	}
	traceAssumes = []string{
		"Messages are told apart by exchange, routing key, message id, correlation id and body.",
		"Tracing is on for every node.",
		"A copy of each twin's subscriptions is watched. The twin's own count confirms that, but for a few seconds of flowing traffic.",
	}
)

// Run observes every vhost for the same time. If ctx ends once their windows
// are open, it closes them early and still gives a receipt.
func Run(ctx context.Context, o Options) (*Receipt, error) {
	source := o.Estate.Config.Source
	if err := source.NeedManagement(); err != nil {
		return nil, err
	}
	api := management.New(*source.Management)
	defer api.Close()
	sites, err := o.findSites(ctx, api)
	if err != nil {
		return nil, err
	}
	receipt := &Receipt{FormatVersion: 1, Method: "counters", Version: o.Version, Assumptions: countersAssume, Vhosts: make([]Vhost, len(sites))}
	if o.Trace {
		receipt.Method, receipt.Assumptions = "trace", traceAssumes
		if err := checkTraceable(ctx, o, sites); err != nil {
			return nil, err
		}
	}
	running, observing := errgroup.WithContext(context.WithoutCancel(ctx))
	for i, s := range sites {
		running.Go(func() (err error) {
			defer s.close()
			work, cancel := context.WithCancel(observing)
			defer cancel()
			s.interrupted, s.spare = ctx.Done(), context.AfterFunc(ctx, cancel)
			if receipt.Vhosts[i], err = o.reconcile(work, s); err != nil {
				return fmt.Errorf("vhost %q: %w", s.Plan.Name, err)
			}
			return nil
		})
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	receipt.Passed = !receipt.hasFault() && receipt.hasMatch()
	return receipt, nil
}

func (o Options) findSites(ctx context.Context, api *management.Client) (sites []*site, err error) {
	counting, err := api.Counting(ctx)
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for _, p := range o.Estate.Plan.Vhosts {
		standing, err := journal.Look(ctx, o.Estate, p, o.Open)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		s := &site{Standing: standing, subjects: subjectsOf(standing, o.Queues), api: api, counting: counting, log: o.Log.With("vhost", p.Name)}
		for _, it := range s.subjects {
			found[it.Name] = true
		}
		if len(s.subjects) > 0 {
			sites = append(sites, s)
		}
	}
	for _, name := range o.Queues {
		if !found[name] {
			return nil, fmt.Errorf("the plan has no twin for a queue %q: give its name on RabbitMQ, as `topicbridge plan` lists it", name)
		}
	}
	if len(sites) == 0 {
		return nil, errors.New("no queue has a twin, so there is nothing to reconcile")
	}
	return sites, nil
}

func (o Options) reconcile(ctx context.Context, s *site) (Vhost, error) {
	if err := s.connect(ctx, o.Open); err != nil {
		return Vhost{}, err
	}
	v := Vhost{
		Name: s.Plan.Name, Problems: []string{}, Target: Target{VPN: s.Plan.VPN, API: s.target.Address().Admin},
		RabbitMQ: RabbitMQ{Cluster: s.counting.Cluster, Version: s.counting.Version, API: s.Config.Source.Management.URL},
	}
	if o.Trace && !o.Force {
		if err := target.CheckHidesNoRefusal(ctx, s.target, s.Plan.VPN); err != nil {
			return v, err
		}
	}
	observe := s.count
	if o.Trace {
		observe = s.trace
	}
	seen, err := observe(ctx, o.For)
	if ctx.Err() != nil {
		return v, ctx.Err()
	}
	if _, blind := errors.AsType[blindError](err); blind {
		for _, it := range s.subjects {
			v.Queues = append(v.Queues, it.row().with(CannotTell, err.Error()))
		}
		return v, nil
	}
	if err != nil {
		return v, err
	}
	v.From, v.To = seen.from.UTC().Truncate(time.Millisecond), seen.to.UTC().Truncate(time.Millisecond)
	v.Tap, v.Parked, v.Problems = seen.stocks.backlog(tapQueue), seen.stocks.backlog(parkedQueue), seen.stocks.problems(s.subjects)
	v.Queues, err = o.review(ctx, s, seen)
	return v, err
}
