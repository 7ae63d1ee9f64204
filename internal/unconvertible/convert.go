package unconvertible

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/goamqp"
	"github.com/topicbridge/topicbridge/internal/sections"
)

// isConvertible goes by what RabbitMQ 4.2.5 fails on.
func isConvertible(m *amqp.Message) bool {
	if p := m.Properties; p != nil && max(len(goamqp.OrZero(p.ContentType)), len(goamqp.OrZero(p.ContentEncoding))) > amqpside.MaxKeyBytes {
		return false
	}
	if kind, set := m.Annotations[basicType]; set && !isShortText(kind) {
		return false
	}
	for name, value := range headersOf(m) {
		if _, known := fieldValue(value); !known && name != deaths {
			return false
		}
	}
	return true
}

// Annotations to which RabbitMQ itself gives a meaning.
const (
	deaths        = "x-opt-deaths"
	basicType     = "x-basic-type"
	deliveryCount = "x-delivery-count"
)

func isShortText(value any) bool {
	text, isText := value.(string)
	return isText && len(text) <= amqpside.MaxKeyBytes
}

// headersOf leaves out those whose names are too long, as RabbitMQ does.
func headersOf(m *amqp.Message) map[string]any {
	headers := map[string]any{}
	maps.Copy(headers, m.ApplicationProperties)
	for key, value := range m.Annotations {
		if name := fmt.Sprint(key); strings.HasPrefix(name, "x-") {
			headers[name] = value
		}
	}
	maps.DeleteFunc(headers, func(name string, _ any) bool { return !isShortText(name) })
	return headers
}

// fieldValue gives a value a type of AMQP 0-9-1, and reports whether RabbitMQ could have.
// What has no such type becomes its text.
func fieldValue(value any) (field any, known bool) {
	switch v := value.(type) {
	case nil, bool, int8, uint8, int16, uint16, int32, uint32, int64, float32, float64, string, []byte:
		return value, true
	case time.Time:
		return time.Unix(v.Unix(), 0), true
	case uint64:
		if signed := int64(v); signed >= 0 {
			return signed, true
		}
		return strconv.FormatUint(v, 10), true
	case []any:
		return fieldArray(v)
	case map[string]any:
		return fieldTable(v)
	case map[any]any:
		return fieldTable(v)
	}
	if char, isChar := goamqp.Described(value); isChar {
		return fmt.Sprint(char), false
	}
	return fmt.Sprint(value), false
}

func fieldArray(list []any) (items []any, known bool) {
	items, known = make([]any, len(list)), true
	for i, value := range list {
		item, knownItem := fieldValue(value)
		_, isULong := value.(uint64) // which RabbitMQ converts anywhere else
		items[i], known = item, known && knownItem && !isULong
	}
	return items, known
}

func fieldTable[K comparable](entries map[K]any) (table amqpside.Table, known bool) {
	table, known = amqpside.Table{}, true
	for key, value := range entries {
		name, _ := fieldValue(key)
		item, knownItem := fieldValue(value)
		table[fmt.Sprint(name)] = item
		known = known && knownItem && isShortText(key)
	}
	return table, known
}

// convert gives a message the form that RabbitMQ gives those that it can convert.
func convert(wire *delivery) *amqpside.Message {
	m := &amqpside.Message{Headers: amqpside.Table{}}
	for name, value := range headersOf(&wire.Message) {
		field, _ := fieldValue(value)
		switch name {
		case "x-exchange":
			m.Exchange, _ = field.(string)
		case "x-routing-key":
			m.RoutingKey, _ = field.(string)
		case basicType:
			m.Type = fmt.Sprint(field)
		case deaths:
			m.Headers["x-death"] = convertDeaths(field)
		case "x-cc":
			m.Headers["CC"] = field
		case deliveryCount, "x-acquired-count": // they are of this queue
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
	data, isData := sections.Data(wire.encodedBody)
	m.Body = data
	if !isData {
		m.Type, m.Body = "amqp-1.0", wire.encodedBody
	}
	return m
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
	m.ContentType, m.ContentEncoding = goamqp.OrZero(p.ContentType), goamqp.OrZero(p.ContentEncoding)
	m.UserID, m.AppID, m.ReplyTo = string(p.UserID), goamqp.OrZero(p.GroupID), goamqp.OrZero(p.ReplyTo)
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
		if isShortText(v) {
			return v
		}
	}
	headers[header], _ = fieldValue(id)
	return ""
}
