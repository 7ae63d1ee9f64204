package bridge

import (
	"context"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
)

type homewardReplayJob = relay.Job[Parked, *tap.Envelope]

// homewardReplay takes to RabbitMQ the parked messages that it is owed.
type homewardReplay struct {
	*replaySource
	rabbitMQ tap.Options
	api      *journal.Vhost // may be nil
	outbox   *outbox
	tally    *replayTally
}

func (f *homewardReplay) dial(ctx context.Context) (relay.Sink[*tap.Envelope], error) {
	sink, err := dialRabbitMQ(ctx, f.rabbitMQ, mayBeUnroutable)
	if err != nil {
		return nil, err
	}
	forwarder := newForwarder(sink.conn, forwarding.OfCommand)
	return &warySink{rabbitMQ: sink, forwarder: forwarder, api: f.api, log: f.outbox.log, proven: map[way]bool{}}, nil
}

func (f *homewardReplay) Route(job *homewardReplayJob) {
	if !job.Routed {
		job.Copies = []relay.Copy[*tap.Envelope]{{Payload: job.Delivery.Envelope}}
	}
}

func (f *homewardReplay) Park(ctx context.Context, job *homewardReplayJob) error {
	again := *job.Delivery.Envelope
	again.Reason = strings.Join(job.Refusals(), "; ")
	return f.outbox.store(ctx, &again)
}

func (f *homewardReplay) Finished(job *homewardReplayJob) { f.tally.count(job.Refusals()...) }
