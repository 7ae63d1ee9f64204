package tap

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside"
)

// QueueState is what Probe finds.
type QueueState int

// The states of a classic queue. A stranded one is on a node that is down.
const (
	Absent QueueState = iota + 1
	Serving
	Stranded
)

// Probe sends a classic queue an empty message, which RabbitMQ rejects if it is stranded.
// It then asks again, since a queue that is just being deleted rejects one too.
func (c *Conn) Probe(ctx context.Context, queue string) (QueueState, error) {
	p := c.NewPublisher()
	defer p.close(ctx)
	for range 2 {
		switch err := p.Publish(ctx, &amqpside.Message{RoutingKey: queue}); {
		case err == nil:
			return Serving, nil
		case errors.Is(err, ErrUnroutable):
			return Absent, nil
		case !errors.Is(err, ErrRejected):
			return 0, err
		}
	}
	return Stranded, nil
}
