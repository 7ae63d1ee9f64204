package amqp10

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	close  func()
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
	p, err := c.attach(ctx, c.session, c.Close)
	if err != nil {
		c.Close()
	}
	return p, err
}

// NewPublisher attaches a link for sending, in a session of its own, beside any others.
// Closing it leaves the connection open. If one of them stalls, all lose the connection.
func (c *Conn) NewPublisher(ctx context.Context) (topicside.Publisher, error) {
	beginning, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	session, err := c.conn.NewSession(beginning, nil)
	if err != nil {
		return nil, fmt.Errorf("begin a session with the target: %w", plainly(err))
	}
	end := func() {
		ending, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		if errors.Is(session.Close(ending), context.DeadlineExceeded) {
			c.cut() // or what the link has sent could arrive after what its successor sends
		}
	}
	p, err := c.attach(ctx, session, end)
	if err != nil {
		end()
	}
	return p, err
}

func (c *Conn) attach(ctx context.Context, session *amqp.Session, closing func()) (topicside.Publisher, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	sender, err := session.NewSender(ctx, "", nil)
	if err != nil {
		return nil, fmt.Errorf("attach to the target's anonymous relay: %w", plainly(err))
	}
	p := &publisher{Conn: c, sender: sender, close: closing}
	p.sendTimer, p.waitTimer = p.stallTimer(), p.stallTimer()
	return p, nil
}

func (p *publisher) Close() { p.close() }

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
		return &topicside.Refusal{Kind: topicside.Fatal, Reason: "the target closed the link: " + describe(e)}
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
		return &topicside.Refusal{Kind: kindOf(state.Error), Reason: "the target rejected it: " + describe(state.Error)}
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

// kindOf goes by the two conditions to which AMQP itself gives a lasting meaning. The one
// refusal on record from Solace has another, and a text that names no cause.
func kindOf(e *amqp.Error) topicside.RefusalKind {
	if e.Condition == amqp.ErrCondMessageSizeExceeded || e.Condition == amqp.ErrCondUnauthorizedAccess {
		return topicside.Permanent
	}
	return topicside.Transient
}

// describe gives all that the peer said. Nobody has recorded what Solace puts in the info map.
func describe(e *amqp.Error) string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(e.Info)) {
		entries = append(entries, fmt.Sprintf("%s: %.200s", key, fmt.Sprint(e.Info[key])))
	}
	return fmt.Sprintf("%s (%s, info {%s})", e.Description, e.Condition, strings.Join(entries, ", "))
}
