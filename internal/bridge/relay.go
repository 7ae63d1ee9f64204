package bridge

import (
	"context"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// settleGrace is how long a stopping bridge waits for outcomes. What is still
// open then stays in the tap.
const settleGrace = 10 * time.Second

// relay moves deliveries from one consumer to the target. One goroutine owns
// its state; a second only waits for outcomes, in the order of sending.
//
// After a failure it lets what is in flight land, pauses, and goes through the
// window again from its start, one job at a time at first.
type relay struct {
	*worker
	window []*job // the unacknowledged deliveries, in order
	next   int    // the first job of window not sent in this pass
	flying int
	limit  int // on flying

	sent, landed chan *job

	failure error // ends this pass
	broken  bool  // the publisher is of no more use
	pause   backoff
	resume  <-chan time.Time

	ackTag  uint64
	unacked int // finished jobs up to ackTag
}

func newRelay(w *worker) *relay {
	size := w.source.Prefetch
	return &relay{worker: w, limit: size, sent: make(chan *job, size), landed: make(chan *job, size)}
}

// run relays until RabbitMQ is lost, or until stop ends and what is in flight
// is settled.
func (r *relay) run(stop context.Context) error {
	ctx, abandon := context.WithCancel(context.WithoutCancel(stop))
	defer context.AfterFunc(stop, func() {
		select {
		case <-time.After(settleGrace):
			abandon()
		case <-ctx.Done():
		}
	})()
	go r.collect(ctx)
	defer func() {
		abandon()
		close(r.sent)
		for range r.landed { //nolint:revive // waits for collect to end
		}
	}()

	deliveries, stopping := r.consumer.Deliveries(), stop.Done()
	for stopping != nil || r.flying > 0 {
		if stop.Err() == nil {
			r.sendSome(ctx)
		}
		if err := r.acknowledge(ctx); err != nil {
			return err
		}
		select {
		case d, open := <-deliveries:
			if !open {
				return r.consumer.Err()
			}
			r.take(d)
		case j := <-r.landed:
			r.land(ctx, j)
		case <-r.resume:
			r.resume, r.failure, r.next, r.limit = nil, nil, 0, 1
		case <-stopping:
			deliveries, stopping = nil, nil
		}
		if r.failure != nil && r.flying == 0 && r.resume == nil {
			r.hold()
		}
	}
	return r.finish(ctx)
}

func (r *relay) take(d *tap.Delivery) {
	r.window = append(r.window, newJob(d, r.decider))
}

func (r *relay) sendSome(ctx context.Context) {
	for ; r.failure == nil && r.next < len(r.window) && r.flying < r.limit; r.next++ {
		j := r.window[r.next]
		if j.done {
			continue
		}
		if r.publisher == nil {
			if r.publisher, r.failure = amqp10.DialPublisher(ctx, r.target.AMQP); r.failure != nil {
				r.hold()
				return
			}
		}
		r.send(ctx, j)
		r.flying++
		r.sent <- j
	}
}

func (r *relay) send(ctx context.Context, j *job) {
	j.alone = r.limit == 1
	for i := range j.copies {
		if c := &j.copies[i]; !c.settled() {
			if c.receipt, c.failure = r.publisher.Send(ctx, c.to, j.message); j.alone {
				c.await(ctx)
			}
		}
	}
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

func (c *messageCopy) await(ctx context.Context) {
	if c.receipt != nil {
		c.failure = c.receipt.Wait(ctx)
		c.receipt, c.accepted = nil, c.failure == nil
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
	j.done = true
	r.stats.count(j)
	if r.failure == nil {
		r.limit = min(r.limit+1, r.source.Prefetch)
		r.pause.reset()
		r.stats.setHeld(nil)
	}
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
	r.stats.setHeld(r.failure)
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
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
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
