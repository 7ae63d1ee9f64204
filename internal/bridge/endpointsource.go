package bridge

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
)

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

func (s *endpointSource) Ack(ctx context.Context, oldest []*target.Delivery) error {
	return relay.AckEach(ctx, oldest, s.AckOne)
}

func (s *endpointSource) AckOne(ctx context.Context, d *target.Delivery) error { return d.Accept(ctx) }

func (s *endpointSource) close() {
	s.stop()
	for range s.deliveries { //nolint:revive // waits for the receiving goroutine
	}
	s.receiver.Close()
}
