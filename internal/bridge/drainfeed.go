package bridge

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/mapper"
)

// duplicateCheckRest spares the management API.
const duplicateCheckRest = 50 * time.Millisecond

type legacyDelivery struct {
	*tap.Delivery
	// duplicate is set if the tap has the message too.
	duplicate bool
}

type drainJob = relay.Job[*legacyDelivery, send]

// drainFeed is one consumer of a legacy queue.
type drainFeed struct {
	consumer   *tap.Consumer
	deliveries chan *legacyDelivery // has room for all that RabbitMQ may send
	cancelled  atomic.Bool
	name       string
	queue      *atomic.Pointer[legacyQueue]
	twins      *twins
	duplicates duplicateFinder
	outbox     *outbox
	stats      *vhostStats
	log        *slog.Logger

	// These belong to takeIn.
	signalled time.Time
	announced bool
}

// takeIn does the slow part of receiving, so that the relay need not. At a
// delivery that admit refuses it calls stop, and passes no more on.
func (f *drainFeed) takeIn(ctx context.Context, admit func(context.Context, *tap.Delivery) error, stop context.CancelCauseFunc) {
	defer close(f.deliveries)
	wire := f.consumer.Deliveries()
	for first := range wire {
		batch := batchOf(first, wire, func(d *tap.Delivery) *legacyDelivery { return &legacyDelivery{Delivery: d} })
		asked := f.duplicates.mark(context.WithoutCancel(ctx), f.name, batch)
		for _, d := range batch {
			if err := admit(ctx, d.Delivery); err != nil {
				f.cancelled.Store(true)
				stop(err)
				return
			}
			f.note(ctx, d)
			f.deliveries <- d
		}
		if asked {
			retry.Sleep(ctx, duplicateCheckRest)
		}
	}
}

func (f *drainFeed) note(ctx context.Context, d *legacyDelivery) {
	if limit := f.queue.Load().deliveryLimit; limit != noLimit && d.DeliveryCount > 0 && !f.announced {
		f.announced = true
		f.log.Warn("messages have come again, which counts against the queue's delivery limit", "deliveries", d.DeliveryCount, "limit", limit)
	}
	_, deadLetter := d.LastDeath()
	putBack := mapper.RestoreOrigin(&d.Message)
	if d.Exchange == "" && !putBack && !deadLetter && ctx.Err() == nil && time.Since(f.signalled) > SignalInterval {
		f.signalled = time.Now()
		_ = f.outbox.signal(ctx, SawDefaultExchange, f.name) // a moved queue is drained all the same
	}
}

func (f *drainFeed) isLastChance(d *legacyDelivery) bool {
	return f.queue.Load().deliveryLimit.isLastChance(d.DeliveryCount)
}

func (f *drainFeed) Deliveries() <-chan *legacyDelivery { return f.deliveries }

func (f *drainFeed) Err() error {
	if f.cancelled.Load() {
		return nil
	}
	return f.consumer.Err()
}

func (f *drainFeed) Ack(ctx context.Context, oldest []*legacyDelivery) error {
	return f.consumer.AckThrough(ctx, oldest[len(oldest)-1].Tag)
}

func (f *drainFeed) AckOne(ctx context.Context, d *legacyDelivery) error {
	return f.consumer.Ack(ctx, d.Tag)
}

func (f *drainFeed) Route(job *drainJob) {
	if q := f.queue.Load(); !job.Routed && !job.Delivery.duplicate {
		job.Copies = []twinCopy{q.routes.byName(q.routes.plan.Convert(&job.Delivery.Message), q.index, f.twins.deployed.Load())}
	}
}

func (f *drainFeed) Park(ctx context.Context, job *drainJob) error {
	return f.outbox.park(ctx, envelopeOf(&job.Delivery.Message, job))
}

func (f *drainFeed) Finished(job *drainJob) {
	if !job.Delivery.duplicate {
		f.stats.checkPromise(f.queue.Load().routes.promises, &job.Delivery.Message)
		f.stats.count(job.Delivery.Exchange, job.Copies, job.Refusals() != nil)
	}
}
