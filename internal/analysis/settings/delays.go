package settings

import (
	"maps"
	"slices"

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
		for _, queue := range g.connected(first, delaying, taken) {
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

// connected takes the queues that delay queues link to the first, and returns them sorted.
func (g *deadLetterGraph) connected(first string, delaying, taken map[string]bool) []string {
	queues := []string{first}
	taken[first] = true
	take := func(queue string) {
		if !taken[queue] {
			taken[queue] = true
			queues = append(queues, queue)
		}
	}
	for i := 0; i < len(queues); i++ {
		if delaying[queues[i]] {
			for _, receiver := range g.receivers[queues[i]] {
				take(receiver)
			}
		}
		for _, sender := range g.senders[queues[i]] {
			if delaying[sender] {
				take(sender)
			}
		}
	}
	slices.Sort(queues)
	return queues
}

// delayQueues tells delay queues from work queues by where their dead letters go. A topology
// does not show consumers, but a work queue's dead letters come to rest in a queue of their own.
func (g *deadLetterGraph) delayQueues() map[string]bool {
	delaying := map[string]bool{}
	var add func(queue string)
	add = func(queue string) {
		if delaying[queue] || g.plan.Queue(queue).Options.Delays == mapper.DelaysNo {
			return
		}
		delaying[queue] = true
		for _, next := range g.receivers[queue] {
			if g.passesOn(next) && !g.isPublishedTo(next) { // the next level of a chain
				add(next)
			}
		}
	}
	for queue, receivers := range g.receivers {
		if len(receivers) > 0 && (g.plan.Queue(queue).Options.Delays != "" || g.looksDelaying(queue)) {
			add(queue)
		}
	}
	return delaying
}

func (g *deadLetterGraph) looksDelaying(queue string) bool {
	receivers := g.receivers[queue]
	if g.isPublishedTo(queue) && g.comesBack(queue) {
		return false // a retry loop's work queue
	}
	if !g.expires(queue) {
		// Its messages would have to carry an expiration, so the evidence must be better.
		return !slices.ContainsFunc(receivers, func(receiver string) bool { return !g.looksLikeWork(receiver) || g.passesOn(receiver) })
	}
	if len(g.sources[queue]) == 0 && len(receivers) == 1 && len(g.senders[receivers[0]]) == 1 {
		return true // a scheduler, which is sent to by name and has its destination to itself
	}
	return slices.ContainsFunc(receivers, func(receiver string) bool {
		return g.looksLikeWork(receiver) || len(g.receivers[receiver]) > 0 || g.hasTiers(receiver)
	})
}

// looksLikeWork reports whether a queue that gets dead letters is more than a dead-letter queue.
// One that several queues with no TTL dead-letter to is taken for that, whoever else publishes to it.
func (g *deadLetterGraph) looksLikeWork(queue string) bool {
	rejecting := 0
	for _, sender := range g.senders[queue] {
		if !g.expires(sender) {
			rejecting++
		}
		if rejecting > 1 {
			return false
		}
	}
	return g.isPublishedTo(queue)
}

// passesOn reports whether what waits in a queue gets to another with no consumer's help.
func (g *deadLetterGraph) passesOn(queue string) bool {
	return g.expires(queue) && len(g.receivers[queue]) > 0
}

// comesBack reports whether a queue's dead letters return to it through queues that nothing else feeds.
func (g *deadLetterGraph) comesBack(queue string) bool {
	seen := map[string]bool{}
	for pending := slices.Clone(g.receivers[queue]); len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if next == queue {
			return true
		}
		if !seen[next] && !g.isPublishedTo(next) {
			seen[next] = true
			pending = append(pending, g.receivers[next]...)
		}
	}
	return false
}

// hasTiers reports whether the queues that dead-letter to one are a choice of delays:
// there are several, and they differ in their TTLs but not in the exchanges that feed them.
func (g *deadLetterGraph) hasTiers(queue string) bool {
	senders, ttls := g.senders[queue], map[int64]bool{}
	for _, sender := range senders {
		ttl, _ := g.settings[sender].Number("message-ttl")
		if !g.expires(sender) || ttls[ttl] || !slices.Equal(g.sources[sender], g.sources[senders[0]]) {
			return false
		}
		ttls[ttl] = true
	}
	return len(senders) > 1
}
