// Package bridge carries messages from RabbitMQ to the target.
//
// A delivery is acknowledged to RabbitMQ only after the target accepted every
// copy of it, or after it was parked and confirmed. Any other outcome holds it.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
)

// Options say what to bridge and where to.
type Options struct {
	Estate *estate.Estate
	// Targets holds the targets that replace the config's, by vhost.
	Targets map[string]*config.Target
	// Trial uses a temporary tap, so that the run takes nothing from a real bridge.
	Trial bool
	// Apply provisions the target, at the start and whenever the plan changes.
	Apply bool
	// Wait is how long a first start waits for a target that is down.
	Wait  time.Duration
	Log   *slog.Logger
	Stats *Stats
}

// Bridge is a running bridge, with a worker for each vhost that has a tap.
type Bridge struct {
	options Options
	workers map[string]*worker // owned by watch once it runs
	reloads chan *estate.Estate
	running sync.WaitGroup
	stop    context.CancelFunc
}

// Start checks both brokers, taps RabbitMQ and starts relaying. From then on
// the bridge rides out faults until Stop. ctx bounds the start alone.
func Start(ctx context.Context, o Options) (*Bridge, error) {
	if err := o.check(o.Estate); err != nil {
		return nil, err
	}
	b := &Bridge{options: o, workers: map[string]*worker{}, reloads: make(chan *estate.Estate)}
	var workers []*worker
	for _, p := range o.Estate.Plan.Vhosts {
		if HasWork(p) {
			b.workers[p.Name] = newWorker(&b.options, o.Estate, p)
			workers = append(workers, b.workers[p.Name])
		}
	}
	if len(workers) == 0 {
		const nothing = "nothing to bridge: no queue in mirror or moved mode has a binding"
		if !o.follows() {
			return nil, errors.New(nothing)
		}
		o.Log.Warn(nothing + " yet")
	}
	if err := startAll(ctx, workers); err != nil {
		for _, w := range workers {
			w.abandon(context.WithoutCancel(ctx))
		}
		return nil, err
	}

	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, w := range workers {
		b.running.Go(func() { w.run(ctx) })
	}
	b.running.Go(func() { b.watch(ctx) })
	o.Stats.started.Store(true)
	return b, nil
}

// startAll checks every vhost before it taps any.
func startAll(ctx context.Context, workers []*worker) error {
	each := func(step func(*worker, context.Context) error) error {
		for _, w := range workers {
			if err := step(w, ctx); err != nil {
				return fmt.Errorf("vhost %q: %w", w.vhost, err)
			}
		}
		return nil
	}
	if err := each((*worker).prepare); err != nil {
		return err
	}
	if err := each((*worker).tap); err != nil {
		return err
	}
	// A bridge that has never reached a target is more likely misconfigured than
	// unlucky. Any other keeps its messages in the tap for as long as it takes.
	if !slices.ContainsFunc(workers, func(w *worker) bool { return w.publisher != nil || !w.created }) {
		if err := each((*worker).awaitTarget); err != nil {
			return err
		}
	}
	return each((*worker).consume)
}

// Reload replaces the plan with that of e, behind what the tap already holds.
// The brokers' addresses stay those of the start.
func (b *Bridge) Reload(ctx context.Context, e *estate.Estate) error {
	if err := b.options.check(e); err != nil {
		return err
	}
	select {
	case b.reloads <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stop settles what is in flight and disconnects.
func (b *Bridge) Stop() {
	b.stop()
	b.running.Wait()
}

// follows reports whether the live broker is the topology.
func (o *Options) follows() bool {
	source := o.Estate.Config.Source
	return source.Definitions == "" && source.Management != nil
}

func (o *Options) target(vhost string) *config.Target {
	if t := o.Targets[vhost]; t != nil {
		return t
	}
	return o.Estate.Config.Target(vhost)
}

func (o *Options) queues() tap.Queues {
	if o.Trial {
		return tap.Temporary()
	}
	return o.Estate.Config.Source.Queues()
}
