package amqpserver

import (
	"cmp"
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

const (
	// incomingWindow is how many transfers a peer may send ahead. It is renewed at half.
	incomingWindow = 1 << 15
	outgoingWindow = math.MaxInt32
)

// session is one channel of a connection, guarded by its mutex. Our end uses
// the same channel and handle numbers as the peer's.
type session struct {
	conn    *conn
	channel uint16
	links   map[uint32]link

	nextIncomingID uint32
	received       uint32 // transfers since the window was last announced

	nextOutgoingID uint32
	peerWindow     uint32 // transfers that the peer will still take
	nextDeliveryID uint32
	unsettled      map[uint32]unsettled // by delivery id
}

type unsettled struct {
	link     *outgoingLink
	delivery *broker.Delivery
}

// link is one of incomingLink, outgoingLink and detachedLink.
type link interface {
	flow(*wire.Flow)
	transfer(*wire.Transfer) error
	// release frees what the link holds in the broker and the connection.
	release()
}

// detachedLink stands in for a link that we ended, until the peer agrees.
type detachedLink struct{}

func (detachedLink) flow(*wire.Flow)               {}
func (detachedLink) transfer(*wire.Transfer) error { return nil }
func (detachedLink) release()                      {}

func (c *conn) begin(channel uint16, begin *wire.Begin) error {
	if channel > channelMax || c.sessions[channel] != nil || begin.RemoteChannel != nil {
		return wire.Errorf(wire.IllegalState, "cannot begin a session on channel %d", channel)
	}
	c.sessions[channel] = &session{
		conn:           c,
		channel:        channel,
		links:          map[uint32]link{},
		nextIncomingID: begin.NextOutgoingID,
		peerWindow:     begin.IncomingWindow,
		unsettled:      map[uint32]unsettled{},
	}
	c.send(channel, &wire.Begin{RemoteChannel: &channel, IncomingWindow: incomingWindow, OutgoingWindow: outgoingWindow})
	return nil
}

// handle acts on one frame. An error ends the whole connection.
func (s *session) handle(body wire.Body) error {
	switch body := body.(type) {
	case *wire.Transfer:
		return s.transfer(body)
	case *wire.Flow:
		return s.flow(body)
	case *wire.Attach:
		return s.attach(body)
	case *wire.Detach:
		return s.detach(body)
	case *wire.Disposition:
		s.disposition(body)
	case *wire.End:
		s.release()
		s.send(&wire.End{})
	default:
		return wire.Errorf(wire.IllegalState, "the connection is already open")
	}
	return nil
}

func (s *session) send(body wire.Body) { s.conn.send(s.channel, body) }

func (s *session) release() {
	for _, l := range s.links {
		l.release()
	}
	s.conn.links -= int64(len(s.links))
	delete(s.conn.sessions, s.channel)
}

func (s *session) link(handle uint32) (link, error) {
	l := s.links[handle]
	if l == nil {
		return nil, wire.Errorf(wire.UnattachedHandle, "no link has handle %d", handle)
	}
	return l, nil
}

func (s *session) attach(request *wire.Attach) error {
	if s.links[request.Handle] != nil {
		return wire.Errorf(wire.HandleInUse, "a link already has handle %d", request.Handle)
	}
	// Refused links count until the peer detaches them, so this bounds those too.
	if s.conn.links > 2*broker.MaxAMQPLinks {
		return wire.Errorf(wire.ResourceLimitExceeded, "too many links")
	}
	s.conn.links++
	answer := &wire.Attach{Name: request.Name, Handle: request.Handle, Role: !request.Role, SendMode: request.SendMode}

	var refusal *wire.Error
	switch limit := s.conn.client.MaxLinks(); {
	case s.conn.links > limit:
		refusal = wire.Errorf(wire.ResourceLimitExceeded, "the client profile allows %d links", limit)
	case request.Role == wire.Sender:
		refusal = s.attachIncoming(request, answer)
	default:
		refusal = s.attachOutgoing(request, answer)
	}
	if refusal != nil {
		s.conn.log.Info("AMQP link refused", "link", request.Name, "reason", refusal)
		s.send(answer)
		s.endLink(request.Handle, refusal)
	}
	return nil
}

// endLink detaches a link from our side.
func (s *session) endLink(handle uint32, reason *wire.Error) {
	if l := s.links[handle]; l != nil {
		l.release()
	}
	s.links[handle] = detachedLink{}
	s.send(&wire.Detach{Handle: handle, Closed: true, Error: reason})
}

func (s *session) detach(detach *wire.Detach) error {
	l, err := s.link(detach.Handle)
	if err != nil {
		return err
	}
	l.release()
	delete(s.links, detach.Handle)
	s.conn.links--
	if _, answered := l.(detachedLink); !answered {
		s.send(&wire.Detach{Handle: detach.Handle, Closed: detach.Closed})
	}
	return nil
}

func (s *session) transfer(transfer *wire.Transfer) error {
	l, err := s.link(transfer.Handle)
	if err != nil {
		return err
	}
	s.nextIncomingID++
	s.received++
	if s.received >= incomingWindow/2 {
		s.sendFlow(&wire.Flow{})
	}
	return l.transfer(transfer)
}

func (s *session) flow(flow *wire.Flow) error {
	wasShut := s.peerWindow == 0
	s.peerWindow = remaining(flow.IncomingWindow, s.nextOutgoingID, flow.NextIncomingID)
	if wasShut && s.peerWindow > 0 {
		for _, l := range s.links {
			if outgoing, ok := l.(*outgoingLink); ok {
				outgoing.schedule()
			}
		}
	}
	if flow.Handle == nil {
		if flow.Echo {
			s.sendFlow(&wire.Flow{})
		}
		return nil
	}
	l, err := s.link(*flow.Handle)
	if err != nil {
		return err
	}
	l.flow(flow)
	return nil
}

// remaining returns what is left of an allowance that the peer granted when it
// had seen only so much of what we sent. Nil means that it had seen nothing.
func remaining(granted, sent uint32, seen *uint32) uint32 {
	underway := sent
	if seen != nil {
		underway -= *seen
	}
	return granted - min(granted, underway)
}

// sendFlow completes flow with the session's state and sends it.
func (s *session) sendFlow(flow *wire.Flow) {
	flow.NextIncomingID, flow.IncomingWindow = new(s.nextIncomingID), incomingWindow
	flow.NextOutgoingID, flow.OutgoingWindow = s.nextOutgoingID, outgoingWindow
	s.received = 0
	s.send(flow)
}

func (s *session) disposition(d *wire.Disposition) {
	// Publishes are settled as they arrive, so a sender has nothing to tell us.
	if d.Role == wire.Sender || d.Outcome == wire.Undecided && !d.Settled {
		return
	}
	var verdict broker.Verdict
	switch d.Outcome {
	case wire.Accepted:
		verdict = broker.Acknowledge
	case wire.Rejected:
		verdict = broker.DeadLetter
	default:
		verdict = broker.Redeliver
	}
	for _, id := range s.unsettledBetween(d.First, d.Last) {
		u := s.unsettled[id]
		delete(s.unsettled, id)
		u.link.consumer.Settle(u.delivery, verdict)
	}
	if !d.Settled {
		s.send(&wire.Disposition{Role: wire.Sender, First: d.First, Last: d.Last, Settled: true, Outcome: d.Outcome})
	}
}

// unsettledBetween returns ids in order, without walking a range that is mostly empty.
func (s *session) unsettledBetween(first, last uint32) (ids []uint32) {
	span := last - first
	if uint64(span) < uint64(len(s.unsettled)) {
		for offset := range span + 1 {
			if _, ok := s.unsettled[first+offset]; ok {
				ids = append(ids, first+offset)
			}
		}
		return ids
	}
	for id := range s.unsettled {
		if id-first <= span {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b uint32) int { return cmp.Compare(a-first, b-first) })
	return ids
}
