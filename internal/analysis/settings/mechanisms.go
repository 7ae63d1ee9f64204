package settings

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
)

// Mechanism is a connected set of delay queues: queues that nobody consumes from, where
// messages wait until they expire and are dead-lettered. Its lists are sorted.
type Mechanism struct {
	// Queues are the delay queues, and Feeds the other queues that they deliver to.
	Queues, Feeds []string
	// DeadEnds are those of Queues whose twins would never pass a message on.
	DeadEnds []string
	// Exchanges are those to which delay queues are bound, and no other queue.
	Exchanges []string
	// Loop is set if all that waits in it was dead-lettered there, as in a retry loop.
	// Otherwise applications publish to it.
	Loop bool
	// ByName is set if it delivers through the default exchange, and so to legacy queues alone.
	ByName bool
	// Replaced is set once the config has signed off all of Queues.
	Replaced bool
}

// Mechanisms finds a vhost's delay mechanisms, whatever the modes of their queues.
// They are in the order of their first queues.
func Mechanisms(p *mapper.VhostPlan) []Mechanism { return newDeadLetterGraph(p).mechanisms() }

func (g *deadLetterGraph) mechanisms() (found []Mechanism) {
	delaying, taken, keepsAll := g.delayQueues(), map[string]bool{}, map[string]bool{}
	for i, f := range g.fates {
		if f.keepsAll() {
			keepsAll[g.plan.Queues[i].Name] = true
		}
	}
	for _, first := range slices.Sorted(maps.Keys(delaying)) {
		if taken[first] {
			continue
		}
		m := Mechanism{Loop: true, Replaced: true}
		for _, queue := range g.connected(first, delaying) {
			taken[queue] = true
			if !delaying[queue] {
				m.Feeds = append(m.Feeds, queue)
				continue
			}
			m.Queues = append(m.Queues, queue)
			if keepsAll[queue] {
				m.DeadEnds = append(m.DeadEnds, queue)
			}
			m.Loop = m.Loop && len(g.senders[queue]) > 0 && !g.isPublishedTo(queue)
			m.ByName = m.ByName || g.exchangeOf(queue) == ""
			m.Replaced = m.Replaced && g.plan.Queue(queue).Options.Delays == mapper.DelaysReplaced
		}
		if len(m.Feeds) > 0 { // or else one of them has consumers, and nothing tells which
			m.Exchanges = g.exchangesOnlyOf(m.Queues)
			found = append(found, m)
		}
	}
	return found
}

func (g *deadLetterGraph) exchangesOnlyOf(queues []string) (exchanges []string) {
	bound := map[string]int{}
	for _, queue := range queues {
		for _, exchange := range g.sources[queue] {
			bound[exchange]++
		}
	}
	for _, exchange := range slices.Sorted(maps.Keys(bound)) {
		if bound[exchange] == g.queuesBound[exchange] {
			exchanges = append(exchanges, exchange)
		}
	}
	return exchanges
}

// connected lists, sorted, the queues that delay queues link to the first.
func (g *deadLetterGraph) connected(first string, delaying map[string]bool) []string {
	queues := reach.From([]string{first}, func(queue string) []string {
		linked := slices.DeleteFunc(slices.Clone(g.senders[queue]), func(sender string) bool { return !delaying[sender] })
		if delaying[queue] {
			linked = append(linked, g.receivers[queue]...)
		}
		return linked
	})
	slices.Sort(queues)
	return queues
}
