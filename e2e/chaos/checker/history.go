// Package checker accounts for the chaos test's messages. It knows what clients
// did and saw, and what the bridge told its users, and nothing of how it works.
package checker

import (
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// Span is a stretch of time, with both its ends. A zero To means that it has not ended.
type Span struct{ From, To time.Time }

func (s Span) open() bool { return s.To.IsZero() }

func (s Span) endsBefore(t time.Time) bool { return !s.open() && s.To.Before(t) }

func (s Span) overlaps(other Span) bool {
	return !s.endsBefore(other.From) && !other.endsBefore(s.From)
}

func (s Span) covers(other Span) bool {
	if other.From.Before(s.From) {
		return false
	}
	return s.open() || !other.open() && !s.To.Before(other.To)
}

// Spans holds stretches of time by queue.
type Spans map[string][]Span

func (s Spans) overlapping(queue string, span Span) (count int) {
	for _, other := range s[queue] {
		if other.overlaps(span) {
			count++
		}
	}
	return count
}

func (s Spans) cover(queue string, span Span) bool {
	return slices.ContainsFunc(s[queue], func(other Span) bool { return other.covers(span) })
}

// ID is a message's number: its place in [History.Messages].
type ID int

// Message is one publish.
type Message struct {
	Route script.Route
	// Side is where it was published.
	Side Side
	// Routed holds the moment at which RabbitMQ routed it.
	Routed    Span
	Confirmed bool
}

// Binding is one life of a queue's binding, as its application knows it.
type Binding struct {
	Queue string
	Route script.Route
	// Sure leaves out the calls that made and removed it. Possible takes them in.
	Sure, Possible Span
	// Fleeting is whether it was both made and removed during the run, so that a bridge may never have seen it.
	Fleeting bool
}

// Arrival is a message at a queue.
type Arrival struct {
	Queue string
	ID    ID
}

// Crash is a killed bridge or cutover.
type Crash struct {
	// At is a moment by which it had been killed.
	At time.Time
	// Waiting names the queues whose twins had copies waiting on RabbitMQ.
	Waiting []string
}

// CrashBounds is how many messages one crash may repeat to one queue.
type CrashBounds struct {
	// Always is for any queue, and IfWaiting is added for one whose twin had copies waiting.
	Always, IfWaiting int
}

func (b CrashBounds) of(crash Crash, queue string) int {
	if slices.Contains(crash.Waiting, queue) {
		return b.Always + b.IfWaiting
	}
	return b.Always
}

// History is all that the checker knows of a run.
type History struct {
	Messages []Message
	Bindings []Binding
	// Consumed counts what each queue's consumer acknowledged, on the side where it was then.
	Consumed map[Arrival]int
	// Copied counts what was found in mirrored twins.
	Copied map[Arrival]int

	// Deleted is when what was routed to a queue may have been deleted with it.
	Deleted Spans
	// Compared is when a queue was mirrored, and its twin was read before anything could empty it.
	Compared Spans
	// MaybeMoved is when a queue's consumer may have depended on the tap.
	MaybeMoved Spans
	// Doubled is when a cutover may have given a queue's consumer each message twice.
	Doubled Spans

	Crashes  []Crash
	PerCrash CrashBounds

	// Blind and Parked are what the bridge reported.
	Blind  Spans
	Parked map[Arrival]bool
}

// matches serves direct exchanges too, whose keys here have no wildcards.
func matches(binding, message script.Route) bool {
	return binding.Exchange == message.Exchange && matchWords(strings.Split(binding.Key, "."), strings.Split(message.Key, "."))
}

func matchWords(pattern, words []string) bool {
	switch {
	case len(pattern) == 0:
		return len(words) == 0
	case pattern[0] == "#":
		return matchWords(pattern[1:], words) || len(words) > 0 && matchWords(pattern, words[1:])
	case len(words) == 0:
		return false
	default:
		return (pattern[0] == "*" || pattern[0] == words[0]) && matchWords(pattern[1:], words[1:])
	}
}
