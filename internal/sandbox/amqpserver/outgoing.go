package amqpserver

import (
	"encoding/binary"
	"errors"
	"maps"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

// envelopeAllowance is what Solace's recorded max-message-size has over a default queue's maxMsgSize.
const envelopeAllowance = 1024

// outgoingLink gives a consumer's messages to its client.
type outgoingLink struct {
	session        *session
	handle         uint32
	consumer       *broker.Consumer
	presettled     bool
	maxMessageSize uint64 // zero: any

	deliveryCount uint32
	credit        uint32
	draining      bool
	released      bool

	// The message that is being sent, if any.
	delivery   *broker.Delivery
	deliveryID uint32
	unsent     []byte

	scheduled bool // guarded by the doorbell's mutex
}

func (s *session) attachOutgoing(request, answer *wire.Attach) *wire.Error {
	b, refusal := binding(request.Name, request.Source)
	if refusal != nil {
		return refusal
	}
	b.Selector, refusal = compileSelector(request.Source.Selector.Text)
	if refusal != nil {
		return refusal
	}
	l := &outgoingLink{
		session:        s,
		handle:         request.Handle,
		presettled:     request.SendMode == wire.SendSettled,
		maxMessageSize: request.MaxMessageSize,
	}
	b.Wake = l.schedule
	var err error
	if l.consumer, err = s.conn.client.Bind(b); err != nil {
		return consumeError(err)
	}
	s.links[l.handle] = l
	answer.Source, answer.Target, answer.SettleSecond = request.Source, request.Target, request.SettleSecond
	answer.MaxMessageSize = uint64(l.consumer.MaxMsgSize() + envelopeAllowance)
	if answer.Source.Dynamic {
		answer.Source.Address = l.consumer.Endpoint().Name
	}
	s.send(answer)
	return nil
}

func consumeError(err error) *wire.Error {
	condition := wire.NotAllowed
	switch {
	case errors.Is(err, broker.ErrQueueNotFound), errors.Is(err, broker.ErrEndpointNotFound):
		condition = wire.NotFound
	case errors.Is(err, broker.ErrPermissionDenied), errors.Is(err, broker.ErrSubscribeDenied), errors.Is(err, broker.ErrCreateDenied):
		condition = wire.UnauthorizedAccess
	case errors.Is(err, broker.ErrTooManyConsumers), errors.Is(err, broker.ErrLimit):
		condition = wire.ResourceLimitExceeded
	case errors.Is(err, broker.ErrEndpointDeleted):
		condition = wire.ResourceDeleted
	}
	return wire.Errorf(condition, "%v", err)
}

func (l *outgoingLink) schedule() { l.session.conn.bell.schedule(l) }

func (l *outgoingLink) transfer(*wire.Transfer) error {
	return wire.Errorf(wire.IllegalState, "a receiver cannot send transfers")
}

func (l *outgoingLink) flow(flow *wire.Flow) {
	if flow.LinkCredit != nil {
		l.credit = remaining(*flow.LinkCredit, l.deliveryCount, flow.DeliveryCount)
		l.consumer.SetCredit(int64(l.credit))
	}
	l.draining = flow.Drain
	if flow.Echo {
		l.sendFlow(false)
	}
	l.schedule()
}

func (l *outgoingLink) sendFlow(drained bool) {
	l.session.sendFlow(&wire.Flow{Handle: &l.handle, DeliveryCount: &l.deliveryCount, LinkCredit: &l.credit, Drain: drained})
}

func (l *outgoingLink) release() {
	l.released = true
	l.consumer.Close()
	maps.DeleteFunc(l.session.unsettled, func(_ uint32, u unsettled) bool { return u.link == l })
}

// pump sends until it runs out of messages, session window or room in the batch.
func (l *outgoingLink) pump() {
	s := l.session
	if l.released {
		return
	}
	for s.peerWindow > 0 {
		if s.conn.batchIsFull() {
			l.schedule()
			return
		}
		if l.delivery == nil {
			if problem := l.startDelivery(); problem != nil {
				s.endLink(l.handle, problem)
				return
			}
			if l.delivery == nil {
				break
			}
		}
		l.sendTransfer()
	}
	if l.draining && l.delivery == nil && !l.consumer.Pending() {
		l.consumer.SetCredit(0)
		l.deliveryCount += l.credit
		l.credit, l.draining = 0, false
		l.sendFlow(true)
	}
}

// startDelivery makes the consumer's next message, if any, the one being sent.
func (l *outgoingLink) startDelivery() *wire.Error {
	d, err := l.consumer.Take()
	if err != nil {
		return consumeError(err)
	}
	if d == nil {
		return nil
	}
	encoded, err := asDelivered(d)
	if err != nil {
		return wire.Errorf(wire.DecodeError, "%v", err)
	}
	if l.maxMessageSize > 0 && uint64(len(encoded)) > l.maxMessageSize {
		return wire.Errorf(wire.MessageSizeExceeded, "the next message has %d bytes", len(encoded))
	}
	s := l.session
	l.delivery, l.deliveryID, l.unsent = d, s.nextDeliveryID, encoded
	if !l.presettled {
		s.unsettled[l.deliveryID] = unsettled{link: l, delivery: d}
	}
	s.nextDeliveryID++
	l.deliveryCount++
	l.credit--
	return nil
}

// asDelivered writes the message's addresses as Solace does, however the publisher wrote them.
func asDelivered(d *broker.Delivery) ([]byte, error) {
	envelope, err := wire.ReadEnvelope(d.Encoded)
	if err != nil {
		return nil, err
	}
	replyTo := destination(envelope.ReplyTo.Name, unstated, envelope.ReplyTo.Kind.IsTopic())
	encoded, err := wire.Readdress(d.Encoded, jmsAddress(d.To), jmsAddress(replyTo))
	if err != nil || d.Failures == 0 {
		return encoded, err
	}
	return wire.RaiseDeliveryCount(encoded, d.Failures)
}

func (l *outgoingLink) sendTransfer() {
	s := l.session
	size := min(len(l.unsent), s.conn.frameSize-wire.TransferOverhead)
	more := size < len(l.unsent)
	s.send(&wire.Transfer{
		Handle:      l.handle,
		DeliveryID:  &l.deliveryID,
		DeliveryTag: binary.BigEndian.AppendUint32(nil, l.deliveryID),
		Settled:     l.presettled,
		More:        more,
		Payload:     l.unsent[:size],
	})
	s.nextOutgoingID++
	s.peerWindow--
	if more {
		l.unsent = l.unsent[size:]
		return
	}
	if l.presettled {
		l.consumer.Settle(l.delivery, broker.Acknowledge)
	}
	l.delivery, l.unsent = nil, nil
}
