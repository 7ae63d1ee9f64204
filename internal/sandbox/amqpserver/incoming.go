package amqpserver

import (
	"cmp"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

const (
	// linkCredit is how many messages a publisher may send ahead. It is renewed at half.
	linkCredit = 1 << 13
	// maxAssembling bounds the partly received messages of one connection.
	maxAssembling = 4 * broker.MaxMessageSize
)

// incomingLink takes messages from a publisher.
type incomingLink struct {
	session    *session
	handle     uint32
	address    string // empty: the anonymous relay
	capability kind
	presettled bool

	deliveryCount uint32
	grantedAt     uint32 // deliveryCount when credit was last granted
	receiving     bool
	current       arrival
	lastRefusal   string
}

// arrival is a message that is being received.
type arrival struct {
	id      uint32
	format  uint32
	settled bool
	tooLong bool
	encoded []byte
}

func (s *session) attachIncoming(request, answer *wire.Attach) *wire.Error {
	target := cmp.Or(request.Target, &wire.Terminus{})
	switch {
	case target.Coordinator:
		return wire.Errorf(wire.NotImplemented, "transactions are not supported")
	case target.Dynamic:
		return wire.Errorf(wire.NotImplemented, "the sandbox makes temporary queues for receivers only")
	}
	l := &incomingLink{
		session:       s,
		handle:        request.Handle,
		address:       target.Address,
		capability:    kindOf(target),
		presettled:    request.SendMode == wire.SendSettled,
		deliveryCount: request.DeliveryCount,
	}
	s.links[l.handle] = l
	answer.Source, answer.Target = request.Source, target
	s.send(answer)
	l.grantCredit()
	return nil
}

func (l *incomingLink) grantCredit() {
	l.grantedAt = l.deliveryCount
	l.session.sendFlow(&wire.Flow{Handle: &l.handle, DeliveryCount: &l.deliveryCount, LinkCredit: new(uint32(linkCredit))})
}

func (l *incomingLink) creditIsLow() bool { return l.deliveryCount-l.grantedAt >= linkCredit/2 }

func (l *incomingLink) flow(flow *wire.Flow) {
	if flow.DeliveryCount != nil && !l.receiving {
		l.deliveryCount = *flow.DeliveryCount
	}
	if flow.Echo || l.creditIsLow() {
		l.grantCredit()
	}
}

func (l *incomingLink) transfer(t *wire.Transfer) error {
	if !l.receiving {
		if t.DeliveryID == nil {
			return wire.Errorf(wire.InvalidField, "a message's first transfer needs a delivery-id")
		}
		l.receiving = true
		l.current = arrival{id: *t.DeliveryID, format: t.MessageFormat, settled: l.presettled}
	}
	l.current.settled = l.current.settled || t.Settled
	if err := l.collect(t.Payload); err != nil {
		return err
	}
	if t.More && !t.Aborted {
		return nil
	}
	if !t.Aborted {
		l.answer(l.publish())
	}
	l.release()
	l.receiving = false
	l.deliveryCount++
	if l.creditIsLow() {
		l.grantCredit()
	}
	return nil
}

// collect copies a frame's payload. The rest of a message that is too long is skipped.
func (l *incomingLink) collect(payload []byte) error {
	c := l.session.conn
	if l.current.tooLong || len(l.current.encoded)+len(payload) > broker.MaxMessageSize {
		l.current.tooLong = true
		l.release()
		return nil
	}
	l.current.encoded = append(l.current.encoded, payload...)
	c.assembling += len(payload)
	if c.assembling > maxAssembling {
		return wire.Errorf(wire.ResourceLimitExceeded, "too many bytes of unfinished messages")
	}
	return nil
}

func (l *incomingLink) release() {
	l.session.conn.assembling -= len(l.current.encoded)
	l.current.encoded = nil
}

func (l *incomingLink) publish() *wire.Error {
	m := &l.current
	if m.tooLong {
		return l.refuse(broker.ErrMessageTooLong)
	}
	if m.format != 0 {
		return wire.Errorf(wire.NotImplemented, "message format %d is not supported", m.format)
	}
	envelope, err := wire.ReadEnvelope(m.encoded)
	if err != nil {
		return wire.Errorf(wire.DecodeError, "%v", err)
	}
	address := cmp.Or(l.address, envelope.To.Name)
	if address == "" {
		return wire.Errorf(wire.InvalidField, "a message on the anonymous relay needs a to address")
	}
	to := destination(address, l.capability, envelope.To.Kind.IsTopic())
	message := broker.Message{Encoded: m.encoded, Priority: envelope.Priority, TTL: envelope.TTL, Direct: m.settled}
	if err := l.session.conn.client.Publish(to, message); err != nil {
		return l.refuse(err)
	}
	return nil
}

// refuse words every refusal like the one public report of a rejection by Solace, which
// names no cause, so that no client comes to rely on what nobody has seen. The log has the
// cause, each time that it changes.
func (l *incomingLink) refuse(cause error) *wire.Error {
	if text := cause.Error(); text != l.lastRefusal {
		l.lastRefusal = text
		l.session.conn.log.Info("refused a message", "cause", text)
	}
	return wire.Errorf(wire.NotAllowed, "SMF AD ack response error")
}

func (l *incomingLink) answer(rejection *wire.Error) {
	s, id := l.session, l.current.id
	switch {
	case l.current.settled:
	case rejection == nil:
		s.conn.accept(s.channel, id)
	default:
		s.send(&wire.Disposition{
			Role: wire.Receiver, First: id, Last: id, Settled: true, Outcome: wire.Rejected, Error: rejection,
		})
	}
}
