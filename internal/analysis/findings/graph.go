package findings

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
)

// exchangeGraph is a vhost arranged for following its bindings upstream.
type exchangeGraph struct {
	plan    *mapper.VhostPlan
	inlets  map[string][]amqpside.Binding // from other exchanges
	standIn map[string][]string           // by alternate, the exchanges that it serves
	feeders reach.Graph[string]           // the exchanges of both
	longest map[string]int                // the most words that a binding asks for
	hashed  map[string][]amqpside.Binding // just one binding with a "#" before a word
	// conditional holds, by headers exchange, its bindings that have conditions.
	conditional map[string][]amqpside.Binding
	entries     map[string][]string // the answers of entriesOf
}

func newExchangeGraph(p *mapper.VhostPlan) *exchangeGraph {
	g := &exchangeGraph{
		plan: p, inlets: map[string][]amqpside.Binding{}, standIn: map[string][]string{}, longest: map[string]int{},
		feeders: reach.Graph[string]{}, hashed: map[string][]amqpside.Binding{}, conditional: map[string][]amqpside.Binding{}, entries: map[string][]string{},
	}
	for _, b := range p.Source.Bindings {
		if !p.Router.Connects(b) {
			continue
		}
		if b.ToExchange {
			g.inlets[b.Destination] = append(g.inlets[b.Destination], b)
			g.feeders.Add(b.Destination, b.Source)
		}
		if g.hasHashBeforeLiteral(b) {
			g.hashed[b.Source] = []amqpside.Binding{b}
		}
		if g.hasConditions(b) {
			g.conditional[b.Source] = append(g.conditional[b.Source], b)
		}
		g.longest[b.Source] = max(g.longest[b.Source], g.wordsOf(b))
	}
	for _, x := range p.Source.Exchanges {
		if alternate := p.Router.Alternate(x.Name); alternate != "" {
			g.standIn[alternate] = append(g.standIn[alternate], x.Name)
			g.feeders.Add(alternate, x.Name)
		}
	}
	return g
}

func (g *exchangeGraph) hasHashBeforeLiteral(b amqpside.Binding) bool {
	if !strings.Contains(b.RoutingKey, "#") || kindOf(g.plan, b.Source) != amqpside.Topic {
		return false
	}
	words := amqpside.Words(b.RoutingKey)
	hash := slices.Index(words, "#")
	return hash >= 0 && slices.ContainsFunc(words[hash:], func(word string) bool { return word != "#" && word != "*" })
}

// wordsOf is the fewest words of a key that the binding matches.
func (g *exchangeGraph) wordsOf(b amqpside.Binding) int {
	switch words := amqpside.Words(b.RoutingKey); kindOf(g.plan, b.Source) {
	case amqpside.Direct:
		return len(words)
	case amqpside.Topic:
		return len(slices.DeleteFunc(words, func(word string) bool { return word == "#" }))
	default:
		return 0
	}
}

// upstream lists the exchanges of the bindings, and all that lead to them.
func (g *exchangeGraph) upstream(bindings []amqpside.Binding) []string {
	var sources []string
	for _, b := range bindings {
		sources = append(sources, b.Source)
	}
	return g.feeders.From(sources...)
}

// deciding lists the bindings that bear on a queue with its own: those on the way to it, and
// those that withholding gives for each exchange whose alternate is on the way.
func (g *exchangeGraph) deciding(own []amqpside.Binding, withholding map[string][]amqpside.Binding) []amqpside.Binding {
	deciding := slices.Clone(own)
	for _, x := range g.upstream(own) {
		deciding = append(deciding, g.inlets[x]...)
		for _, served := range g.standIn[x] {
			deciding = append(deciding, withholding[served]...)
		}
	}
	return deciding
}

// entriesOf lists the exchanges from which messages set out for this one.
func (g *exchangeGraph) entriesOf(exchange string) []string {
	entries, known := g.entries[exchange]
	if !known {
		entries = slices.DeleteFunc(g.feeders.From(exchange), func(x string) bool { return !g.plan.Router.IsEntry(x) })
		g.entries[exchange] = entries
	}
	return entries
}

func (g *exchangeGraph) hasConditions(b amqpside.Binding) bool {
	return len(b.Arguments) > 0 && kindOf(g.plan, b.Source) == amqpside.Headers && len(b.HeadersMatch().Conditions) > 0
}

func kindOf(p *mapper.VhostPlan, exchange string) amqpside.ExchangeType {
	x, _ := p.Source.Exchange(exchange)
	return x.RoutesAs()
}
