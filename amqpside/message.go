package amqpside

import "time"

// Table is an AMQP 0-9-1 field table. A value is nil (void), bool, int8, uint8,
// int16, uint16, int32, uint32, int64, float32, float64, Decimal, string,
// []byte, time.Time, []any or Table.
type Table map[string]any

// Decimal is Value divided by ten to the power of Scale.
type Decimal struct {
	Scale uint8
	Value int32
}

// Message is a message with the address it was first published to.
type Message struct {
	Exchange   string
	RoutingKey string
	Headers    Table
	Properties
	Body []byte
}

// Properties are the basic properties other than the headers. A zero value
// stands for an absent property.
type Properties struct {
	ContentType     string
	ContentEncoding string
	DeliveryMode    uint8
	Priority        uint8
	CorrelationID   string
	ReplyTo         string
	Expiration      string
	MessageID       string
	Timestamp       time.Time
	Type            string
	UserID          string
	AppID           string
	// ClusterID is read, but cannot be published.
	ClusterID string
}

// Persistent is the DeliveryMode of a message that survives a restart.
const Persistent = 2

// Death is one entry of the x-death header that RabbitMQ adds to a dead letter.
type Death struct {
	Queue       string
	Reason      string
	Exchange    string
	RoutingKeys []string // the key, then those of CC
	Expiration  string   // the per-message TTL it had
}

// LastDeath tells where the message was last dead-lettered, if it was.
func (m *Message) LastDeath() (Death, bool) {
	deaths, _ := m.Headers["x-death"].([]any)
	if len(deaths) == 0 {
		return Death{}, false
	}
	entry, ok := deaths[0].(Table)
	var d Death
	d.Queue, _ = entry["queue"].(string)
	d.Reason, _ = entry["reason"].(string)
	d.Exchange, _ = entry["exchange"].(string)
	d.Expiration, _ = entry["original-expiration"].(string)
	keys, _ := entry["routing-keys"].([]any)
	for _, item := range keys {
		key, _ := item.(string)
		d.RoutingKeys = append(d.RoutingKeys, key)
	}
	return d, ok && len(keys) > 0
}
