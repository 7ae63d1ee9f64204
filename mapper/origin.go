package mapper

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// The bridge knows its own messages on either broker by an origin mark:
//
//	2:<id>:<digest>
//
// The digest covers the destination, the body and the properties or headers, so
// a mark that an application copies onto another message does not hold there.
// The id is unique, which tells a message republished unchanged from the first.
//
// A mark without the prefix is of the first format: a digest of the destination
// and the body alone. Those are still read, and no longer written.
const (
	markPrefix = "2:"
	propMark   = bridgePrefix + "mark"
	// headerReturned holds the mark, a space, and the topic it was published to.
	headerReturned = "x-topicbridge-returned"
	// headerReplaced holds what its properties said of the headers that were restored from that topic.
	headerReplaced = "x-topicbridge-replaced"
)

// An id is this process's name, a hyphen, and the count of its marks.
var (
	processName = randomName()
	markCount   atomic.Uint64
)

func randomName() string {
	var name [8]byte
	_, _ = rand.Read(name[:]) // it never fails
	return hex.EncodeToString(name[:])
}

// Mark sets a new mark by which IsMarked recognises m, at that destination alone.
// It must follow any change to m's properties.
func Mark(to topicside.Destination, m *topicside.Message) {
	m.Properties[propMark] = newMark(targetDigest(to, m))
}

// IsMarked reports whether m is as the bridge itself sent it there.
func IsMarked(to topicside.Destination, m *topicside.Message) bool {
	_, marked := MarkID(to, m)
	return marked
}

// MarkID is IsMarked, and also gives the mark's id. No two calls of Mark set the
// same id, so a second sighting of one is a redelivery, or a message republished
// unchanged. The id is "" for a mark of the first format.
func MarkID(to topicside.Destination, m *topicside.Message) (id string, marked bool) {
	mark, present := m.Properties[propMark].(string)
	if !present {
		return "", false
	}
	if !strings.HasPrefix(mark, markPrefix) {
		return "", mark == firstFormatMark(m.Body, to.String())
	}
	return checkMark(mark, targetDigest(to, m))
}

// ReturnedID reports whether m is as ToRabbitMQ made it, and gives its mark's id.
// The id is as for MarkID.
func ReturnedID(m *amqpside.Message) (id string, returned bool) {
	id, _, returned = readReturned(m)
	return id, returned
}

// Unmark makes a returned message a new one, which Decide sends to all its twins.
func Unmark(m *amqpside.Message) {
	delete(m.Headers, headerReturned)
}

// RenewMark gives a returned message another id, for another attempt to publish it.
// An attempt that RabbitMQ rejected may still have reached some queues.
func RenewMark(m *amqpside.Message) {
	if _, topic, returned := readReturned(m); returned {
		markReturned(m, topic)
	}
}

func markReturned(m *amqpside.Message, topic string) {
	m.Headers[headerReturned] = newMark(returnedDigest(m)) + " " + topic
}

// readReturned also gives the topic from which the bridge brought the message.
func readReturned(m *amqpside.Message) (id, topic string, returned bool) {
	value, present := m.Headers[headerReturned].(string)
	if !present {
		return "", "", false
	}
	mark, topic, _ := strings.Cut(value, " ")
	if !strings.HasPrefix(mark, markPrefix) {
		deaths := amqpside.MarshalValue(m.Headers["x-death"])
		return "", topic, mark == firstFormatMark(m.Body, m.Exchange, m.RoutingKey, deaths)
	}
	id, returned = checkMark(mark, returnedDigest(m))
	return id, topic, returned
}

func newMark(digest uint64) string {
	mark := make([]byte, 0, 64) // enough for any, and so on the stack
	mark = append(mark, markPrefix...)
	mark = append(mark, processName...)
	mark = append(mark, '-')
	mark = strconv.AppendUint(mark, markCount.Add(1), 16)
	mark = append(mark, ':')
	mark = strconv.AppendUint(mark, digest, 16)
	return string(mark)
}

// checkMark returns the id of a mark that has the given digest.
func checkMark(mark string, digest uint64) (id string, holds bool) {
	id, text, _ := strings.Cut(strings.TrimPrefix(mark, markPrefix), ":")
	written, err := strconv.ParseUint(text, 16, 64)
	if err != nil || written != digest || id == "" {
		return "", false
	}
	return id, true
}

func firstFormatMark(body []byte, destination ...string) string {
	var hash xxhash.Digest
	hash.Reset()
	for _, part := range destination {
		_, _ = hash.WriteString(part) // a hash takes every write
		_, _ = hash.WriteString("\x00")
	}
	_, _ = hash.Write(body)
	return strconv.FormatUint(hash.Sum64(), 16)
}

// The digests are a stored format: messages that carry them outlive an upgrade.
// They add up the entries of a map, which makes the order of no account.

// targetDigest leaves out whatever a broker that converts messages to a format
// of its own might change, since the bridge would then take its own for new.
func targetDigest(to topicside.Destination, m *topicside.Message) uint64 {
	var properties uint64
	for name, value := range m.Properties {
		if name != propMark && !strings.HasPrefix(name, "JMS") {
			properties += combine(xxhash.Sum64String(name), scalarDigest(value))
		}
	}
	destination := combine(xxhash.Sum64String(to.Name), boolDigest(to.Queue))
	var body uint64
	if !m.Structured { // a map has no one encoding
		body = xxhash.Sum64(m.Body)
	}
	return combine(destination, combine(properties, body))
}

// returnedDigest covers x-death like any header, so a dead letter is a new message.
// It leaves out the note of the reply-to, which the bridge may set after the mark.
func returnedDigest(m *amqpside.Message) uint64 {
	var headers uint64
	for name, value := range m.Headers {
		if name != headerReturned && name != headerReplyTo && !changedByRabbitMQ(name) {
			headers += combine(xxhash.Sum64String(name), fieldDigest(value))
		}
	}
	destination := combine(xxhash.Sum64String(m.Exchange), xxhash.Sum64String(m.RoutingKey))
	return combine(destination, combine(headers, xxhash.Sum64(m.Body)))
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
		digest = combine(uint64(v.Scale), uint64(v.Value))
	case []any:
		for _, item := range v {
			digest = combine(digest, fieldDigest(item))
		}
	case amqpside.Table:
		for name, entry := range v {
			digest += combine(xxhash.Sum64String(name), fieldDigest(entry))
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

// combine digests an ordered pair.
func combine(first, second uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:8], first)
	binary.LittleEndian.PutUint64(pair[8:], second)
	return xxhash.Sum64(pair[:])
}
