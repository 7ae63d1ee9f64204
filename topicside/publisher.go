package topicside

import "context"

// Publisher sends messages to the target over one connection.
//
// Send returns once the message is on its way, so that many can be in flight.
// It keeps no reference to the message. Messages arrive in the order of the
// calls, which must not be concurrent. An error other than a *Refusal means that
// the connection is of no more use.
type Publisher interface {
	Send(ctx context.Context, to Destination, m *Message) (Receipt, error)
	Close()
}

// Receipt is the pending outcome of one Send.
type Receipt interface {
	// Wait returns nil only if the target explicitly accepted the message. One
	// goroutine may wait while another sends.
	Wait(ctx context.Context) error
}

// Refusal is the target's answer that it does not take a message.
type Refusal struct {
	Kind   RefusalKind
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// RefusalKind tells whether sending again could help.
type RefusalKind uint8

const (
	// Transient is any refusal not known to be of another kind.
	Transient RefusalKind = iota
	// Permanent means that the message is unencodable, or that the target's answer
	// has AMQP's condition for too large or denied.
	Permanent
	// Unsubscribed means that nothing subscribes to the topic.
	Unsubscribed
	// Fatal means that the target closed the link for a Permanent cause, which
	// may lie in any of the messages in flight.
	Fatal
)
