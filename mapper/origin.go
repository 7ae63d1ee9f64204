package mapper

import (
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"strings"
	"sync/atomic"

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
