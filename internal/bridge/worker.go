package bridge

import (
	"context"
	"errors"
	"log/slog"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/access"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// worker bridges one vhost, through any number of connections.
type worker struct {
	*Options
	vhost  string
	log    *slog.Logger
	stats  *vhostStats
	source config.Source
	target *config.Target
	queues tap.Queues

	plan    *mapper.VhostPlan
	decider *mapper.Decider
	// tapped is set once the tap has been bound, after which a missing tap is a gap.
	tapped bool
	// created is set if this process made the tap.
	created bool

	conn      *tap.Conn
	consumer  *tap.Consumer
	publisher topicside.Publisher
	parker    parker
}

func newWorker(o *Options, p *mapper.VhostPlan) *worker {
	w := &worker{
		Options: o, vhost: p.Name, log: o.Log.With("vhost", p.Name), stats: o.Stats.vhost(p),
		source: o.Estate.Config.Source, target: o.Targets[p.Name], queues: o.queues(), plan: p,
	}
	w.parker = parker{options: w.source.Tap(w.vhost, "parking"), queues: w.queues}
	return w
}

// prepare does all that can fail before RabbitMQ is changed.
func (w *worker) prepare(ctx context.Context) (err error) {
	if w.conn, err = tap.Dial(ctx, w.source.Tap(w.vhost, "tap")); err != nil {
		return err
	}
	if err := w.checkPolicies(ctx); err != nil {
		return err
	}
	endpoints, err := w.deployedEndpoints(ctx)
	if err != nil {
		return err
	}
	if w.decider, err = mapper.NewDecider(w.plan, endpoints); err != nil {
		return err
	}
	w.publisher, err = amqp10.DialPublisher(ctx, w.target.AMQP)
	return err
}

// checkPolicies prefers the live policies, since those are what would apply.
func (w *worker) checkPolicies(ctx context.Context) error {
	if w.source.Management == nil || w.source.Definitions == "" {
		return w.queues.CheckPolicies(w.plan.Source)
	}
	live, err := w.readLive(ctx)
	if err != nil {
		return err
	}
	return w.queues.CheckPolicies(live)
}

// deployedEndpoints reads the twins over SEMP, or takes the plan's word without it.
func (w *worker) deployedEndpoints(ctx context.Context) ([]topicside.Endpoint, error) {
	if w.target.SEMP == nil && !w.Apply {
		w.log.Warn("no SEMP is configured, so the target is taken to match the plan; Solace drops what nothing subscribes to")
		return w.plan.Endpoints(), nil
	}
	target, err := provision.Open(w.target, w.vhost)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	if err := target.CheckPort(ctx, w.plan.VPN); err != nil {
		return nil, err
	}
	var users []access.User
	if w.Apply && !w.Trial {
		users, _ = w.Estate.Users(w.plan)
	}
	state, err := target.Compare(ctx, w.plan, users)
	if err != nil {
		return nil, err
	}
	if changes := state.Needed(); w.Apply && len(changes) > 0 {
		w.log.Info("provisioning the target", "vpn", w.plan.VPN, "changes", len(changes))
		for _, change := range changes {
			if err := target.Apply(ctx, change); err != nil {
				return nil, err
			}
		}
		if state, err = target.Compare(ctx, w.plan, nil); err != nil {
			return nil, err
		}
	}
	return state.Endpoints, state.CheckComplete()
}

// connect taps RabbitMQ and starts to consume.
func (w *worker) connect(ctx context.Context) (err error) {
	if w.conn == nil {
		if w.conn, err = tap.Dial(ctx, w.source.Tap(w.vhost, "tap")); err != nil {
			return err
		}
	}
	_, err = w.conn.Inspect(ctx, w.queues.Tap)
	if w.created = errors.Is(err, tap.ErrNotFound); w.created && w.tapped {
		w.log.Error("THE TAP WAS DELETED: its backlog, and what was published since, will not reach the target", "queue", w.queues.Tap)
		w.tapped = false
	} else if err != nil && !w.created {
		return err
	}
	if err := w.conn.Declare(ctx, w.queues); err != nil {
		return err
	}
	if !w.tapped {
		if err := w.bindTap(ctx); err != nil {
			return err
		}
		w.tapped = true
	}
	if w.consumer, err = w.conn.Consume(ctx, w.queues.Tap, w.source.Prefetch); err != nil {
		return err
	}
	if w.Trial {
		w.log.Info("this is a trial into the embedded sandbox", "amqp", "amqp://"+w.target.AMQP.Nodes[0].Address, "semp", w.target.SEMP.URL)
	}
	w.log.Info("bridging", "vpn", w.plan.VPN, "tap", w.queues.Tap, "bindings", len(w.plan.Tap))
	return nil
}

// abandon undoes a start that failed. A tap that nobody knows of would fill the disk.
func (w *worker) abandon(ctx context.Context) {
	if w.created && w.conn != nil {
		if err := w.conn.Delete(ctx, w.queues.Tap); err != nil {
			w.log.Warn("the tap is left behind: remove it with untap", "cause", err)
		} else if parked, err := w.conn.Inspect(ctx, w.queues.Parked); err == nil && parked.Ready == 0 {
			_ = w.conn.Delete(ctx, w.queues.Parked) // empty and unbound, it does no harm
		}
	}
	w.disconnect()
}

func (w *worker) disconnect() {
	w.dropPublisher()
	w.parker.close()
	if w.conn != nil {
		w.conn.Close()
		w.conn = nil
	}
}

func (w *worker) dropPublisher() {
	if w.publisher != nil {
		w.publisher.Close()
		w.publisher = nil
	}
}

// run relays until ctx ends, and reconnects whenever RabbitMQ is lost.
func (w *worker) run(ctx context.Context) {
	var pause backoff
	for {
		err := newRelay(w).run(ctx)
		for pause.reset(); err != nil; err = w.connect(ctx) {
			if w.disconnect(); ctx.Err() != nil {
				return
			}
			w.log.Warn("reconnecting to RabbitMQ", "cause", err)
			if !pause.wait(ctx) {
				return
			}
		}
		if ctx.Err() != nil {
			w.disconnect()
			return
		}
	}
}
