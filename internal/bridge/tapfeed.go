package bridge

import (
	"context"
	"log/slog"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

type tapJob = relay.Job[*tap.Delivery, send]

// tapFeed takes what the tap has to the twins.
type tapFeed struct {
	consumer  *tap.Consumer
	window    int
	target    target.Target
	gate      *tapGate
	outbox    *outbox
	seen      *sightings
	inherited *inherited
	stats     *vhostStats
	log       *slog.Logger
}

func (f *tapFeed) run(stop context.Context) error {
	const name = "tap"
	defer f.stats.release(name)
	err := relay.Run(stop, relay.Feed[*tap.Delivery, send]{
		Source: f, Router: f, Gate: f.gate, Dial: f.dial, Window: f.window, Holding: f.stats.holding(name, "the target", f.log),
	})
	if err != nil {
		return err
	}
	return f.consumer.Close(context.WithoutCancel(stop))
}

func (f *tapFeed) dial(ctx context.Context) (relay.Sink[send], error) {
	f.gate.upToDate = false // the target may have been restarted
	return dialTarget(f.target)(ctx)
}

func (f *tapFeed) Deliveries() <-chan *tap.Delivery { return f.consumer.Deliveries() }

func (f *tapFeed) Err() error { return f.consumer.Err() }

func (f *tapFeed) Ack(ctx context.Context, oldest []*tap.Delivery) error {
	return f.consumer.AckThrough(ctx, oldest[len(oldest)-1].Tag)
}

func (f *tapFeed) AckOne(ctx context.Context, d *tap.Delivery) error {
	return f.consumer.Ack(ctx, d.Tag)
}

func (f *tapFeed) Route(job *tapJob) {
	m := &job.Delivery.Message
	if !job.Routed {
		if id, returned := mapper.ReturnedID(m); returned && f.seen.isRepeat(id, job.Delivery.Redelivered) {
			mapper.Unmark(m)
		}
	}
	if slices.ContainsFunc(job.Copies, func(c twinCopy) bool { return c.Payload.routes == f.gate.byPriority[m.Priority] }) {
		return // nothing has changed
	}
	if slices.ContainsFunc(job.Copies, twinCopy.Settled) {
		job.Copies = restByName(job.Copies, f.gate.deployed)
		return
	}
	var explained bool
	job.Copies, explained = f.gate.copies(m)
	job.Refusal = ""
	if !explained {
		job.Refusal = unexplained
	}
}

// restByName keeps a half-sent message on the plan that it began with. A topic
// could now reach a twin that has it already.
func restByName(copies []twinCopy, d *deployment) (all []twinCopy) {
	for _, c := range copies {
		if c.Settled() {
			all = append(all, c)
			continue
		}
		for i := range c.Payload.queues {
			all = append(all, c.Payload.routes.byName(c.Payload.message, c.Payload.queues[i:i+1], d))
		}
	}
	return all
}

func (f *tapFeed) Park(ctx context.Context, job *tapJob) error {
	return f.outbox.park(ctx, envelopeOf(&job.Delivery.Message, job))
}

func (f *tapFeed) Finished(job *tapJob) {
	f.inherited.noteSent(&job.Delivery.Message, func() []string { return queueNames(job.Copies...) })
	f.stats.count(job.Delivery.Exchange, job.Copies, job.Refusals() != nil)
}
