package checker

import (
	"slices"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// Check accounts for every message at every queue.
func Check(h *History) Verdict {
	c := &check{History: h, matching: map[queueRoute][]Binding{}, repeated: map[queueCrash]int{}}
	for i, m := range h.Messages {
		if m.Confirmed {
			c.verdict.Confirmed++
		}
		for _, queue := range script.Queues {
			c.account(Arrival{queue, ID(i)}, m)
		}
	}
	return c.verdict
}

type check struct {
	*History
	verdict  Verdict
	matching map[queueRoute][]Binding
	// repeated counts the duplicates that have been put down to each crash.
	repeated map[queueCrash]int
}

type queueRoute struct {
	queue string
	route script.Route
}

type queueCrash struct {
	queue string
	crash int
}

func (c *check) account(a Arrival, m Message) {
	var ever, possible, sure, lasting bool
	for _, b := range c.bindingsFor(a.Queue, m.Route) {
		ever = ever || !m.Routed.endsBefore(b.Possible.From)
		possible = possible || b.Possible.overlaps(m.Routed)
		if b.Sure.covers(m.Routed) {
			sure = true
			lasting = lasting || !b.Fleeting
		}
	}
	if !ever && c.Consumed[a]+c.Copied[a] > 0 {
		c.fault(Stray, a)
	}
	c.boundDuplicates(a, m)

	owed := sure && m.Confirmed && c.Deleted.overlapping(a.Queue, m.Routed) == 0
	if !owed {
		if possible {
			c.verdict.May++
		}
		return
	}
	blind := c.Blind.overlapping(a.Queue, m.Routed) > 0
	// Until a queue is moved, its messages are in the legacy queue whatever the tap missed.
	tapOnly := c.MaybeMoved.overlapping(a.Queue, m.Routed) > 0
	c.tally(&c.verdict.Consumers, Fault{Lost, a}, c.Consumed[a], blind && tapOnly)
	if lasting && c.Compared.cover(a.Queue, m.Routed) {
		c.tally(&c.verdict.Twins, Fault{NotCopied, a}, c.Copied[a], blind)
	}
}

func (c *check) bindingsFor(queue string, route script.Route) []Binding {
	key := queueRoute{queue, route}
	if _, known := c.matching[key]; !known {
		c.matching[key] = slices.DeleteFunc(slices.Clone(c.Bindings), func(b Binding) bool {
			return b.Queue != queue || !matches(b.Route, route)
		})
	}
	return c.matching[key]
}

func (c *check) tally(t *Tally, ifMissing Fault, arrivals int, excusable bool) {
	if excusable {
		t.Excusable++
	}
	switch {
	case arrivals > 0:
		t.Arrived++
	case c.Parked[ifMissing.Arrival]:
		t.Parked++
	case excusable:
		t.Blind++
	default:
		t.Missing++
		c.fault(ifMissing.Kind, ifMissing.Arrival)
	}
}

// boundDuplicates allows one for each cutover that the message was published in,
// and puts each of the rest down to a different crash after it. Messages come
// in order of time, so taking the earliest crashes leaves the most for the others.
func (c *check) boundDuplicates(a Arrival, m Message) {
	extra := c.Consumed[a] - 1
	if extra <= 0 {
		return
	}
	c.verdict.Duplicates += extra
	extra -= c.Doubled.overlapping(a.Queue, m.Routed)
	for i, crash := range c.Crashes {
		key := queueCrash{a.Queue, i}
		if extra > 0 && crash.At.After(m.Routed.From) && c.repeated[key] < c.PerCrash.of(crash, a.Queue) {
			c.repeated[key]++
			extra--
		}
	}
	if extra > 0 {
		c.fault(Duplicated, a)
	}
}

func (c *check) fault(kind Kind, a Arrival) {
	c.verdict.Faults = append(c.verdict.Faults, Fault{kind, a})
}
