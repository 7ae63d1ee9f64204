package reconcile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/sections"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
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

// judge gives a queue its verdict. returning is what the return queue held.
func (c *comparison) judge(it *subject, s stocks, returning Backlog) Queue {
	q := it.row()
	q.Waiting = s.backlog(it.ownCarriers()...)
	if why := cmp.Or(it.unseen, c.blind); why != "" {
		return q.with(CannotTell, why)
	}
	t := c.totals()
	q.Routed, q.Taken = new(t.routed), new(t.routed-t.missing+t.doubled+t.strays+t.native)

	// What was owed at the start has no trace, and dead letters never have one.
	unexplained := max(t.strays-c.deadLetters-s.opening.held(it.carriers()...)-s.opening.backedUp(it.carriers()...)-max(-s.parked(), 0), 0)
	if it.Mode == mapper.Moved && t.native > 0 {
		q.Reasons = []string{fmt.Sprintf("producers on the target sent its twin %s", messages(t.native))}
	} else {
		unexplained += max(t.native-returning.AtEnd, 0)
	}
	doubled := t.doubled
	if it.deadLetters != noDeadLetters {
		doubled = max(doubled-c.deadLetters, 0)
	}
	if t.missing+doubled+unexplained > 0 {
		q.Messages = c.name(func(e *entry) bool {
			return e.missing() > 0 || e.surplus() > 0 && (e.Routed > 0 && doubled > 0 || e.Routed == 0 && unexplained > 0)
		})
	}

	switch owed := s.owedAtEnd(it); {
	case t.missing > 0 && it.waits:
		q.Messages = nil
		return q.with(CannotTell, waitQueueUnseen)
	case t.missing > owed+returning.AtStart:
		q.Difference = t.missing - owed - returning.AtStart
		return q.with(Missing)
	case t.missing > owed:
		return q.with(CannotTell, returningAtStart(returning))
	case t.missing > 0 || s.stuck(it) > 0:
		q.Difference = cmp.Or(t.missing, s.stuck(it))
		return q.with(Behind, s.whereOwed(it)...)
	case doubled > 0 && doubled <= s.opening.backedUp(it.carriers()...):
		return q.with(CannotTell, "the copies could be messages that were waiting at the start, and look alike")
	case doubled+unexplained > 0:
		q.Difference = doubled + unexplained
		return q.with(Extra)
	default:
		return c.judgeAgreement(it, q, t, s)
	}
}

func (c *comparison) judgeAgreement(it *subject, q Queue, t totals, s stocks) Queue {
	if it.deadLetters != noDeadLetters {
		pastTheTap := it.deadLetters == byName && it.Mode == mapper.Mirror
		if c.deadLetters > 0 || s.stirred(it.Name) && (t.routed == 0 || pastTheTap) {
			return q.with(CannotTell, deadLettersUnseen)
		}
		q.Reasons = append(q.Reasons, "no dead letter reached its twin; RabbitMQ does not trace whether one reached the queue")
	}
	q.Tolerance = t.alike
	switch {
	case t.routed == 0:
		return q.with(NoTraffic)
	case t.alike == 0:
		return q.with(Exact)
	case t.alike < t.routed:
		return q.with(WithinTolerance, "some messages look just like others from outside the window")
	default:
		return q.with(CannotTell, "its messages look just like others from outside the window: try a longer one")
	}
}

// confirm holds a match against the twin's own counter. A watcher is not the twin: it also gets what
// the twin discards, and what the twin has stopped subscribing to since the watcher last looked.
func confirm(q Queue, first, last target.Tally) Queue {
	if !q.Verdict.matches() {
		return q
	}
	taken := last.Taken - first.Taken
	short := *q.Routed - q.Tolerance - taken
	switch {
	case first.Taken == target.Unknown || last.Taken == target.Unknown:
		return q.with(CannotTell, twinUncounted)
	case wasReset(first, last) || short > 0 && outgrewItsCounter(first, last):
		return q.with(CannotTell, twinReset)
	case short > 0:
		q.Taken, q.Tolerance, q.Difference = &taken, 0, short
		return q.with(Missing, "they reached the target, but its twin did not count them: it discarded them, or lacked a subscription for a while")
	default:
		return q
	}
}
