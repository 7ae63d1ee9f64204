package bridge

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
)

// reply is a delivery of the reply queue, with what is known of its caller.
type reply struct {
	*target.Delivery
	// queue is the caller's. It is "" if there is none to send to.
	queue string
	// unfound, if set, is why the caller could not be looked for. queue then only stands in for it.
	unfound string
	// outcome holds unless the reply is parked.
	outcome ReplyOutcome
}

// replySource is the reply queue as the source of a relay.
type replySource struct {
	endpoint *endpointSource
	replies  chan *reply
	err      error // set before replies is closed
}

// takeIn runs until the endpoint fails or ctx ends.
func (s *replySource) takeIn(ctx context.Context, find func([]*reply) error) error {
	wire := s.endpoint.Deliveries()
	for first := range wire {
		batch := batchOf(first, wire, func(d *target.Delivery) *reply { return &reply{Delivery: d} })
		if err := find(batch); err != nil {
			return err
		}
		for _, r := range batch {
			select {
			case s.replies <- r:
			case <-ctx.Done():
				return nil
			}
		}
	}
	return s.endpoint.Err()
}

func (s *replySource) Deliveries() <-chan *reply { return s.replies }

func (s *replySource) Err() error { return s.err }

func (s *replySource) Ack(ctx context.Context, oldest []*reply) error {
	return relay.AckEach(ctx, oldest, s.AckOne)
}

func (s *replySource) AckOne(ctx context.Context, r *reply) error { return r.Accept(ctx) }
