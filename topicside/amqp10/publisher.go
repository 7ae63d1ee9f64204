package amqp10

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/topicside"
)

// publisher sends over the anonymous relay, so that one link keeps the order of
// messages to all destinations.
type publisher struct {
	*Conn
	sender *amqp.Sender
	// The timers cut a stalled connection. They cost less than a context per message.
	sendTimer, waitTimer *time.Timer
	stalled              atomic.Bool
}

// DialPublisher connects and attaches a link for sending.
func DialPublisher(ctx context.Context, o Options) (topicside.Publisher, error) {
	c, err := Dial(ctx, o)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	p := &publisher{Conn: c}
	if p.sender, err = c.session.NewSender(ctx, "", nil); err != nil {
		c.Close()
		return nil, fmt.Errorf("attach to the target's anonymous relay: %w", plainly(err))
	}
	p.sendTimer, p.waitTimer = p.stallTimer(), p.stallTimer()
	return p, nil
}

func (p *publisher) stallTimer() *time.Timer {
	t := time.AfterFunc(p.options.Timeout, func() {
		p.stalled.Store(true)
		p.cut()
	})
	t.Stop()
	return t
}

func (p *publisher) Send(ctx context.Context, to topicside.Destination, m *topicside.Message) (topicside.Receipt, error) {
	wire := toWire(p.options.Dialect, to, m)
	p.sendTimer.Reset(p.options.Timeout)
	sent, err := p.sender.SendWithReceipt(ctx, wire, nil)
	p.sendTimer.Stop()
	if err == nil {
		return &receipt{p, sent}, nil
	}
	if local, ok := err.(*amqp.Error); ok && local.Condition == amqp.ErrCondMessageSizeExceeded { //nolint:errorlint // a wrapped one is the peer's, about some other message
		return nil, &topicside.Refusal{Kind: topicside.Permanent, Reason: "too large for the target: " + local.Description}
	}
	if _, encodeErr := wire.MarshalBinary(); encodeErr != nil {
		return nil, &topicside.Refusal{Kind: topicside.Permanent, Reason: "cannot be encoded for AMQP 1.0: " + encodeErr.Error()}
	}
	return nil, p.lost(err)
}

func (p *publisher) lost(err error) error {
	if p.stalled.Load() {
		return fmt.Errorf("the target gave no credit or no answer for %s", p.options.Timeout)
	}
	if e := remoteError(err); e != nil && kindOf(e) == topicside.Permanent {
		return &topicside.Refusal{Kind: topicside.Fatal, Reason: "the target closed the link: " + plainly(e).Error()}
	}
	return fmt.Errorf("lost the target: %w", plainly(err))
}

type receipt struct {
	publisher *publisher
	sent      amqp.SendReceipt
}

func (r *receipt) Wait(ctx context.Context) error {
	p := r.publisher
	p.waitTimer.Reset(p.options.Timeout)
	state, err := r.sent.Wait(ctx)
	p.waitTimer.Stop()
	if err != nil {
		return p.lost(err)
	}
	switch state := state.(type) {
	case *amqp.StateAccepted:
		return nil
	case *amqp.StateRejected:
		if state.Error == nil {
			return &topicside.Refusal{Reason: "the target rejected it without a reason"}
		}
		return &topicside.Refusal{Kind: kindOf(state.Error), Reason: "the target rejected it: " + plainly(state.Error).Error()}
	case *amqp.StateReleased:
		if p.options.Dialect == RabbitMQ {
			return &topicside.Refusal{Kind: topicside.Unsubscribed, Reason: "the target released it: no queue is bound for it"}
		}
		return &topicside.Refusal{Reason: "the target released it"}
	case *amqp.StateModified:
		return &topicside.Refusal{Reason: "the target gave it back as modified"}
	default:
		return errors.New("the target settled a message without an outcome")
	}
}

// kindOf reads the description first: Solace's conditions for its failures are
// not documented, but the texts of its native protocol are.
func kindOf(e *amqp.Error) topicside.RefusalKind {
	description := strings.ToLower(e.Description)
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(description, text) })
	}
	switch {
	case says("no subscription match"):
		return topicside.Unsubscribed
	case says("over quota", "usage exceeded", "shutdown"):
		return topicside.Transient
	case says("too large", "too long", "acl denied", "queue not found"),
		e.Condition == amqp.ErrCondMessageSizeExceeded, e.Condition == amqp.ErrCondUnauthorizedAccess:
		return topicside.Permanent
	default:
		return topicside.Transient
	}
}
