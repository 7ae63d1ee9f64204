package tap

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

var (
	// ErrUnroutable means that RabbitMQ took a message but gave it to no queue.
	ErrUnroutable = errors.New("RabbitMQ routed the message to no queue")
	// ErrRejected means that RabbitMQ refused this very message, or that one of
	// its queues did. The other queues then have it.
	ErrRejected = errors.New("RabbitMQ rejected the message")
)

// Publisher publishes with confirms. RabbitMQ stops reading from a publishing
// connection during an alarm, so give it a Conn that has no Consumer.
type Publisher struct {
	conn     *Conn
	channel  *amqp.Channel
	returned chan amqp.Return
	closed   chan *amqp.Error
}

// NewPublisher returns a publisher on c.
func (c *Conn) NewPublisher() *Publisher { return &Publisher{conn: c} }

// Publish sends m to its Exchange with its RoutingKey, and returns nil once
// RabbitMQ has confirmed that a queue has it.
func (p *Publisher) Publish(ctx context.Context, m *amqpside.Message) error {
	if err := p.conn.checkFits(m); err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	return p.conn.bounded(ctx, func() error {
		if err := p.open(); err != nil {
			return err
		}
		const mandatory, immediate = true, false
		confirm, err := p.channel.PublishWithDeferredConfirm(m.Exchange, m.RoutingKey, mandatory, immediate, toPublishing(m))
		if err != nil {
			return err
		}
		if !confirm.Wait() {
			return p.refusal()
		}
		select {
		case _, returned := <-p.returned: // a return comes before its confirm
			if returned {
				return ErrUnroutable
			}
		default:
		}
		return nil
	})
}

func (p *Publisher) open() (err error) {
	if p.channel != nil && !p.channel.IsClosed() {
		return nil
	}
	if p.channel, err = p.conn.conn.Channel(); err != nil {
		return err
	}
	p.returned = p.channel.NotifyReturn(make(chan amqp.Return, 1))
	p.closed = p.channel.NotifyClose(make(chan *amqp.Error, 1))
	return p.channel.Confirm(false)
}

func (p *Publisher) refusal() error {
	select {
	case reason := <-p.closed:
		if reason == nil {
			return amqp.ErrClosed
		} else if reason.Code == amqp.PreconditionFailed {
			return fmt.Errorf("%w: %s", ErrRejected, reason.Reason)
		}
		return reason
	default:
		return ErrRejected
	}
}

func (p *Publisher) close(ctx context.Context) {
	if p.channel != nil {
		_ = p.conn.bounded(ctx, p.channel.Close) // it may be closed already
	}
}
