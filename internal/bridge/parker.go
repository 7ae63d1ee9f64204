package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// parker stores envelopes in the parked queue. It has a connection of its own,
// so that an alarm, which blocks publishers, does not block acknowledgements.
type parker struct {
	options   tap.Options
	queues    tap.Queues
	conn      *tap.Conn
	publisher *tap.Publisher
}

func (p *parker) park(ctx context.Context, e *tap.Envelope) (err error) {
	if p.conn == nil {
		if p.conn, err = tap.Dial(ctx, p.options); err != nil {
			return fmt.Errorf("cannot park: %w", err)
		}
		p.publisher = p.conn.NewPublisher()
	}
	e.ParkedAt = time.Now()
	err = p.publisher.Publish(ctx, e.Seal(p.queues.Parked))
	if errors.Is(err, tap.ErrUnroutable) && !p.queues.Temporary {
		err = errors.Join(err, p.conn.Declare(ctx, p.queues)) // for the next attempt
	}
	if err != nil {
		p.close()
		return fmt.Errorf("cannot park: %w", err)
	}
	return nil
}

func (p *parker) close() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}
