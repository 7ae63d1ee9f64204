package bridge

import (
	"context"
	"log/slog"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

type tapJob = relay.Job[*tap.Delivery, send]

// tapFeed takes what the tap has to the twins.
type tapFeed struct {
	consumer  *tap.Consumer
	window    int
	target    target.Target
	signer    *replySigner
	gate      *tapGate
	overflows *overflows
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
		Source: f, Router: f, Gate: f, Dial: f.dial, Window: f.window, Holding: f.stats.holding(name, "the target", f.log),
		Diagnose: f.gate.twins.diagnoser.diagnose, MaxRefusals: maxRefusals,
	})
	if err != nil {
		return err
	}
	return f.consumer.Close(context.WithoutCancel(stop))
}

func (f *tapFeed) dial(ctx context.Context) (relay.Sink[send], error) {
	f.gate.upToDate = false // the target may have been restarted
	f.overflows.hangUp()    // or its connection may be the one that failed
	sink, err := dialTarget(f.target, f.signer)(ctx)
	if err != nil {
		return nil, err
	}
	return tapSink{sink, f.overflows}, nil
}

// tapSink is the target, and RabbitMQ for the copies that must wait.
type tapSink struct {
	relay.Sink[send]
	overflows *overflows
}

func (s tapSink) Send(ctx context.Context, c send) (topicside.Receipt, error) {
	if c.waiting != nil {
		return s.overflows.sink.Send(ctx, c.waiting)
	}
	return s.Sink.Send(ctx, c)
}

func (f *tapFeed) IsMarker(d *tap.Delivery) bool { return journal.IsMarker(&d.Message) }

func (f *tapFeed) Stale() <-chan struct{} { return f.gate.twins.stale }

func (f *tapFeed) Prepare(ctx context.Context, markers []*tap.Delivery) error {
	if err := f.gate.Prepare(ctx, markers); err != nil {
		return err
	}
	return f.overflows.prepare(ctx)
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
	switch {
	case slices.ContainsFunc(job.Copies, func(c twinCopy) bool { return c.Payload.routes == f.gate.byPriority[m.Priority] }):
		// Nothing has changed.
	case slices.ContainsFunc(job.Copies, twinCopy.Settled), slices.ContainsFunc(job.Copies, goesByNameNext):
		job.Copies = restByName(m, job.Copies, f.gate.deployed)
	default:
		f.decide(job)
	}
	f.overflows.divert(job, f.gate.deployed)
}

func (f *tapFeed) decide(job *tapJob) {
	m := &job.Delivery.Message
	copies, explained := f.gate.copies(m)
	job.Copies, job.Refusal = copies, ""
	if !explained {
		job.Refusal = unexplained
	}
	if f.gate.deployed.partial() {
		job.Copies, job.Unready = f.gate.withoutUnread(m, copies)
	}
}

// goesByNameNext reports whether a refused copy has shown that its twins must be sent to by name.
func goesByNameNext(c twinCopy) bool {
	return c.Payload.to.Queue && isRefusedLocally(c) || c.Payload.maySplit() && c.Refused == relay.AtDestination
}

// restByName keeps a half-sent message on the plan that it began with. A topic
// could now reach a twin that has it already.
func restByName(m *amqpside.Message, copies []twinCopy, d *deployment) (all []twinCopy) {
	for _, c := range copies {
		switch {
		case c.Settled():
			all = append(all, c)
		case c.Payload.to.Queue: // it keeps its count of refusals
			c.Refusal = c.Payload.oneByOne(d)[0].Refusal
			all = append(all, c)
		case len(c.Payload.queues) == 0 && (c.Refused != relay.NotRefused || c.Payload.routes.isListenedTo(c.Payload.to.Name, m)):
			c.Refusal = "the twins changed before its topic had it"
			all = append(all, c)
		default:
			all = append(all, c.Payload.oneByOne(d)...)
		}
	}
	return all
}

func (f *tapFeed) Park(ctx context.Context, job *tapJob) error {
	return f.outbox.park(ctx, envelopeOf(&job.Delivery.Message, job))
}

func (f *tapFeed) Finished(job *tapJob) {
	f.inherited.noteSent(&job.Delivery.Message, func() []string { return queueNames(job.Copies...) })
	f.stats.checkPromise(f.gate.byPriority[job.Delivery.Priority].promises, &job.Delivery.Message)
	f.stats.count(job.Delivery.Exchange, job.Copies, job.Refusals() != nil)
}
