// Package bridge runs each vhost: it holds the lease, keeps the tap as the journal
// says, and feeds the relay from the tap, the legacy queues and the return queue.
package bridge

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Options say what to bridge and where to.
type Options struct {
	Estate *estate.Estate
	Open   target.Opener
	// Trial uses a temporary tap, so that the run takes nothing from a real bridge.
	Trial bool
	// Apply provisions the target, at the start and whenever the plan changes.
	Apply bool
	// CuttingOver is set on a cutover's own bridge, which need not say that one is due.
	CuttingOver bool
	// Wait is how long a first start waits for a target that is down.
	Wait  time.Duration
	Log   *slog.Logger
	Stats *Stats
}

func (o *Options) queues() tap.Queues {
	if o.Trial {
		return tap.Temporary()
	}
	return o.Estate.Config.Source.Queues()
}

// Bridge is a running bridge.
type Bridge struct {
	options Options
	shared  *sharedSource
	running sync.WaitGroup
	// alive ends at Stop.
	alive context.Context
	stop  context.CancelFunc

	mu     sync.Mutex
	estate *estate.Estate // as last loaded
	vhosts map[string]*vhost
}

// Start checks both brokers, taps RabbitMQ and starts relaying. From then on
// the bridge rides out faults until Stop. ctx bounds the start alone.
func Start(ctx context.Context, o Options) (*Bridge, error) {
	if err := o.Estate.Config.Source.NeedAMQP(); err != nil {
		return nil, err
	}
	b := &Bridge{options: o, shared: newSharedSource(o.Estate.Config.Source, o.Log), estate: o.Estate, vhosts: map[string]*vhost{}}
	if err := b.start(ctx); err != nil {
		b.shared.close()
		return nil, err
	}
	return b, nil
}

func (b *Bridge) start(ctx context.Context) error {
	o := b.options
	plans, err := b.plansWithWork(ctx, o.Estate)
	if err != nil {
		return err
	}
	if len(plans) == 0 {
		const nothing = "nothing to bridge: no queue in mirror or moved mode has a binding"
		if !o.Estate.Config.Source.Follows() {
			return errors.New(nothing)
		}
		o.Log.Warn(nothing + " yet")
	}
	var vhosts []*vhost
	for _, p := range plans {
		b.vhosts[p.Name] = newVhost(o, b.shared, p)
		vhosts = append(vhosts, b.vhosts[p.Name])
	}
	if err := startAll(ctx, vhosts, o.Wait, o.Log); err != nil {
		for _, v := range vhosts {
			v.abandon(context.WithoutCancel(ctx))
		}
		return err
	}

	b.alive, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, v := range vhosts {
		b.running.Go(func() { v.run(b.alive) })
	}
	if o.Estate.Config.Source.Follows() {
		b.running.Go(b.discover)
	}
	o.Stats.started.Store(true)
	return nil
}

// add starts a vhost after the bridge has started. The caller holds mu.
func (b *Bridge) add(e *estate.Estate, p *mapper.VhostPlan) {
	v := newVhost(b.options, b.shared, p)
	v.joinsLate = true
	v.planner.configure(e, p)
	b.vhosts[p.Name] = v
	b.running.Go(func() { v.run(b.alive) })
}

// runningPlans returns the configured plans of the vhosts that it serves. The caller holds mu.
func (b *Bridge) runningPlans() (plans []*mapper.VhostPlan) {
	for _, name := range slices.Sorted(maps.Keys(b.vhosts)) {
		plans = append(plans, b.vhosts[name].planner.current().Plan)
	}
	return plans
}

// Stop settles what is in flight and disconnects.
func (b *Bridge) Stop() {
	b.stop()
	b.running.Wait()
	b.shared.close()
}
