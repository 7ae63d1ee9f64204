package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// sender publishes to RabbitMQ over a connection of its own, made when needed, so
// that an alarm, which blocks publishers, does not block acknowledgements.
type sender struct {
	options   tap.Options
	conn      *tap.Conn
	publisher *tap.Publisher
}

func (s *sender) send(ctx context.Context, m *amqpside.Message) (err error) {
	if s.conn == nil {
		if s.conn, err = tap.Dial(ctx, s.options); err != nil {
			return err
		}
		s.publisher = s.conn.NewPublisher()
	}
	if err = s.publisher.Publish(ctx, m); err != nil && !errors.Is(err, tap.ErrUnroutable) {
		s.close()
	}
	return err
}

func (s *sender) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// parker stores envelopes in the parked queue.
type parker struct {
	sender
	queues tap.Queues
}

func (p *parker) park(ctx context.Context, e *tap.Envelope) error {
	e.ParkedAt = time.Now()
	err := p.send(ctx, e.Seal(p.queues.Parked))
	if errors.Is(err, tap.ErrUnroutable) && !p.queues.Temporary {
		err = errors.Join(err, p.conn.DeclareParked(ctx, p.queues)) // for the next attempt
	}
	if err != nil {
		return fmt.Errorf("cannot park: %w", err)
	}
	return nil
}
