package settings

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
)

// deadLetterGraph has an edge from each queue to every other that its dead letters may reach.
type deadLetterGraph struct {
	*tracer
	fates []fate // in the order of the plan's queues
	// receivers and senders are the edges' far ends, by queue.
	receivers, senders reach.Graph[string]
	// behind holds, by dead-letter exchange, the queues that any key may reach.
	behind map[string][]string
	// sources are the exchanges that each queue is bound to, sorted.
	sources map[string][]string
	// queuesBound counts the queues of each exchange.
	queuesBound map[string]int
	// published holds the exchanges that have, or are downstream of, publishers for sure.
	published map[string]bool
}

func newDeadLetterGraph(p *mapper.VhostPlan) *deadLetterGraph {
	t := newTracer(p)
	g := &deadLetterGraph{
		tracer: t, fates: t.fates(), receivers: reach.Graph[string]{}, senders: reach.Graph[string]{},
		sources: map[string][]string{}, queuesBound: map[string]int{}, behind: map[string][]string{},
	}
	if len(t.settings) == 0 {
		return g
	}
	for _, queue := range slices.Sorted(maps.Keys(t.settings)) {
		g.link(queue, g.receiversOf(queue))
	}
	for i, f := range g.fates {
		// The key that takes a retry back may be one that it got from its work queue.
		if work := p.Queues[i].Name; f.waitQueue != nil && !slices.Contains(g.receivers[f.waitQueue.Name], work) {
			g.link(f.waitQueue.Name, []string{work})
		}
	}
	for queue, bindings := range t.plan.Router.QueueBindings() {
		for _, b := range bindings {
			g.sources[queue] = append(g.sources[queue], b.Source)
		}
		g.sources[queue] = slices.Compact(slices.Sorted(slices.Values(g.sources[queue])))
		for _, exchange := range g.sources[queue] {
			g.queuesBound[exchange]++
		}
	}
	g.findPublished()
	return g
}

func (g *deadLetterGraph) link(sender string, receivers []string) {
	receivers = slices.DeleteFunc(slices.Clone(receivers), func(receiver string) bool { return receiver == sender })
	g.receivers[sender] = append(g.receivers[sender], receivers...)
	for _, receiver := range receivers {
		g.senders.Add(receiver, sender)
	}
}

// findPublished takes an exchange to have publishers if nothing else explains it: neither
// dead letters nor another exchange lead to it. What lies behind a dead-letter exchange is left open.
func (g *deadLetterGraph) findPublished() {
	deadLettered, explained, downstream := map[string]bool{}, map[string]bool{}, reach.Graph[string]{}
	for queue := range g.settings {
		deadLettered[g.exchangeOf(queue)] = true
	}
	for _, x := range g.plan.Source.Exchanges {
		explained[g.plan.Router.Alternate(x.Name)] = true
	}
	for _, b := range g.plan.Source.Bindings {
		if !b.ToExchange {
			continue
		}
		explained[b.Destination] = true
		if !deadLettered[b.Destination] {
			downstream.Add(b.Source, b.Destination)
		}
	}
	var unexplained []string
	for _, x := range g.plan.Source.Exchanges {
		if !explained[x.Name] && !deadLettered[x.Name] {
			unexplained = append(unexplained, x.Name)
		}
	}
	g.published = map[string]bool{}
	for _, exchange := range downstream.From(unexplained...) {
		g.published[exchange] = true
	}
}

// isPublishedTo reports whether a queue is bound for more than dead letters.
func (g *deadLetterGraph) isPublishedTo(queue string) bool {
	return slices.ContainsFunc(g.sources[queue], func(exchange string) bool { return g.published[exchange] })
}

// receiversOf names all the queues that a queue's dead letters may reach. Many queues
// may share an exchange that leads to many, so any key is followed only once for each.
func (g *deadLetterGraph) receiversOf(queue string) []string {
	exchange, letters := g.exchangeOf(queue), g.lettersOf(queue)
	_, replaced := g.settings[queue].Text("dead-letter-routing-key")
	hasAnyKey := slices.ContainsFunc(letters, func(l letter) bool { return l.keys.Covers(anyLetter().keys) })
	if replaced || exchange == "" || !hasAnyKey {
		_, reached, _ := g.deadLetter(queue, letters, everyQueue)
		// If its own keys lead nowhere, it is probably reached by CC or by name, with others.
		if replaced || exchange == "" || len(reached) > 0 {
			return reached
		}
	}
	if _, known := g.behind[exchange]; !known {
		_, g.behind[exchange], _ = g.deadLetter(queue, []letter{anyLetter()}, everyQueue)
	}
	return g.behind[exchange]
}

// DeadLetterReceivers names, by queue, all the others that its dead letters may reach on
// RabbitMQ, whether or not its twin can do the same.
func DeadLetterReceivers(p *mapper.VhostPlan) reach.Graph[string] {
	return newDeadLetterGraph(p).receivers
}
