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

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// Options say what to bridge and where to.
type Options struct {
	Estate *estate.Estate
	// Targets holds each vhost's target.
	Targets map[string]*config.Target
	// Trial uses a temporary tap, so that the run takes nothing from a real bridge.
	Trial bool
	// Apply provisions the target first.
	Apply bool
	Log   *slog.Logger
	Stats *Stats
}

// Bridge is a running bridge, with a worker for each vhost.
type Bridge struct {
	options Options
	workers []*worker
	running sync.WaitGroup
	stop    context.CancelFunc
}

// Start checks both brokers, taps RabbitMQ and starts relaying. From then on
// the bridge rides out faults until Stop. ctx bounds the start alone.
func Start(ctx context.Context, o Options) (*Bridge, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	b := &Bridge{options: o}
	for _, p := range o.Estate.Plan.Vhosts {
		if len(p.Tap) > 0 {
			b.workers = append(b.workers, newWorker(&b.options, p))
		}
	}
	if len(b.workers) == 0 {
		return nil, errors.New("nothing to bridge: no queue in mirror or moved mode has a binding")
	}
	// Every vhost is checked before any is tapped: a tap left behind by a failed
	// start would fill RabbitMQ's disk.
	for _, step := range []func(*worker, context.Context) error{(*worker).prepare, (*worker).connect} {
		for _, w := range b.workers {
			if err := step(w, ctx); err != nil {
				for _, w := range b.workers {
					w.abandon(context.WithoutCancel(ctx))
				}
				return nil, fmt.Errorf("vhost %q: %w", w.vhost, err)
			}
		}
	}

	ctx, b.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, w := range b.workers {
		b.running.Go(func() { w.run(ctx) })
	}
	return b, nil
}

// Stop settles what is in flight and disconnects.
func (b *Bridge) Stop() {
	b.stop()
	b.running.Wait()
}

func (o *Options) check() error {
	if len(o.Estate.Config.Source.Nodes) == 0 {
		return errors.New(`no RabbitMQ to bridge: give a config with -c FILE whose source has "urls"`)
	}
	vhostAt := map[string]*mapper.VhostPlan{}
	for _, p := range o.Estate.Plan.Vhosts {
		if err := o.checkModes(p); err != nil {
			return err
		}
		if len(p.Tap) == 0 {
			continue
		}
		target := o.Targets[p.Name]
		if target == nil || len(target.AMQP.Nodes) == 0 {
			return fmt.Errorf(`vhost %q has no target with "urls": give it one, or leave it out of the source's "vhosts"`, p.Name)
		}
		node := target.AMQP.Nodes[0]
		place := node.Address + "/" + node.Vhost
		if other := vhostAt[place]; other != nil && other.VPN != p.VPN {
			return fmt.Errorf("vhosts %q and %q go to different Message VPNs, but both to %s, and the port picks the VPN: "+
				`give each vhost a target block, or list the ones to bridge in the source's "vhosts"`, other.Name, p.Name, node.Address)
		}
		vhostAt[place] = p
	}
	return nil
}

func (o *Options) checkModes(p *mapper.VhostPlan) error {
	for _, q := range p.Queues {
		switch {
		case o.Trial && slices.Contains([]mapper.Mode{mapper.Drain, mapper.Moved}, q.Mode):
			return fmt.Errorf("queue %q is in %s mode, and the embedded sandbox forgets its messages: add a target block", q.Name, q.Mode)
		case q.Mode == mapper.Drain:
			return fmt.Errorf("queue %q is in drain mode, which can be planned but not run in this version", q.Name)
		case q.Mode == mapper.Moved && o.Estate.Config.Source.Definitions == "":
			return fmt.Errorf(`queue %q is in moved mode, whose bindings outlive it on RabbitMQ: set the source's "definitions"`, q.Name)
		}
	}
	return nil
}

func (o *Options) queues() tap.Queues {
	if o.Trial {
		return tap.Temporary()
	}
	return tap.Durable()
}
