package tap

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/deaths"
)

// Envelope is a parked message. Republished bare, a message's CC header would
// reach applications, its TTL would expire it and its user_id would be refused.
type Envelope struct {
	Message amqpside.Message
	Reason  string
	// Returning is set for a message that is owed to RabbitMQ, not to the target.
	Returning bool
	// Routed is set once the message's queues are known. Owed then names those
	// whose twins still lack it.
	Routed   bool
	Owed     []string
	ParkedAt time.Time
}

const (
	envelopeType    = "topicbridge.parked"
	envelopeVersion = 1

	headerVersion = "format_version"
	headerReason  = "reason"
	headerRecord  = "record"
	// A record too large for the headers, which must fit one frame, goes before
	// the body. Otherwise the body is left as it is: it may be at the size limit.
	headerRecordLength = "record_length"
	maxRecordInHeaders = 100_000
	maxReasonLength    = 1000
)

// textFields lists the message's text fields under their names in a record.
func textFields(m *amqpside.Message) map[string]*string {
	return map[string]*string{
		"exchange": &m.Exchange, "routing_key": &m.RoutingKey, "content_type": &m.ContentType,
		"content_encoding": &m.ContentEncoding, "correlation_id": &m.CorrelationID, "reply_to": &m.ReplyTo,
		"expiration": &m.Expiration, "message_id": &m.MessageID, "type": &m.Type, "user_id": &m.UserID, "app_id": &m.AppID,
		"cluster_id": &m.ClusterID,
	}
}

// Seal returns the message that stores e in the queue. It is larger than the
// original, so RabbitMQ may refuse it with ErrPrecondition: see SealInParts.
func (e *Envelope) Seal(queue string) *amqpside.Message { return e.seal(queue, maxRecordInHeaders) }

func (e *Envelope) seal(queue string, roomInHeaders int) *amqpside.Message {
	owed := make([]any, len(e.Owed))
	for i, name := range e.Owed {
		owed[i] = name
	}
	record := amqpside.Table{
		"returning": e.Returning, "routed": e.Routed, "owed": owed, "headers": e.Message.Headers, "delivery_mode": e.Message.DeliveryMode, "priority": e.Message.Priority,
	}
	if !e.Message.Timestamp.IsZero() {
		record["timestamp"] = e.Message.Timestamp
	}
	for name, field := range textFields(&e.Message) {
		if *field != "" {
			record[name] = *field
		}
	}

	sealed := &amqpside.Message{
		RoutingKey: queue,
		Headers:    amqpside.Table{headerVersion: int32(envelopeVersion), headerReason: e.Reason[:min(len(e.Reason), maxReasonLength)]},
		Properties: amqpside.Properties{Type: envelopeType, DeliveryMode: amqpside.Persistent, Timestamp: e.ParkedAt},
		Body:       e.Message.Body,
	}
	if text := amqpside.MarshalValue(record); len(text) <= roomInHeaders {
		sealed.Headers[headerRecord] = text
	} else {
		sealed.Headers[headerRecordLength] = int64(len(text))
		sealed.Body = slices.Concat([]byte(text), e.Message.Body)
	}
	return sealed
}

// OpenEnvelope reads a message from the parked queue: one that Seal made, or one
// that RabbitMQ dead-lettered from the tap.
func OpenEnvelope(m *amqpside.Message) (*Envelope, error) {
	if death, died := m.LastDeath(); died && !strings.HasPrefix(death.Queue, OverflowPrefix) { // those hold envelopes
		return openDeadLetter(*m, death), nil
	}
	if m.Type == partType {
		return nil, strayPart(m)
	}
	if version, _ := m.Headers[headerVersion].(int32); m.Type != envelopeType || version != envelopeVersion {
		return nil, fmt.Errorf("not a parked message of format %d", envelopeVersion)
	}
	e := &Envelope{ParkedAt: m.Timestamp, Message: amqpside.Message{Body: m.Body}}
	e.Reason, _ = m.Headers[headerReason].(string)
	text, _ := m.Headers[headerRecord].(string)
	if length, ok := m.Headers[headerRecordLength].(int64); ok && 0 <= length && length <= int64(len(m.Body)) {
		text, e.Message.Body = string(m.Body[:length]), m.Body[length:]
	}
	value, err := amqpside.UnmarshalValue(text)
	record, isTable := value.(amqpside.Table)
	if err != nil || !isTable {
		return nil, errors.Join(errors.New("the parked message's record is damaged"), err)
	}

	for name, field := range textFields(&e.Message) {
		*field, _ = record[name].(string)
	}
	if headers, _ := record["headers"].(amqpside.Table); len(headers) > 0 {
		e.Message.Headers = headers
	}
	e.Message.DeliveryMode, _ = record["delivery_mode"].(uint8)
	e.Message.Priority, _ = record["priority"].(uint8)
	e.Message.Timestamp, _ = record["timestamp"].(time.Time)
	e.Returning, _ = record["returning"].(bool)
	e.Routed, _ = record["routed"].(bool)
	owed, _ := record["owed"].([]any)
	for _, item := range owed {
		name, _ := item.(string)
		e.Owed = append(e.Owed, name)
	}
	return e, nil
}

// openDeadLetter undoes what dead-lettering did to a message of the tap.
func openDeadLetter(m amqpside.Message, death amqpside.Death) *Envelope {
	e := &Envelope{Reason: "RabbitMQ dead-lettered it from the tap: " + death.Reason}
	m.Exchange, m.RoutingKey, m.Expiration = death.Exchange, death.RoutingKeys[0], death.Expiration
	headers := maps.Clone(m.Headers)
	forgetDeliveries(headers)
	entries, _ := headers["x-death"].([]any)
	if entry, ok := entries[0].(amqpside.Table); ok {
		e.ParkedAt, _ = entry["time"].(time.Time)
		// RabbitMQ 3 strips the CC header, but the entry lists its keys.
		if keys, _ := entry["routing-keys"].([]any); len(keys) > 1 && headers["CC"] == nil {
			headers["CC"] = keys[1:]
		}
	}
	deaths.ForgetLast(headers, death.Queue)
	m.Headers = headers
	if len(headers) == 0 {
		m.Headers = nil
	}
	e.Message = m
	return e
}
