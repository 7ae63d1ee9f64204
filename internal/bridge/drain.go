package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
)

// drainCheck is how often a drain looks at its legacy queue.
const drainCheck = 500 * time.Millisecond

// drains runs a drain for each queue that needs one. It belongs to the relay
// that is active on the tap, so a standby takes nothing.
type drains map[string]*drain

// drain moves what a legacy queue gets to its twin, with a relay and
// connections of its own.
type drain struct {
	*worker
	routes  *routes
	queue   []int // the one index in the plan's queues
	name    string
	signals sender
	// signalled is when a default-exchange message was last reported.
	signalled time.Time

	stop context.CancelFunc
	done chan struct{}
}

// adjust returns only when the drains that are no longer wanted have settled.
func (all drains) adjust(ctx context.Context, w *worker, r *routes) {
	wanted := map[string]int{}
	for i := 0; r != nil && i < len(r.lost); i++ {
		// Into a twin that is missing, the whole backlog would be parked.
		if name := r.Plan().Queues[i].Name; r.edition.stages[name].drains() && !r.lost[i] {
			wanted[name] = i
		}
	}
	for name, d := range all {
		if _, keep := wanted[name]; !keep || d.routes.edition != r.edition {
			d.stop()
			<-d.done
			delete(all, name)
		}
	}
	for name, i := range wanted {
		if all[name] == nil {
			all[name] = startDrain(ctx, w, r, i)
		}
	}
}

func startDrain(ctx context.Context, w *worker, r *routes, queue int) *drain {
	d := &drain{routes: r, queue: []int{queue}, name: r.Plan().Queues[queue].Name, signals: sender{options: w.source.Tap(w.vhost, "signals")}, done: make(chan struct{})}
	d.worker = &worker{
		Options: w.Options, vhost: w.vhost, log: w.log.With("queue", d.name), stats: w.stats, source: w.source, target: w.target,
		parker: parker{sender: sender{options: w.parker.options}, queues: w.queues},
	}
	ctx, d.stop = context.WithCancel(ctx)
	go d.run(ctx, w.conn)
	return d
}

func (d *drain) run(ctx context.Context, shared *tap.Conn) {
	defer close(d.done)
	var failure complaint
	for {
		// An idle queue, or one that is gone, gets no connections.
		depth, err := shared.Inspect(context.WithoutCancel(ctx), d.name)
		if err == nil && depth.Consumers > 0 {
			err = errOtherConsumers
		} else if err == nil && depth.Ready > 0 {
			err = d.serve(ctx, depth)
		}
		if !errors.Is(err, tap.ErrNotFound) {
			failure.note(ctx, d.log, "not draining", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(drainCheck):
		}
	}
}

var errOtherConsumers = errors.New("the legacy queue has other consumers: stop them first")

func (d *drain) serve(ctx context.Context, depth tap.Depth) (err error) {
	if d.conn, err = tap.Dial(ctx, d.source.Tap(d.vhost, "drain")); err != nil {
		return err
	}
	defer func() {
		d.dropPublisher()
		d.parker.close()
		d.signals.close()
		d.conn.Close()
	}()
	if d.consumer, err = d.conn.Consume(ctx, d.name, d.source.Prefetch); err != nil {
		return err
	}
	d.log.Info("draining", "backlog", depth.Ready)

	ctx, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		stop(d.watch(ctx, depth.Ready))
	}()
	r := newRelay(d.worker)
	r.drain = d
	err = r.run(ctx)
	stop(err)
	<-watched
	return context.Cause(ctx)
}

// watch reports progress, and returns when another consumer turns up.
func (d *drain) watch(ctx context.Context, reported int) error {
	const checksPerReport = 10
	for checks := 1; ; checks++ {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(drainCheck):
		}
		switch depth, err := d.conn.Inspect(context.WithoutCancel(ctx), d.name); {
		case err != nil:
			return err
		case depth.Consumers > 1:
			return errOtherConsumers
		case depth.Ready != reported && (depth.Ready == 0 || checks%checksPerReport == 0):
			reported = depth.Ready
			d.log.Info("draining", "backlog", reported)
		}
	}
}

func (d *drain) jobFor(ctx context.Context, delivery *tap.Delivery) *job {
	m := &delivery.Message
	_, deadLetter := m.LastDeath()
	if !mapper.RestoreOrigin(m) && m.Exchange == "" && !deadLetter && time.Since(d.signalled) > signalInterval {
		d.signalled = time.Now()
		_ = d.signals.send(ctx, cutoverSignal(sawDefaultExchange, d.name)) // mostly no cutover is listening
	}
	return &job{delivery: delivery, routes: d.routes, message: d.routes.Plan().Convert(m), copies: []messageCopy{d.routes.directCopy(d.queue)}}
}

// checkDrainable refuses a start while a queue to drain has consumers, unless
// they may be those of another bridge.
func (w *worker) checkDrainable(ctx context.Context, e *edition) error {
	if other, _ := w.conn.Inspect(ctx, w.queues.Tap); other.Consumers > 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.stages)) {
		if depth, _ := w.conn.Inspect(ctx, name); e.stages[name] == draining && depth.Consumers > 0 {
			return fmt.Errorf("cannot drain queue %q: %w", name, errOtherConsumers)
		}
	}
	return nil
}
