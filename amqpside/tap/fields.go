package tap

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
)

const (
	// maxDepth bounds the stack of all that walks a table. It is about twice what
	// a frame of RabbitMQ's default size can hold. What lies deeper stays encoded, as bytes.
	maxDepth = 50_000
	// maxSharedText is the longest header whose strings are parts of one allocation.
	// Whoever keeps one of them keeps it all.
	maxSharedText = 1024
)

var errMalformed = errors.New("RabbitMQ sent a malformed message")

// The flags of a content header, in the order of the properties that they announce.
const (
	hasContentType = 1 << (15 - iota)
	hasContentEncoding
	hasHeaders
	hasDeliveryMode
	hasPriority
	hasCorrelationID
	hasReplyTo
	hasExpiration
	hasMessageID
	hasTimestamp
	hasType
	hasUserID
	hasAppID
	hasClusterID
)

// decoder reads AMQP 0-9-1 fields. Once it has failed, it gives zero values.
type decoder struct {
	rest   string
	clone  bool
	failed bool
}

// decodeProperties reads a content header, from its flags on, into m.
func decodeProperties(encoded []byte, m *amqpside.Message) error {
	d := decoder{rest: string(encoded), clone: len(encoded) > maxSharedText}
	flags := d.number(2)
	text := func(flag uint64) string {
		if flags&flag == 0 {
			return ""
		}
		return d.text(1)
	}
	m.ContentType = text(hasContentType)
	m.ContentEncoding = text(hasContentEncoding)
	if flags&hasHeaders != 0 {
		if entries := d.take(d.number(4)); entries != "" {
			m.Headers = d.table(entries, 0)
		}
	}
	if flags&hasDeliveryMode != 0 {
		m.DeliveryMode = uint8(d.number(1))
	}
	if flags&hasPriority != 0 {
		m.Priority = uint8(d.number(1))
	}
	m.CorrelationID = text(hasCorrelationID)
	m.ReplyTo = text(hasReplyTo)
	m.Expiration = text(hasExpiration)
	m.MessageID = text(hasMessageID)
	if flags&hasTimestamp != 0 {
		m.Timestamp = d.timestamp()
	}
	m.Type = text(hasType)
	m.UserID = text(hasUserID)
	m.AppID = text(hasAppID)
	m.ClusterID = text(hasClusterID)
	if d.failed {
		return errMalformed
	}
	return nil
}

// withoutHeaders returns a content header, from its flags on, less its table.
func withoutHeaders(encoded []byte) ([]byte, error) {
	d := decoder{rest: string(encoded)}
	flags := d.number(2)
	for _, flag := range []uint64{hasContentType, hasContentEncoding} {
		if flags&flag != 0 {
			d.text(1)
		}
	}
	tableStart := len(encoded) - len(d.rest)
	if flags&hasHeaders != 0 {
		d.text(4)
	}
	if d.failed {
		return nil, errMalformed
	}
	shorter := append(encoded[:tableStart], d.rest...)
	shorter[0] &^= hasHeaders >> 8
	return shorter, nil
}

func (d *decoder) take(length uint64) string {
	if length > uint64(len(d.rest)) {
		d.rest, d.failed = "", true
		return ""
	}
	taken := d.rest[:length]
	d.rest = d.rest[length:]
	return taken
}

// number reads an unsigned integer of so many bytes.
func (d *decoder) number(width uint64) (n uint64) {
	for _, b := range []byte(d.take(width)) {
		n = n<<8 | uint64(b)
	}
	return n
}

// text reads a string whose length is given in so many bytes.
func (d *decoder) text(width uint64) string {
	text := d.take(d.number(width))
	if d.clone {
		return strings.Clone(text)
	}
	return text
}

func (d *decoder) timestamp() time.Time { return time.Unix(int64(d.number(8)), 0) }

func (d *decoder) table(entries string, depth int) amqpside.Table {
	after := d.rest
	d.rest = entries
	table := amqpside.Table{}
	for d.rest != "" && !d.failed {
		name := d.text(1)
		table[name] = d.value(depth)
	}
	d.rest = after
	return table
}

func (d *decoder) array(values string, depth int) []any {
	after := d.rest
	d.rest = values
	array := []any{}
	for d.rest != "" && !d.failed {
		array = append(array, d.value(depth))
	}
	d.rest = after
	return array
}

// value knows the types that RabbitMQ does.
func (d *decoder) value(depth int) any {
	switch kind := d.number(1); kind {
	case 'S':
		return d.text(4)
	case 't':
		return d.number(1) != 0
	case 'b':
		return int8(d.number(1))
	case 'B':
		return uint8(d.number(1))
	case 's':
		return int16(d.number(2))
	case 'u':
		return uint16(d.number(2))
	case 'I':
		return int32(d.number(4))
	case 'i':
		return uint32(d.number(4))
	case 'l', 'L': // RabbitMQ reads both as signed
		return int64(d.number(8))
	case 'f':
		return math.Float32frombits(uint32(d.number(4)))
	case 'd':
		return math.Float64frombits(d.number(8))
	case 'D':
		scale := uint8(d.number(1))
		return amqpside.Decimal{Scale: scale, Value: int32(d.number(4))}
	case 'T':
		return d.timestamp()
	case 'x':
		return []byte(d.take(d.number(4)))
	case 'V':
		return nil
	case 'A', 'F':
		return d.container(kind == 'F', depth+1)
	default:
		d.failed = true
		return nil
	}
}

func (d *decoder) container(isTable bool, depth int) any {
	content := d.take(d.number(4))
	switch {
	case depth > maxDepth:
		return []byte(content)
	case isTable:
		return d.table(content, depth)
	default:
		return d.array(content, depth)
	}
}
