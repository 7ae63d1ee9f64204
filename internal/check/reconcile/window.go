package reconcile

import (
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// settle is how long a message that does not wait in a queue may take to reach its twin.
const settle = time.Second

// tallies are the twins' counters, by twin.
type tallies map[string]target.Tally

// edge is one end of the window: a moment at which RabbitMQ sampled its counters.
// The twins cannot be read at that very moment, so they are read on both sides of it.
type edge struct {
	stock
	at time.Time
	// Nothing that RabbitMQ routed after the moment is in before. All that it routed
	// until then is in after, or in the stock.
	before, after tallies
	// byName counts what was published to the default exchange.
	byName int64
	// history is each queue's count of publishes in the seconds until then.
	history map[string][]management.Sample
}

// window holds all the readings that a verdict by counters rests on.
type window struct {
	// earlier is from before the opening, with the counters of an earlier sampling.
	earlier          stock
	opening, closing edge
	// resetQueues and resetTwins name those whose counters have started again.
	resetQueues, resetTwins map[string]bool
	returnQueue             string
}

func (w *window) stocks() stocks { return stocks{w.opening.stock, w.closing.stock} }

// measure is what the readings say about one queue.
type measure struct {
	routed int64
	// The twin took untilClosing messages between the two readings before, and
	// withClosing until the last reading. Up to early of them were in flight at the opening.
	untilClosing, withClosing, early int64
	// owedAtStart and owedAtEnd are the most that had to wait for it.
	owedAtStart, owedAtEnd int64
	// queued is the part of owedAtEnd that the bridge was not keeping up with.
	queued int64
	// uncounted is how many more the bridge took than RabbitMQ counts as published.
	uncounted int64
	// returning is what twins had, and RabbitMQ was still to get by the return path.
	returning Backlog
}

func (w *window) measure(it *subject) measure {
	published := func(c counters) int64 { return c[it.Name].Published + c[it.standIn].Published }
	start := w.opening.before[it.Endpoint].Taken
	m := measure{
		routed:       published(w.closing.counters) - published(w.opening.counters),
		untilClosing: w.closing.before[it.Endpoint].Taken - start,
		withClosing:  w.closing.after[it.Endpoint].Taken - start,
		early:        w.opening.after[it.Endpoint].Taken - start,
		owedAtStart:  w.opening.backedUp(it.carriers()...) + max(-w.stocks().parked(), 0),
		owedAtEnd:    w.stocks().owedAtEnd(it),
		queued:       w.closing.backedUp(it.carriers()...),
		returning:    Backlog{AtStart: w.opening.after[w.returnQueue].Depth, AtEnd: w.closing.after[w.returnQueue].Depth},
	}
	if justBefore := published(w.opening.counters) - published(w.earlier.counters); justBefore >= 0 {
		m.early = min(m.early, justBefore+w.earlier.backedUp(it.carriers()...))
	}
	for _, queue := range it.carriers() {
		opening, closing := w.opening.counters[queue], w.closing.counters[queue]
		m.uncounted += max((closing.Acknowledged-opening.Acknowledged)-(closing.Published-opening.Published), 0)
		// What a busy bridge has in flight is in early. What a stalled one holds is not.
		if opening.Acknowledged == w.earlier.counters[queue].Acknowledged {
			m.owedAtStart += w.opening.inFlight(queue)
		}
	}
	return m
}

// unreadable says why the queue's counters cannot be compared, or returns "".
func (w *window) unreadable(it *subject) string {
	first, there := w.opening.before[it.Endpoint]
	last, stillThere := w.closing.after[it.Endpoint]
	_, declared := w.closing.counters[it.Name]
	switch {
	case it.unseen != "":
		return it.unseen
	case !declared && it.Mode != mapper.Moved:
		return "RabbitMQ has no such queue"
	case w.resetQueues[it.Name] || w.resetQueues[it.standIn]:
		return "RabbitMQ's counter was reset: the queue was declared anew, or a node or its statistics were restarted"
	case first.Taken == target.Unknown || last.Taken == target.Unknown:
		return twinUncounted
	case there != stillThere:
		return "its twin was made or deleted in the window"
	case w.resetTwins[it.Endpoint]:
		return twinReset
	}
	return ""
}

// isDeadMessageQueue reports whether another endpoint that holds or takes messages would move dead ones into the twin.
func (w *window) isDeadMessageQueue(twin string) bool {
	for name, last := range w.closing.after {
		first := w.opening.before[name]
		if name != twin && last.DeadMessageQueue == twin && (first.Depth > 0 || last.Taken != first.Taken) {
			return true
		}
	}
	return false
}

// gained is the least that a queue got in the window, to judge by its depth and its consumers.
// Unlike its count of publishes, those show messages of any origin.
func (w *window) gained(it *subject) int64 {
	opening, closing := w.opening.counters[it.Name], w.closing.counters[it.Name]
	if !opening.Measured {
		return 0
	}
	var recent int64 // its depth lags, and may lack these
	for _, s := range w.opening.history[it.Name] {
		recent = max(recent, opening.Published-s.Count)
	}
	passed := closing.Messages
	if !it.stream { // each of whose consumers acknowledges every message
		passed = max(passed, closing.Acknowledged-opening.Acknowledged)
	}
	if closing.Delivered > opening.Delivered {
		passed = max(passed, 1) // the others may be redeliveries
	}
	return passed - opening.Messages - recent
}

// resetQueues names the queues whose counters started again between two samplings. One that
// has since passed its old value gives itself away by a history that lacks that value.
// The earlier sampling was read before readAt, by the broker's clock.
func resetQueues(earlier counters, readAt time.Time, later edge) (queues []string) {
	for name, was := range earlier {
		forgets := func(s management.Sample) bool { return s.At.After(readAt) && s.Count < was.Published }
		if later.counters[name].Published < was.Published || slices.ContainsFunc(later.history[name], forgets) {
			queues = append(queues, name)
		}
	}
	return queues
}

// resetTwins names the twins whose counters started again between two readings.
func resetTwins(earlier, later tallies) (twins []string) {
	for name, was := range earlier {
		if now, exists := later[name]; !exists || wasReset(was, now) {
			twins = append(twins, name)
		}
	}
	return twins
}

func wasReset(first, last target.Tally) bool {
	tookUncounted := last.Taken == first.Taken && last.Newest != first.Newest
	return last.Taken < first.Taken || last.Newest < first.Newest || tookUncounted
}

// outgrewItsCounter reports whether a twin's depth rose by more than it counts as taken, as it does
// after a reset that traffic has covered up. A broker need not read both at one instant, so this is no proof.
func outgrewItsCounter(first, last target.Tally) bool {
	return last.Depth-first.Depth > last.Taken-first.Taken
}
