package topicside

import "time"

// Message is a message as the target carries it. A zero value stands for an
// absent field.
type Message struct {
	Durable         bool
	Priority        uint8
	TTL             time.Duration
	MessageID       string
	CorrelationID   string
	Subject         string
	ReplyTo         Destination
	ContentType     string
	ContentEncoding string
	CreationTime    time.Time
	GroupID         string
	// MessageIDType and CorrelationIDType say what the text of each id stands for.
	MessageIDType, CorrelationIDType IDType
	// Properties are the application properties that selectors see: strings,
	// booleans, signed integers and floats.
	Properties map[string]any
	Body       []byte
	// Structured is set when the body is neither bytes nor text, but a map, a
	// sequence or some other value. Body then holds its AMQP 1.0 encoding.
	Structured bool
	// ValueType, if set, has Body sent as an AMQP value of that type and not as data:
	// "string", "symbol", "binary" or "null". A received message does not have it.
	ValueType string
	// Footer is an encoded footer section. A received message does not have it.
	Footer []byte
}

// IDType is the AMQP 1.0 type of a message id or a correlation id.
type IDType uint8

// The types of id, each with the form of its text.
const (
	StringID IDType = iota
	UUID            // 36 characters in lower case
	ULongID         // decimal
	BinaryID        // the bytes themselves
)

// Destination is a topic, or a queue addressed by its name.
type Destination struct {
	Name  string
	Queue bool
}

// String returns the destination's AMQP 1.0 address on Solace.
func (d Destination) String() string {
	if d.Queue {
		return "queue://" + d.Name
	}
	return "topic://" + d.Name
}
