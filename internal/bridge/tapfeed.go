package bridge

import (
	"context"
	"log/slog"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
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

func (f *tapFeed) Park(ctx context.Context, job *tapJob) error {
	return f.outbox.park(ctx, envelopeOf(&job.Delivery.Message, job))
}

func (f *tapFeed) Finished(job *tapJob) {
	f.inherited.noteSent(&job.Delivery.Message, func() []string { return queueNames(job.Copies...) })
	f.stats.checkPromise(f.gate.byPriority[job.Delivery.Priority].promises, &job.Delivery.Message)
	f.stats.count(job.Delivery.Exchange, job.Copies, job.Refusals() != nil)
}
