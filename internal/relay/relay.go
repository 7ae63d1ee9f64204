package relay

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// settleGrace is how long a stopping relay waits for outcomes. What is still
	// open then stays with the source.
	settleGrace = 10 * time.Second
	// ackGrace is longer, so that what did settle is acknowledged.
	ackGrace = settleGrace + 5*time.Second
	// burst is kept short, so that acks go out and the source refills the window meanwhile.
	burst = 128
)

// state is what a relay is doing.
type state int

const (
	// flowing sends whatever the window holds.
	flowing state = iota
	// clearing lets what is in flight land, before preparing.
	clearing
	// preparing waits for the dial and the gate.
	preparing
	// failing lets what is in flight land, before holding.
	failing
	// holding pauses. Then it goes through the window again, one job at a time at first.
	holding
	// stopping lets what is in flight land, and sends nothing more.
	stopping
)

// relay's fields belong to the goroutine of Run. Others wait for outcomes, in
// the order of sending, and park, dial and prepare.
type relay[D, P any] struct {
	Feed[D, P]
	state  state
	window window[D, P]
	sink   Sink[P] // nil while there is no connection
	// flying counts the jobs between sent and landed, and limit bounds it.
	flying, limit int
	// routing counts the calls of Prepare.
	routing int
	// stale is set from the gate's signal until it prepares, since a failure may come in between.
	stale bool

	// cause is the failure that the relay has not yet recovered from, or nil.
	cause  error
	redial bool
	pauses backoff.BackOff
	resume <-chan time.Time

	sent, landed chan *Job[D, P]
	// prepared is nil unless a preparation is under way.
	prepared chan preparation[D, P]
}

// preparation is the result of dialling and of the gate's work.
type preparation[D, P any] struct {
	sink    Sink[P]
	markers []*Job[D, P]
	err     error
}

// Run relays until the source ends, or until stop ends and what is in flight is
// settled. It returns only the source's errors: it outlasts the sink's.
func Run[D, P any](stop context.Context, feed Feed[D, P]) error {
	r := &relay[D, P]{
		Feed: feed, state: clearing, limit: feed.Window, pauses: retry.Backoff(),
		sent: make(chan *Job[D, P], feed.Window), landed: make(chan *Job[D, P], feed.Window),
	}
	acking, stopAcking := retry.WithGrace(stop, ackGrace)
	defer stopAcking()
	sending, abandon := retry.WithGrace(stop, settleGrace)
	preparing, stopPreparing := context.WithCancel(stop)
	go r.collect(sending)
	defer func() {
		stopPreparing()
		abandon()
		r.close()
	}()

	var stale <-chan struct{}
	deliveries, stopped := r.Source.Deliveries(), stop.Done()
	if r.Gate != nil {
		stale = r.Gate.Stale()
	}
	for {
		if r.state == flowing {
			r.sendSome(sending)
		}
		if err := r.acknowledge(acking); err != nil {
			return err
		}
		if r.flying == 0 {
			exhausted := deliveries == nil && len(r.window.open) == 0
			if exhausted || r.state == stopping {
				return r.acknowledgeOvertakers(acking)
			}
			r.leaveLanding(preparing)
		}

		select {
		case d, open := <-when(r.state != stopping && r.hasRoom(), deliveries):
			if open {
				r.takeAll(d, deliveries)
			} else if err := r.Source.Err(); err != nil {
				return err
			} else {
				deliveries = nil
			}
		case j := <-r.landed:
			r.landAll(j)
		case p := <-r.prepared:
			r.endPreparation(p)
		case <-when(r.state == flowing, stale):
			r.state, r.stale = clearing, true
		case <-when(r.state == holding && r.flying == 0, r.resume):
			r.endHold()
		case <-stopped:
			r.state, stopped = stopping, nil
		}
	}
}

// when disables a case of a select unless the condition holds.
func when[T any](condition bool, c <-chan T) <-chan T {
	if condition {
		return c
	}
	return nil
}

// hasRoom allows one delivery more than the window, so that the end of a source
// that keeps to the window is seen even when that is full.
func (r *relay[D, P]) hasRoom() bool { return r.window.size() <= r.Window }

func (r *relay[D, P]) takeAll(first D, more <-chan D) {
	r.take(first)
	for len(more) > 0 && r.hasRoom() {
		r.take(<-more)
	}
}

func (r *relay[D, P]) take(d D) {
	r.window.add(&Job[D, P]{Delivery: d, marker: r.Gate != nil && r.Gate.IsMarker(d)})
}

func (r *relay[D, P]) sendSome(ctx context.Context) {
	for sent := 0; r.flying < r.limit && (sent < burst || len(r.landed) == 0); sent++ {
		j := r.window.peek()
		if j == nil {
			return
		}
		if !j.marker {
			r.route(j)
		}
		if j.marker || j.Unready {
			r.state = clearing
			return
		}
		r.window.advance()
		j.send(ctx, r.sink, r.limit == 1)
		r.launch(j)
	}
}

func (r *relay[D, P]) route(j *Job[D, P]) {
	if !j.Routed || j.Unready || j.routing != r.routing || j.wasRefused() {
		j.Unready = false
		r.Router.Route(j)
		j.Routed, j.routing = true, r.routing
	}
}

func (r *relay[D, P]) launch(j *Job[D, P]) {
	r.flying++
	r.sent <- j
}

// collect parks on yet another goroutine, so that a blocked park keeps no later job from landing.
func (r *relay[D, P]) collect(ctx context.Context) {
	defer close(r.landed)
	refused := make(chan *Job[D, P], cap(r.sent))
	var parking sync.WaitGroup
	parking.Go(func() {
		for j := range refused {
			j.failure = r.Router.Park(ctx, j)
			r.landed <- j
		}
	})
	for j := range r.sent {
		j.judge(ctx, &r.Feed)
		if j.failure == nil && j.Refusals() != nil {
			refused <- j
		} else {
			r.landed <- j
		}
	}
	close(refused)
	parking.Wait()
}

func (r *relay[D, P]) landAll(first *Job[D, P]) {
	r.land(first)
	for len(r.landed) > 0 {
		r.land(<-r.landed)
	}
}

func (r *relay[D, P]) land(j *Job[D, P]) {
	r.flying--
	r.redial = r.redial || j.redial
	sending := r.state == flowing || r.state == clearing
	if j.failure != nil {
		if sending {
			r.state, r.cause = failing, j.failure
		}
		return
	}
	r.Router.Finished(j)
	r.window.finish(j)
	if sending {
		r.limit = min(r.limit+1, r.Window)
		r.recover()
	}
}

// leaveLanding moves on from the states that only wait for nothing to be in flight.
func (r *relay[D, P]) leaveLanding(ctx context.Context) {
	switch r.state {
	case clearing:
		r.beginPreparation(ctx)
	case failing:
		r.beginHold()
	default:
	}
}

func (r *relay[D, P]) beginPreparation(ctx context.Context) {
	p := preparation[D, P]{sink: r.sink, markers: r.window.leadingMarkers()}
	prepared := make(chan preparation[D, P], 1)
	r.state, r.prepared, r.stale = preparing, prepared, false
	go func() {
		// The dial comes first, so that a restart between the two cannot go unseen.
		if p.sink == nil {
			p.sink, p.err = r.Dial(ctx)
		}
		if p.err == nil && r.Gate != nil {
			markers := make([]D, len(p.markers))
			for i, j := range p.markers {
				markers[i] = j.Delivery
			}
			p.err = r.Gate.Prepare(ctx, markers)
		}
		prepared <- p
	}()
}

func (r *relay[D, P]) endPreparation(p preparation[D, P]) {
	r.sink, r.prepared = p.sink, nil
	r.routing++
	if p.err == nil {
		for _, j := range p.markers {
			r.window.finish(j)
		}
	}
	switch {
	case r.state == stopping:
	case p.err != nil:
		// A new connection brings another preparation with it.
		r.state, r.cause, r.redial = failing, p.err, true
	default:
		r.state = flowing
		if len(r.window.open) == 0 {
			r.recover()
		}
	}
}

func (r *relay[D, P]) beginHold() {
	if r.redial {
		r.hangUp()
	}
	r.state, r.resume = holding, time.After(r.pauses.NextBackOff())
	r.Holding(r.cause)
	if r.LastChance == nil {
		return
	}
	for _, j := range r.window.open {
		if !j.done && r.LastChance(j.Delivery) {
			r.route(j)
			j.giveUp("it is at its queue's delivery limit, and " + r.cause.Error())
			r.launch(j)
		}
	}
}

func (r *relay[D, P]) endHold() {
	r.window.rewind()
	r.limit = 1
	r.state = flowing
	if r.sink == nil || r.stale {
		r.state = clearing
	}
}

func (r *relay[D, P]) recover() {
	if r.cause != nil {
		r.cause = nil
		r.pauses.Reset()
		r.Holding(nil)
	}
}

// acknowledge sends one ack for many jobs while the relay is busy, and sends it
// at once when nothing else is in flight.
func (r *relay[D, P]) acknowledge(ctx context.Context) error {
	finished := r.window.finished
	if len(finished) == 0 || r.flying > 0 && len(finished) < r.Window/4 {
		return nil
	}
	err := r.Source.Ack(ctx, finished)
	r.window.forgetFinished()
	return err
}

// acknowledgeOvertakers is for the jobs behind a held one, so that a clean stop
// repeats none of them.
func (r *relay[D, P]) acknowledgeOvertakers(ctx context.Context) error {
	for _, j := range r.window.open {
		if !j.done {
			continue
		}
		if err := r.Source.AckOne(ctx, j.Delivery); err != nil {
			return err
		}
	}
	return nil
}

func (r *relay[D, P]) hangUp() {
	if r.sink != nil {
		r.sink.Close()
	}
	r.sink, r.redial = nil, false
}

// close waits for the other goroutines, whose contexts have ended.
func (r *relay[D, P]) close() {
	close(r.sent)
	for range r.landed { //nolint:revive // waits for collect to end
	}
	if r.prepared != nil {
		r.sink = (<-r.prepared).sink
	}
	r.hangUp()
}
