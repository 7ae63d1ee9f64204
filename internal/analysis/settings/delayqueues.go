package settings

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
)

// delayQueues tells delay queues from work queues by where their dead letters go. A topology
// does not show consumers, but a work queue's dead letters come to rest in a queue of their own.
func (g *deadLetterGraph) delayQueues() map[string]bool {
	hasConsumers := func(queue string) bool { return g.plan.Queue(queue).Options.Delays == mapper.DelaysNo }
	var firstLevels []string
	for queue, receivers := range g.receivers {
		if len(receivers) > 0 && !hasConsumers(queue) && (g.plan.Queue(queue).Options.Delays != "" || g.looksDelaying(queue)) {
			firstLevels = append(firstLevels, queue)
		}
	}
	nextLevels := func(queue string) []string {
		return slices.DeleteFunc(slices.Clone(g.receivers[queue]), func(next string) bool {
			return !g.passesOn(next) || g.isPublishedTo(next) || hasConsumers(next)
		})
	}
	delaying := map[string]bool{}
	for _, queue := range reach.From(firstLevels, nextLevels) {
		delaying[queue] = true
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
