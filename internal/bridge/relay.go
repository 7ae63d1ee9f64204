package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

const (
	// settleGrace is how long a stopping bridge waits for outcomes. What is still
	// open then stays in the tap.
	settleGrace = 10 * time.Second
	// ackGrace is longer, so that what did settle is acknowledged.
	ackGrace = settleGrace + 5*time.Second
)

// relay moves deliveries from one consumer to the target. One goroutine owns
// its state; a second only waits for outcomes, in the order of sending.
//
// After a failure it lets what is in flight land, pauses, and goes through the
// window again from its start, one job at a time at first.
type relay struct {
	*worker
	// drain is set on a relay of a legacy queue, and drains on that of the tap.
	drain  *drain
	drains drains
	// running ends when the bridge is told to stop.
	running context.Context

	window []*job // the unacknowledged deliveries, in order
	next   int    // the first job of window not sent in this pass
	flying int
	limit  int // on flying

	sent, landed chan *job

	failure error // ends this pass
	broken  bool  // the publisher is of no more use
	// stale asks for the routing to be refreshed before the next send.
	stale  bool
	pause  backoff
	resume <-chan time.Time

	ackTag  uint64
	unacked int // finished jobs up to ackTag
}

func newRelay(w *worker) *relay {
	size := w.source.Prefetch
	return &relay{worker: w, limit: size, stale: true, sent: make(chan *job, size), landed: make(chan *job, size)}
}

// run relays until RabbitMQ is lost, or until stop ends and what is in flight
// is settled.
func (r *relay) run(stop context.Context) error {
	acking, stopAcking := withGrace(stop, ackGrace)
	defer stopAcking()
	ctx, abandon := withGrace(stop, settleGrace)
	go r.collect(ctx)
	defer func() {
		abandon()
		close(r.sent)
		for range r.landed { //nolint:revive // waits for collect to end
		}
	}()

	var targetChanged <-chan struct{}
	if r.running = stop; r.drain == nil {
		targetChanged, r.drains = r.routing.changed, drains{}
		defer r.drains.adjust(stop, r.worker, nil)
	}
	defer r.recovered(false)
	deliveries, stopping := r.consumer.Deliveries(), stop.Done()
	for stopping != nil || r.flying > 0 {
		if stop.Err() == nil {
			r.sendSome(ctx)
			if r.failure != nil && r.flying == 0 && r.resume == nil {
				r.hold()
			}
		}
		if err := r.acknowledge(acking); err != nil {
			return err
		}
		select {
		case d, open := <-deliveries:
			if !open {
				return r.consumer.Err()
			}
			for r.take(ctx, d); len(deliveries) > 0; {
				r.take(ctx, <-deliveries)
			}
		case j := <-r.landed:
			for r.land(ctx, j); len(r.landed) > 0; {
				r.land(ctx, <-r.landed)
			}
		case <-targetChanged:
			r.stale = true
		case <-r.resume:
			r.resume, r.failure, r.next, r.limit = nil, nil, 0, 1
		case <-stopping:
			deliveries, stopping = nil, nil
		}
	}
	return r.finish(acking)
}

func (r *relay) take(ctx context.Context, d *tap.Delivery) {
	if r.drain != nil {
		r.window = append(r.window, r.drain.jobFor(ctx, d))
		return
	}
	if !r.active.Load() { // another instance may have moved the plan on while this one stood by
		r.active.Store(true)
		r.stale = true
		if err := r.ledger.load(ctx); err != nil {
			r.log.Warn("going by the last plan known", "cause", err)
		}
		r.keeper.remark.Store(true)
	}
	r.window = append(r.window, &job{delivery: d})
}

func (r *relay) sendSome(ctx context.Context) {
	// A burst is kept short, so that acks go out and RabbitMQ refills the window meanwhile.
	const burst = 128
	for sent := 0; r.failure == nil && r.flying < r.limit && (sent < burst || len(r.landed) == 0); sent++ {
		if r.stale = r.stale || r.publisher == nil || r.drain == nil && r.routing.outdated(); r.stale {
			if r.flying > 0 {
				return
			}
			if r.failure = r.refresh(ctx); r.failure != nil {
				return
			}
		}
		if r.next == len(r.window) {
			return
		}
		j := r.window[r.next]
		if m, isMarker := asMarker(&j.delivery.Message); isMarker && r.drain == nil {
			if r.next > 0 { // the old plan's messages must land first
				return
			}
			if r.failure = r.changePlan(ctx, m); r.failure == nil {
				r.complete(j)
			}
			continue
		}
		if r.next++; !j.done {
			r.send(ctx, j)
			r.flying++
			r.sent <- j
		}
	}
}

// refresh connects to the target before it reads it, so that a restart between
// the two cannot go unseen.
func (r *relay) refresh(ctx context.Context) (err error) {
	if r.stale = r.drain == nil; r.drain != nil { // sending by name needs no knowledge of the target
		r.dropPublisher()
		r.publisher, err = amqp10.DialPublisher(ctx, r.target.AMQP)
		return err
	}
	if r.publisher == nil {
		if err := r.reachTarget(ctx); err != nil {
			return err
		}
	}
	if err := r.routing.refresh(ctx, r.routing.editions()); err != nil {
		return err
	}
	if r.stale = false; len(r.window) == 0 {
		r.recovered(true)
	}
	r.adjustDrains()
	return nil
}

func (r *relay) adjustDrains() {
	if lanes := r.routing.lanes; r.active.Load() && lanes[0].edition == lanes[1].edition {
		r.drains.adjust(r.running, r.worker, lanes[0])
	}
}

func (r *relay) changePlan(ctx context.Context, m marker) error {
	editions := r.routing.editions()
	if m.edition <= editions[m.lane].id {
		return nil // a marker may come twice
	}
	if err := r.acknowledge(ctx); err != nil { // or a crash would bring old messages to the new plan
		return err
	}
	if r.ledger.find(m.edition) == nil {
		if err := r.ledger.load(ctx); err != nil {
			return errors.Join(errors.New("cannot read the next plan"), err)
		}
	}
	if editions[m.lane] = r.ledger.find(m.edition); editions[m.lane] == nil {
		return nil // from an instance whose plans are not stored
	}
	r.stale = true
	if err := r.routing.refresh(ctx, editions); err != nil {
		return err
	}
	r.stale = false
	r.adjustDrains()
	return r.ledger.retireBefore(ctx, min(editions[0].id, editions[1].id))
}

func (r *relay) send(ctx context.Context, j *job) {
	if r.drain == nil {
		if current := r.routing.lanes[laneOf(&j.delivery.Message)]; j.routes != current {
			j.route(current)
		}
	}
	j.send(ctx, r.publisher, r.limit == 1)
}

func (r *relay) collect(ctx context.Context) {
	defer close(r.landed)
	for j := range r.sent {
		for i := range j.copies {
			j.copies[i].await(ctx)
		}
		r.landed <- j
	}
}

// land takes in the outcomes of a job's copies.
func (r *relay) land(ctx context.Context, j *job) {
	r.flying--
	reconnect, retry := j.judge()
	r.broken = r.broken || reconnect
	if retry == nil {
		retry = r.park(ctx, j)
	}
	if retry != nil {
		if r.failure == nil {
			r.failure = retry
		}
		return
	}
	r.stats.count(j)
	if r.failure == nil {
		r.limit = min(r.limit+1, r.source.Prefetch)
		r.recovered(true)
	}
	r.complete(j)
}

// recovered ends a hold, because the target is back or because the relay is ending.
func (r *relay) recovered(targetIsBack bool) {
	if r.pause.ceiling > 0 {
		r.pause.reset()
		r.stats.update(func(c *VhostCounts) { c.Held = "" })
		if targetIsBack {
			r.log.Info("the target takes messages again")
		}
	}
}

func (r *relay) complete(j *job) {
	j.done = true
	for len(r.window) > 0 && r.window[0].done {
		r.ackTag = r.window[0].delivery.Tag
		r.window[0] = nil
		r.window, r.next, r.unacked = r.window[1:], max(r.next-1, 0), r.unacked+1
	}
}

func (r *relay) park(ctx context.Context, j *job) error {
	envelope := j.envelope()
	if envelope == nil {
		return nil
	}
	if err := r.parker.park(ctx, envelope); err != nil {
		return err
	}
	j.parked = true
	r.log.Warn("parked a message", "exchange", envelope.Message.Exchange, "reason", envelope.Reason, "owed", envelope.Owed)
	return nil
}

func (r *relay) hold() {
	if r.broken {
		r.dropPublisher()
		r.broken = false
	}
	pause := r.pause.next()
	r.resume = time.After(pause)
	r.stats.update(func(c *VhostCounts) { c.Held, c.Retries = r.failure.Error(), c.Retries+1 })
	r.log.Warn("holding messages", "cause", r.failure, "held", len(r.window), "retry_in", pause.Round(time.Millisecond))
}

// acknowledge sends one ack for many jobs while the relay is busy, and sends it
// at once when nothing else is in flight.
func (r *relay) acknowledge(ctx context.Context) error {
	if r.unacked == 0 || r.flying > 0 && r.unacked < r.source.Prefetch/4 {
		return nil
	}
	r.unacked = 0
	return r.consumer.AckThrough(ctx, r.ackTag)
}

// finish also acknowledges the jobs that overtook a held one, so that a clean
// stop repeats none of them.
func (r *relay) finish(ctx context.Context) error {
	err := r.acknowledge(ctx)
	for _, j := range r.window {
		if j.done && err == nil {
			err = r.consumer.Ack(ctx, j.delivery.Tag)
		}
	}
	if err != nil {
		return err
	}
	return r.consumer.Close(ctx)
}
