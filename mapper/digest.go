package mapper

import (
	"math"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/sections"
	"github.com/topicbridge/topicbridge/topicside"
)

// The digests are a stored format: messages that carry them outlive an upgrade.
// They add up the entries of a map, which makes the order of no account.

// targetDigest leaves out whatever a broker that converts messages to a format
// of its own might change, since the bridge would then take its own for new.
func targetDigest(to topicside.Destination, m *topicside.Message) uint64 {
	var properties uint64
	for name, value := range m.Properties {
		if name != propMark && !strings.HasPrefix(name, "JMS") {
			properties += sections.Combine(xxhash.Sum64String(name), scalarDigest(value))
		}
	}
	destination := sections.Combine(xxhash.Sum64String(to.Name), boolDigest(to.Queue))
	var body uint64
	if !m.Structured { // a map has no one encoding
		body = xxhash.Sum64(m.Body)
	}
	return sections.Combine(destination, sections.Combine(properties, body))
}

// returnedDigest covers x-death like any header, so a dead letter is a new message.
// It leaves out the note of the reply-to, which the bridge may set after the mark.
func returnedDigest(m *amqpside.Message) uint64 {
	var headers uint64
	for name, value := range m.Headers {
		if name != headerReturned && name != headerReplyTo && !changedByRabbitMQ(name) {
			headers += sections.Combine(xxhash.Sum64String(name), fieldDigest(value))
		}
	}
	destination := sections.Combine(xxhash.Sum64String(m.Exchange), xxhash.Sum64String(m.RoutingKey))
	return sections.Combine(destination, sections.Combine(headers, xxhash.Sum64(m.Body)))
}

// changedByRabbitMQ reports whether the broker or a plugin may add, strip or
// rewrite the header between a publish and its delivery.
func changedByRabbitMQ(header string) bool {
	switch header {
	case "x-delivery-count", "x-acquired-count", "BCC", "timestamp_in_ms", "x-routed-by", "x-delay":
		return true
	default:
		// Expiring in the tap overwrites these, and x-death tells all that they do.
		return strings.HasPrefix(header, "x-last-death-")
	}
}

// fieldDigest digests the value of a header. Bytes count as a string.
func fieldDigest(value any) uint64 {
	var digest uint64
	switch v := value.(type) {
	case []byte:
		digest = xxhash.Sum64(v)
	case float32:
		digest = floatDigest(float64(v))
	case float64:
		digest = floatDigest(v)
	case time.Time:
		digest = uint64(v.Unix()) // AMQP 0-9-1 carries whole seconds
	case amqpside.Decimal:
		digest = sections.Combine(uint64(v.Scale), uint64(v.Value))
	case []any:
		for _, item := range v {
			digest = sections.Combine(digest, fieldDigest(item))
		}
	case amqpside.Table:
		for name, entry := range v {
			digest += sections.Combine(xxhash.Sum64String(name), fieldDigest(entry))
		}
	default:
		digest = scalarDigest(value)
	}
	return digest
}

// scalarDigest digests a string, a boolean, or an integer of any width. All other
// values have one digest.
func scalarDigest(value any) uint64 {
	switch v := value.(type) {
	case string:
		return xxhash.Sum64String(v)
	case bool:
		return boolDigest(v)
	case int:
		return uint64(v)
	case int8:
		return uint64(v)
	case int16:
		return uint64(v)
	case int32:
		return uint64(v)
	case int64:
		return uint64(v)
	case uint:
		return uint64(v)
	case uint8:
		return uint64(v)
	case uint16:
		return uint64(v)
	case uint32:
		return uint64(v)
	case uint64:
		return v
	default:
		return 0
	}
}

func boolDigest(value bool) uint64 {
	if value {
		return 1
	}
	return 0
}

func floatDigest(value float64) uint64 {
	if math.IsNaN(value) { // it has many encodings
		return math.MaxUint64
	}
	return math.Float64bits(value)
}
