package bridge

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// worker bridges one vhost, through any number of connections.
type worker struct {
	*Options
	vhost    string
	log      *slog.Logger
	stats    *vhostStats
	source   config.Source
	api      *management.Client // nil if none is configured
	target   *config.Target
	queues   tap.Queues
	policies complaint // the watcher's

	// latest is the newest plan, and offered signals that it has changed.
	latest  atomic.Pointer[proposal]
	offered chan struct{}
	ledger  *ledger
	keeper  keeper
	routing *routing

	prepared bool
	// active is set once the tap has delivered, which it does to no standby.
	active atomic.Bool
	// created is set if this connection made the tap.
	created bool

	conn      *tap.Conn
	consumer  *tap.Consumer
	publisher topicside.Publisher
	parker    parker
}

// proposal is a vhost's plan with the estate it is part of.
type proposal struct {
	estate *estate.Estate
	plan   *mapper.VhostPlan
	// changes are a cutover's.
	changes stages
}

func newWorker(o *Options, e *estate.Estate, p *mapper.VhostPlan) *worker {
	w := &worker{
		Options: o, vhost: p.Name, log: o.Log.With("vhost", p.Name), stats: o.Stats.vhost(p),
		source: o.Estate.Config.Source, target: o.target(p.Name), queues: o.queues(), offered: make(chan struct{}, 1),
	}
	if w.source.Management != nil {
		w.api = management.New(*w.source.Management)
	}
	w.latest.Store(&proposal{estate: e, plan: p})
	w.parker = parker{sender: sender{options: w.source.Tap(w.vhost, "parking")}, queues: w.queues}
	w.keeper = keeper{worker: w, markers: sender{options: w.source.Tap(w.vhost, "markers")}}
	w.ledger, w.routing = &ledger{worker: w}, newRouting(w)
	return w
}

func (w *worker) offer(e *estate.Estate, p *mapper.VhostPlan) {
	w.latest.Store(&proposal{estate: e, plan: p})
	signal(w.offered)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *worker) dial(ctx context.Context) (err error) {
	if w.conn == nil {
		w.conn, err = tap.Dial(ctx, w.source.Tap(w.vhost, "tap"))
	}
	return err
}

// prepare does the checks that come before RabbitMQ is changed. A target that is
// down fails none of them.
func (w *worker) prepare(ctx context.Context) error {
	if err := w.dial(ctx); err != nil {
		return err
	}
	source := w.latest.Load().plan.Source
	if w.api != nil && !w.follows() { // the live policies are the ones that would apply
		live, err := w.api.Topology(ctx, []string{w.vhost})
		if err != nil {
			return err
		}
		source = &live.Vhosts[0]
	}
	if err := w.queues.CheckPolicies(source); err != nil {
		return err
	}
	if err := w.ledger.load(ctx); err != nil {
		return err
	}
	now, err := w.ledger.staged(w.latest.Load())
	if err == nil {
		err = w.checkDrainable(ctx, now)
	}
	if err != nil {
		return err
	}
	if err := w.reachTarget(ctx); err != nil && !isDown(err) {
		return err
	}
	w.prepared = true
	return nil
}

func isDown(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, amqp10.ErrNoAnswer)
}

func (w *worker) reachTarget(ctx context.Context) (err error) {
	if err = w.routing.admit(ctx); err == nil {
		w.publisher, err = amqp10.DialPublisher(ctx, w.target.AMQP)
	}
	return err
}

func (w *worker) awaitTarget(ctx context.Context) error {
	deadline := time.Now().Add(w.Wait)
	for pause, first := new(backoff), true; ; first = false {
		err := w.reachTarget(ctx)
		if err == nil || !isDown(err) || time.Now().After(deadline) {
			return err
		}
		if first {
			w.log.Warn("waiting for the target", "up_to", w.Wait, "cause", err)
		}
		if !pause.wait(ctx) {
			return ctx.Err()
		}
	}
}

// tap makes sure that the tap exists and has its bindings.
func (w *worker) tap(ctx context.Context) error {
	_, err := w.conn.Inspect(ctx, w.queues.Tap)
	if w.created = errors.Is(err, tap.ErrNotFound); err != nil && !w.created {
		return err
	}
	// Declaring it on every reconnection could hide a deletion that is under way.
	if w.created || w.keeper.applied == nil {
		if err := w.conn.Declare(ctx, w.queues); err != nil {
			return err
		}
	}
	if w.created {
		if err := w.keeper.startOver(ctx); err != nil {
			return err
		}
	}
	if w.keeper.applied == nil {
		return w.keeper.sync(ctx)
	}
	return nil // the keeper goes on by itself, whether or not the management API is back
}

func (w *worker) consume(ctx context.Context) (err error) {
	if w.consumer, err = w.conn.Consume(ctx, w.queues.Tap, w.source.Prefetch); err != nil {
		return err
	}
	if w.Trial && w.target.SEMP != nil {
		w.log.Info("this is a trial, through a temporary tap", "amqp", "amqp://"+w.target.AMQP.Nodes[0].Address, "semp", w.target.SEMP.URL)
	}
	plan := w.ledger.newest().plan
	w.stats.update(func(c *VhostCounts) { c.Connected = true })
	w.log.Info("bridging", "vpn", plan.VPN, "tap", w.queues.Tap, "bindings", len(plan.Tap))
	return nil
}

func (w *worker) reconnect(ctx context.Context) error {
	err := w.dial(ctx)
	if err == nil && !w.prepared {
		err = w.prepare(ctx)
	}
	if err == nil {
		err = w.tap(ctx)
	}
	if err != nil {
		return err
	}
	return w.consume(ctx)
}

// abandon undoes a start that failed. A tap that nobody knows of would fill the disk.
func (w *worker) abandon(ctx context.Context) {
	if w.created && w.conn != nil {
		if err := errors.Join(w.conn.Delete(ctx, w.queues.Tap), w.ledger.clearUnlessStaged(ctx)); err != nil {
			w.log.Warn("the tap is left behind: remove it with untap", "cause", err)
		} else if parked, err := w.conn.Inspect(ctx, w.queues.Parked); err == nil && parked.Ready == 0 {
			_ = w.conn.Delete(ctx, w.queues.Parked) // empty and unbound, it does no harm
		}
	}
	w.disconnect()
}

func (w *worker) disconnect() {
	w.stats.update(func(c *VhostCounts) { c.Connected = false })
	w.dropPublisher()
	w.parker.close()
	w.keeper.markers.close()
	w.routing.close()
	if w.api != nil {
		w.api.Close()
	}
	if w.conn != nil {
		w.conn.Close()
		w.conn, w.consumer = nil, nil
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
		var err error
		if w.consumer == nil {
			err = w.reconnect(ctx)
		}
		if started := time.Now(); err == nil {
			if err = w.serve(ctx); time.Since(started) > longestPause {
				pause.reset()
			}
		}
		if w.disconnect(); ctx.Err() != nil {
			return
		}
		w.stats.update(func(c *VhostCounts) { c.Reconnects++ })
		if w.log.Warn("reconnecting to RabbitMQ", "cause", err); !pause.wait(ctx) {
			return
		}
	}
}

// serve runs everything that lives as long as one connection to RabbitMQ.
func (w *worker) serve(ctx context.Context) error {
	session, end := context.WithCancel(ctx)
	w.active.Store(false)
	var helpers sync.WaitGroup
	helpers.Go(func() { w.keeper.run(session) })
	helpers.Go(func() { w.routing.patrol(session) })
	helpers.Go(func() { w.newReturner().run(session) })
	err := newRelay(w).run(ctx)
	end()
	w.conn.Close() // ends whatever the keeper is waiting for
	helpers.Wait()
	return err
}
