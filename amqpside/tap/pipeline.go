package tap

import (
	"context"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Pipeline publishes with many confirms outstanding, in the order of the calls
// to Send. Like a Publisher, it needs a Conn that has no Consumer. After an error
// other than ErrRejected it is of no more use.
type Pipeline struct {
	conn      *Conn
	channel   *amqp.Channel
	mandatory bool
	// returns is unbuffered, and a return comes before its confirm. So whoever has a
	// confirm and then reads unroutable has missed no return.
	returns    chan amqp.Return
	unroutable chan bool
	closed     func() *amqp.Error
	// A tolerant pipeline has these in place of unroutable.
	inquiries chan inquiry
	ended     chan struct{}
}

// NewPipeline opens a pipeline. If it is mandatory, a message that reaches no
// queue fails with ErrUnroutable, and so do those in flight with it.
func (c *Conn) NewPipeline(ctx context.Context, mandatory bool) (*Pipeline, error) {
	p := &Pipeline{conn: c, mandatory: mandatory, unroutable: make(chan bool)}
	if err := p.open(ctx, p.watchReturns); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Pipeline) open(ctx context.Context, readReturns func()) error {
	return p.conn.bounded(ctx, func() (err error) {
		if p.channel, err = p.conn.conn.Channel(); err != nil {
			return err
		}
		closed := p.channel.NotifyClose(make(chan *amqp.Error, 1))
		p.closed = sync.OnceValue(func() *amqp.Error { return <-closed })
		p.returns = p.channel.NotifyReturn(make(chan amqp.Return))
		go readReturns()
		return p.channel.Confirm(false)
	})
}

// watchReturns answers on unroutable until the channel closes, or the first return.
func (p *Pipeline) watchReturns() {
	for waiting := true; waiting; {
		select {
		case p.unroutable <- false:
		case <-p.returns:
			waiting = false
		}
	}
	close(p.unroutable)
	for range p.returns { //nolint:revive // the client library blocks until each is read
	}
}

// Confirm is the pending answer to one Send.
type Confirm struct {
	pipeline *Pipeline
	deferred *amqp.DeferredConfirmation
	key      string
	// unfit is set if the message was not sent, because RabbitMQ cannot take it.
	unfit error
}

// Send publishes m to its Exchange with its RoutingKey.
func (p *Pipeline) Send(ctx context.Context, m *amqpside.Message) (*Confirm, error) {
	confirm := &Confirm{pipeline: p, key: m.RoutingKey, unfit: p.conn.checkFits(m)}
	if confirm.unfit != nil {
		return confirm, nil //nolint:nilerr // Wait gives it, as it gives RabbitMQ's own refusals
	}
	err := p.conn.bounded(ctx, func() (err error) {
		confirm.deferred, err = p.channel.PublishWithDeferredConfirm(m.Exchange, m.RoutingKey, p.mandatory, false, toPublishing(m))
		return err
	})
	if err != nil {
		return nil, err
	}
	return confirm, nil
}

// Wait returns nil once RabbitMQ has confirmed the message. It returns
// ErrPrecondition if RabbitMQ found fault with this one or another in flight.
func (c *Confirm) Wait(ctx context.Context) error {
	if c.unfit != nil {
		return c.unfit
	}
	// Confirms come many at a time, so most need no wait, and no timer.
	if c.deferred.Acked() {
		return c.await()
	}
	return c.pipeline.conn.bounded(ctx, c.await)
}

func (c *Confirm) await() error {
	p := c.pipeline
	confirmed := c.deferred.Wait()
	switch {
	case confirmed && c.routed():
		return nil
	case p.channel.IsClosed():
		return p.closeReason()
	case confirmed:
		return ErrUnroutable
	default:
		return ErrRejected
	}
}

// routed reports false if the message has been returned, or may have been.
func (c *Confirm) routed() bool {
	switch p := c.pipeline; {
	case !p.mandatory:
		return true
	case p.inquiries != nil:
		return p.wasRouted(c.key)
	default:
		_, routed := <-p.unroutable
		return routed
	}
}

func (p *Pipeline) closeReason() error {
	if reason := p.closed(); reason != nil {
		return reason
	}
	return fmt.Errorf("waiting for a confirm: %w", amqp.ErrClosed)
}
