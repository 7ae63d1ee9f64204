package mapper

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
)

// graph is a vhost arranged for following bindings.
type graph struct {
	plan         *VhostPlan
	exchanges    map[string]amqpside.Exchange
	bindingsFrom map[string][]link
}

// link is a binding of which both ends exist.
type link struct {
	*amqpside.Binding
	// queue is the destination's index in the plan's Queues, or noTwin.
	queue int
}

// noTwin stands for an exchange, and for the tap.
const noTwin = -1

func newGraph(p *VhostPlan) *graph {
	g := &graph{
		plan:         p,
		exchanges:    make(map[string]amqpside.Exchange, len(p.Source.Exchanges)),
		bindingsFrom: map[string][]link{},
	}
	for _, x := range p.Source.Exchanges {
		g.exchanges[x.Name] = x
	}
	queues := make(map[string]int, len(p.Queues))
	for i := range p.Queues {
		queues[p.Queues[i].Name] = i
	}
	for i := range p.Source.Bindings {
		b := &p.Source.Bindings[i]
		if !p.Router.Connects(*b) {
			continue
		}
		queue, hasTwin := queues[b.Destination]
		if !hasTwin || b.ToExchange {
			queue = noTwin
		}
		g.bindingsFrom[b.Source] = append(g.bindingsFrom[b.Source], link{b, queue})
	}
	return g
}

// upstream lists, by exchange, the exchanges that can pass messages to it.
func (g *graph) upstream() reach.Graph[string] {
	upstream := reach.Graph[string]{}
	for name, x := range g.exchanges {
		for _, b := range g.bindingsFrom[name] {
			if b.ToExchange {
				upstream.Add(b.Destination, name)
			}
		}
		alwaysMatches := x.RoutesAs() == amqpside.Fanout && len(g.bindingsFrom[name]) > 0
		if alternate := g.plan.Router.Alternate(name); alternate != "" && !alwaysMatches {
			upstream.Add(alternate, name)
		}
	}
	return upstream
}

// keyedExchanges finds the exchanges whose routing key is read, by themselves
// or downstream.
func (g *graph) keyedExchanges() map[string]bool {
	return g.leadingTo(func(t amqpside.ExchangeType) bool { return t != amqpside.Fanout && t != amqpside.Headers })
}

// leadingTo finds the exchanges of the given types, and those upstream of them.
func (g *graph) leadingTo(wanted func(amqpside.ExchangeType) bool) map[string]bool {
	var ends []string
	for name, x := range g.exchanges {
		if wanted(x.RoutesAs()) {
			ends = append(ends, name)
		}
	}
	found := map[string]bool{}
	for _, name := range g.upstream().From(ends...) {
		found[name] = true
	}
	return found
}

// headersBoundQueues lists all the bindings of each queue that has one on a headers exchange.
func (g *graph) headersBoundQueues() map[int][]link {
	bindingsTo := map[int][]link{}
	for name, x := range g.exchanges {
		if x.RoutesAs() != amqpside.Headers {
			continue
		}
		for _, b := range g.bindingsFrom[name] {
			bindingsTo[b.queue] = nil
		}
	}
	delete(bindingsTo, noTwin)
	for _, x := range g.plan.Source.Exchanges {
		for _, b := range g.bindingsFrom[x.Name] {
			if listed, wanted := bindingsTo[b.queue]; wanted {
				bindingsTo[b.queue] = append(listed, b)
			}
		}
	}
	return bindingsTo
}

// headerLevels names, by headers exchange, the headers that are levels in the topic of
// every message that comes to it, wherever that was published.
func (g *graph) headerLevels(upstream reach.Graph[string]) map[string][]string {
	levels := map[string][]string{}
	for name, x := range g.exchanges {
		if x.RoutesAs() != amqpside.Headers {
			continue
		}
		if names := g.commonHeaderLevels(name, upstream); len(names) > 0 {
			levels[name] = names
		}
	}
	return levels
}

// commonHeaderLevels has a walk of its own, since it mostly stops at the first exchange.
func (g *graph) commonHeaderLevels(exchange string, upstream reach.Graph[string]) (common []string) {
	seen := map[string]bool{exchange: true}
	for pending := []string{exchange}; len(pending) > 0; pending = pending[1:] {
		if g.plan.Router.IsEntry(pending[0]) {
			names := g.plan.Exchange(pending[0]).Layout.headerNames()
			if common != nil {
				names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(common, name) })
			}
			if len(names) == 0 {
				return nil
			}
			common = names
		}
		for _, source := range upstream[pending[0]] {
			if !seen[source] {
				seen[source] = true
				pending = append(pending, source)
			}
		}
	}
	return common
}
