package unconvertible

import (
	"bytes"
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/goamqp"
)

// isConvertible goes by what RabbitMQ 4.2.5 fails on.
func isConvertible(m *amqp.Message) bool {
	if p := m.Properties; p != nil && max(len(text(p.ContentType)), len(text(p.ContentEncoding))) > amqpside.MaxKeyBytes {
		return false
	}
	for name, value := range headersOf(m) {
		_, isULong := value.(uint64) // which RabbitMQ converts only outside a list or map
		if _, known := fieldValue(value); !known && !isULong && name != deaths {
			return false
		}
	}
	return true
}

// deaths is the annotation in which RabbitMQ itself tells of dead-lettering.
const deaths = "x-opt-deaths"

func headersOf(m *amqp.Message) map[string]any {
	headers := map[string]any{}
	for name, value := range m.ApplicationProperties {
		headers[name] = value
	}
	for key, value := range m.Annotations {
		if name := fmt.Sprint(key); strings.HasPrefix(name, "x-") {
			headers[name] = value
		}
	}
	return headers
}

// fieldValue gives a value a type of AMQP 0-9-1, and reports whether RabbitMQ could have.
// What has no such type becomes its text.
func fieldValue(value any) (field any, known bool) {
	switch v := value.(type) {
	case nil, bool, int8, uint8, int16, uint16, int32, uint32, int64, float32, float64, string, []byte:
		return value, true
	case amqp.Symbol:
		return string(v), true
	case time.Time:
		return time.Unix(v.Unix(), 0), true
	case uint64:
		if signed := int64(v); signed >= 0 {
			return signed, false
		}
	}
	known = true
	switch compound := reflect.ValueOf(value); compound.Kind() {
	case reflect.Slice:
		items := make([]any, compound.Len())
		for i := range items {
			item, knownItem := fieldValue(compound.Index(i).Interface())
			items[i], known = item, known && knownItem
		}
		return items, known
	case reflect.Map:
		table := amqpside.Table{}
		for key, entry := range compound.Seq2() {
			name, isText := key.Interface().(string)
			item, knownItem := fieldValue(entry.Interface())
			table[fmt.Sprint(key.Interface())] = item
			known = known && knownItem && isText && len(name) <= amqpside.MaxKeyBytes
		}
		return table, known
	default:
		return fmt.Sprint(value), false
	}
}

// convert gives a message the form that RabbitMQ gives those that it can convert.
func convert(wire *amqp.Message) (*amqpside.Message, error) {
	m := &amqpside.Message{Headers: amqpside.Table{}}
	for name, value := range headersOf(wire) {
		field, _ := fieldValue(value)
		switch name {
		case "x-exchange":
			m.Exchange, _ = field.(string)
		case "x-routing-key":
			m.RoutingKey, _ = field.(string)
		case "x-basic-type":
			m.Type, _ = field.(string)
		case deaths:
			m.Headers["x-death"] = convertDeaths(field)
		case "x-cc":
			m.Headers["CC"] = field
		case "x-delivery-count", "x-acquired-count": // they are of this queue
		default:
			m.Headers[name] = field
		}
	}
	if h := wire.Header; h != nil {
		convertHeader(h, m)
	}
	if p := wire.Properties; p != nil {
		convertProperties(p, m)
	}
	if wire.Data != nil {
		m.Body = bytes.Join(wire.Data, nil)
		return m, nil
	}
	body, err := goamqp.EncodeBody(wire)
	if err != nil {
		return nil, fmt.Errorf("encode a body: %w", err)
	}
	footer, err := (&amqp.Message{Footer: wire.Footer}).MarshalBinary()
	if err != nil {
		return nil, fmt.Errorf("encode a footer: %w", err)
	}
	m.Type, m.Body = "amqp-1.0", append(body, footer...)
	return m, nil
}

// convertDeaths renames the fields that x-death has under other names.
func convertDeaths(field any) []any {
	entries, _ := field.([]any)
	for _, entry := range entries {
		death, isTable := entry.(amqpside.Table)
		if !isTable {
			continue
		}
		death["time"] = death["first-time"]
		if ttl, expired := death["ttl"]; expired {
			death["original-expiration"] = fmt.Sprint(ttl)
		}
		for _, name := range []string{"first-time", "last-time", "ttl"} {
			delete(death, name)
		}
	}
	return entries
}

func convertHeader(h *amqp.MessageHeader, m *amqpside.Message) {
	const defaultPriority = 4
	if h.Durable {
		m.DeliveryMode = amqpside.Persistent
	}
	if h.Priority != defaultPriority {
		m.Priority = h.Priority
	}
	if h.TTL > 0 {
		m.Expiration = strconv.FormatInt(h.TTL.Milliseconds(), 10)
	}
}

func convertProperties(p *amqp.MessageProperties, m *amqpside.Message) {
	m.MessageID = convertID(p.MessageID, "x-message-id", m.Headers)
	m.CorrelationID = convertID(p.CorrelationID, "x-correlation-id", m.Headers)
	m.ContentType, m.ContentEncoding = text(p.ContentType), text(p.ContentEncoding)
	m.UserID, m.AppID, m.ReplyTo = string(p.UserID), text(p.GroupID), text(p.ReplyTo)
	if escaped, isQueue := strings.CutPrefix(m.ReplyTo, "/queues/"); isQueue {
		if queue, err := url.PathUnescape(escaped); err == nil {
			m.ReplyTo = queue
		}
	}
	if p.CreationTime != nil {
		m.Timestamp = time.Unix(p.CreationTime.Unix(), 0)
	}
}

// convertID moves an id that its property cannot hold to the given header.
func convertID(id any, header string, headers amqpside.Table) string {
	switch v := id.(type) {
	case nil:
		return ""
	case amqp.UUID:
		return "urn:uuid:" + v.String()
	case uint64:
		return strconv.FormatUint(v, 10)
	case string:
		if len(v) <= amqpside.MaxKeyBytes {
			return v
		}
	}
	headers[header], _ = fieldValue(id)
	return ""
}

func text(field *string) string {
	if field == nil {
		return ""
	}
	return *field
}
