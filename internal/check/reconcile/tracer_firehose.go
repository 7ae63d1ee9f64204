package reconcile

import (
	"context"
	"slices"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/check/firehose"
)

// hearFirehose returns a function that ends the hearing, once the queued traces are in.
func (t *tracer) hearFirehose(ctx context.Context, traces *tap.Firehose) (end func()) {
	hearing, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		missed, err := firehose.Follow(hearing, traces, func() bool { return false }, t.noteTrace)
		if err != nil {
			t.blindAll("lost RabbitMQ's firehose: " + err.Error())
		} else if missed {
			t.blindAll("reconcile fell behind RabbitMQ's firehose, and dropped traces")
		}
	})
	return func() {
		stop()
		running.Wait()
	}
}

func (t *tracer) noteTrace(_ context.Context, raw *amqpside.Message) error {
	trace, ok := tap.ReadTrace(raw)
	if !ok {
		return nil
	}
	m := &trace.Visible
	m.MessageID, m.CorrelationID, m.Body = trace.MessageID, trace.CorrelationID, raw.Body
	t.note(m, t.queuesOf(trace), func(c *comparison, e *entry) { c.routed(e, t.phase) })
	return nil
}

// queuesOf adds the moved queues to those that RabbitMQ names. They are unbound, so the plan says what they would get.
func (t *tracer) queuesOf(trace tap.Trace) []string {
	queues := trace.Queues
	if !t.hasMoved {
		return queues
	}
	for _, i := range t.Plan.Router.Route(nil, firehose.Addressed(trace)) {
		name := t.Plan.Source.Queues[i].Name
		if t.Plan.Stages[name].OwnsBindings() && !slices.Contains(queues, name) {
			queues = append(queues, name)
		}
	}
	return queues
}
