package reconcile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/sections"
)

// maxNamed bounds the messages that a receipt names for a queue.
const maxNamed = 20

// fingerprint is the same for a message on both brokers.
type fingerprint [16]byte

func fingerprintOf(m *amqpside.Message) fingerprint {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q%q%q%q", m.Exchange, m.RoutingKey, m.MessageID, m.CorrelationID)
	if body, encoded := sections.Parse(m.Body); encoded {
		fmt.Fprint(hash, body.Digest) // an AMQP 1.0 value comes from the target in another encoding
	} else {
		hash.Write(m.Body)
	}
	return fingerprint(hash.Sum(nil))
}

// phase is where a trace stands. Both brokers are heard from before the window until
// after it, since they tell of one message at different times.
type phase uint8

const (
	beforeWindow phase = iota
	inWindow
	afterWindow
	// lastTraces is when the twins are no longer heard, so that all they showed gets its trace.
	lastTraces
)

// comparison pairs what RabbitMQ routed to a queue with what reached its twin.
type comparison struct {
	entries map[fingerprint]*entry
	// outstanding counts the window's messages that have not reached the twin.
	outstanding int64
	deadLetters int64
	// blind, if set, says why the comparison is incomplete.
	blind string
}

// entry counts the messages that have one fingerprint. Its Message has the counts of the whole trace.
type entry struct {
	Message
	routedInWindow, takenSinceOpening int64
	// fromTarget counts those of takenSinceOpening that were not sent by the bridge.
	fromTarget int64
}

func (e *entry) missing() int64 { return max(e.routedInWindow-e.Taken, 0) }
func (e *entry) surplus() int64 { return max(e.takenSinceOpening-e.Routed, 0) }

func (c *comparison) entry(identity fingerprint, m *amqpside.Message, at time.Time) *entry {
	if c.entries[identity] == nil {
		c.entries[identity] = &entry{Message: Message{
			Exchange: m.Exchange, RoutingKey: m.RoutingKey, MessageID: m.MessageID, CorrelationID: m.CorrelationID,
			Size: len(m.Body), FirstSeen: at.UTC().Truncate(time.Millisecond),
		}}
	}
	return c.entries[identity]
}

func (c *comparison) routed(e *entry, now phase) {
	c.outstanding -= e.missing()
	e.Routed++
	if now == inWindow {
		e.routedInWindow++
	}
	c.outstanding += e.missing()
}

// origin is how a message came to a twin.
type origin uint8

const (
	fromBridge origin = iota
	asDeadLetter
	fromTarget
)

func (c *comparison) taken(e *entry, from origin, now phase) {
	if now == lastTraces {
		return
	}
	c.outstanding -= e.missing()
	e.Taken++
	c.outstanding += e.missing()
	if now == beforeWindow {
		return
	}
	e.takenSinceOpening++
	switch from {
	case asDeadLetter:
		c.deadLetters++
	case fromTarget:
		e.fromTarget++
	case fromBridge:
	}
}

// totals sums a comparison's entries.
type totals struct {
	routed, missing int64
	// doubled were routed, and strays were not. native are strays from producers on the target.
	doubled, strays, native int64
	// alike counts messages that others with their fingerprint, from outside the window, could stand in for.
	alike int64
}

func (c *comparison) totals() (t totals) {
	for _, e := range c.entries {
		t.routed += e.routedInWindow
		t.missing += e.missing()
		t.alike += min(e.routedInWindow, max(e.Routed-e.Taken, 0)) - e.missing()
		if e.Routed > 0 {
			t.doubled += e.surplus()
		} else {
			t.native += e.fromTarget
			t.strays += e.surplus() - e.fromTarget
		}
	}
	return t
}

// name lists the first messages that are at fault.
func (c *comparison) name(atFault func(*entry) bool) (named []Message) {
	for _, e := range c.entries {
		if atFault(e) {
			named = append(named, e.Message)
		}
	}
	slices.SortFunc(named, func(a, b Message) int {
		return cmp.Or(a.FirstSeen.Compare(b.FirstSeen), cmp.Compare(a.MessageID, b.MessageID), cmp.Compare(a.RoutingKey, b.RoutingKey))
	})
	return named[:min(len(named), maxNamed)]
}
