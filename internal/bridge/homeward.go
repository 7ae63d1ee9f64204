package bridge

import (
	"context"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// homewardJob goes from the target to RabbitMQ, on the return path or in a rollback.
type homewardJob = relay.Job[*target.Delivery, *amqpside.Message]

func dialHomeward(options tap.Options, mandatory bool) func(context.Context) (relay.Sink[*amqpside.Message], error) {
	return func(ctx context.Context) (relay.Sink[*amqpside.Message], error) {
		sink, err := dialRabbitMQ(ctx, options, mandatory)
		if err != nil {
			return nil, err
		}
		return sink, nil
	}
}

func routeHomeward(job *homewardJob, m *amqpside.Message, unfit error) {
	if unfit != nil {
		job.Refusal = unfitForRabbitMQ(unfit)
		return
	}
	job.Copies = []relay.Copy[*amqpside.Message]{{Payload: m}}
}

func unfitForRabbitMQ(cause error) string {
	return "it cannot be published on RabbitMQ: " + cause.Error()
}

func homewardEnvelope(job *homewardJob) *tap.Envelope {
	reason := strings.Join(job.Refusals(), "; ")
	if len(job.Copies) > 0 {
		return &tap.Envelope{Message: *job.Copies[0].Payload, Reason: reason, Returning: true}
	}
	return unfitEnvelope(job.Delivery, reason)
}

// unfitEnvelope is for what RabbitMQ can never take. Its exchange is one that no plan has, so that a replay leaves it parked.
func unfitEnvelope(d *target.Delivery, reason string) *tap.Envelope {
	m, err := mapper.Restore(d.Message)
	if err != nil {
		m = &amqpside.Message{Body: d.Body, Headers: d.Properties}
	}
	for name, value := range m.Headers {
		m.Headers[name] = mapper.FieldValue(value)
	}
	m.Exchange, m.RoutingKey = mapper.ReturnName, d.To.String()
	return &tap.Envelope{Message: *m, Reason: reason}
}
