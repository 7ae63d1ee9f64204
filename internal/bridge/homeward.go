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

// endpointSource is an endpoint of the target as the source of a relay.
type endpointSource struct {
	receiver   target.Receiver
	deliveries chan *target.Delivery
	err        error // set before deliveries is closed
	stop       context.CancelFunc
}

func openEndpoint(ctx context.Context, t target.Target, endpoint string, window int) (*endpointSource, error) {
	receiver, err := t.Receiver(ctx, target.Source{Name: endpoint}, window)
	if err != nil {
		return nil, err
	}
	// Receiving outlasts ctx, or the relay would take its end for a failure, and not settle.
	receiving, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &endpointSource{receiver: receiver, deliveries: make(chan *target.Delivery, window), stop: stop}
	go func() {
		defer close(s.deliveries)
		for {
			d, err := receiver.Receive(receiving)
			if err != nil {
				s.err = err
				return
			}
			s.deliveries <- d
		}
	}()
	return s, nil
}

func (s *endpointSource) Deliveries() <-chan *target.Delivery { return s.deliveries }

func (s *endpointSource) Err() error { return s.err }

func (s *endpointSource) Ack(ctx context.Context, oldest []*target.Delivery) (err error) {
	for i := 0; i < len(oldest) && err == nil; i++ {
		err = oldest[i].Accept(ctx)
	}
	return err
}

func (s *endpointSource) AckOne(ctx context.Context, d *target.Delivery) error { return d.Accept(ctx) }

func (s *endpointSource) close() {
	s.stop()
	for range s.deliveries { //nolint:revive // waits for the receiving goroutine
	}
	s.receiver.Close()
}
