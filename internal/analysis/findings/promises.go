package findings

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// promise is the max_key_words that a queue lacks. A promise is about what is
// published to an exchange, so each exchange on the way to a "#" before a word needs one.
type promise struct {
	key       string   // of such a binding
	exchanges []string // sorted
	words     int
}

// exchangeGraph is a vhost arranged for following its bindings upstream.
type exchangeGraph struct {
	plan    *mapper.VhostPlan
	inlets  map[string][]amqpside.Binding // from other exchanges
	standIn map[string][]string           // by alternate, the exchanges that it serves
	longest map[string]int                // the most words that a binding asks for
	hashed  map[string]amqpside.Binding   // a binding with a "#" before a word
	// conditional holds, by headers exchange, its bindings that have conditions.
	conditional map[string][]amqpside.Binding
	entries     map[string][]string // the answers of entriesOf
}

func newExchangeGraph(p *mapper.VhostPlan) *exchangeGraph {
	g := &exchangeGraph{
		plan: p, inlets: map[string][]amqpside.Binding{}, standIn: map[string][]string{}, longest: map[string]int{},
		hashed: map[string]amqpside.Binding{}, conditional: map[string][]amqpside.Binding{}, entries: map[string][]string{},
	}
	for _, b := range p.Source.Bindings {
		if !p.Router.Connects(b) {
			continue
		}
		if b.ToExchange {
			g.inlets[b.Destination] = append(g.inlets[b.Destination], b)
		}
		if g.hasHashBeforeLiteral(b) {
			g.hashed[b.Source] = b
		}
		if g.hasConditions(b) {
			g.conditional[b.Source] = append(g.conditional[b.Source], b)
		}
		g.longest[b.Source] = max(g.longest[b.Source], g.wordsOf(b))
	}
	for _, x := range p.Source.Exchanges {
		if alternate := p.Router.Alternate(x.Name); alternate != "" {
			g.standIn[alternate] = append(g.standIn[alternate], x.Name)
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
func (g *exchangeGraph) upstream(bindings []amqpside.Binding) (exchanges []string) {
	listed := map[string]bool{}
	add := func(name string) {
		if !listed[name] {
			listed[name], exchanges = true, append(exchanges, name)
		}
	}
	for _, b := range bindings {
		add(b.Source)
	}
	for i := 0; i < len(exchanges); i++ {
		for _, b := range g.inlets[exchanges[i]] {
			add(b.Source)
		}
		for _, name := range g.standIn[exchanges[i]] {
			add(name)
		}
	}
	return exchanges
}

// entriesOf lists the exchanges from which messages set out for this one.
func (g *exchangeGraph) entriesOf(exchange string) []string {
	entries, known := g.entries[exchange]
	if !known {
		entries = slices.DeleteFunc(g.upstream([]amqpside.Binding{{Source: exchange}}), func(x string) bool { return !g.plan.Router.IsEntry(x) })
		g.entries[exchange] = entries
	}
	return entries
}

// hashesAbove lists the bindings with a "#" before a word that bear on a queue with these bindings.
func (g *exchangeGraph) hashesAbove(own []amqpside.Binding) []amqpside.Binding {
	deciding := slices.Clone(own)
	for _, x := range g.upstream(own) {
		deciding = append(deciding, g.inlets[x]...)
		for _, served := range g.standIn[x] {
			if b, found := g.hashed[served]; found {
				deciding = append(deciding, b)
			}
		}
	}
	return slices.DeleteFunc(deciding, func(b amqpside.Binding) bool { return !g.hasHashBeforeLiteral(b) })
}

// promiseFor returns what a queue with these bindings lacks, or nil. Its words
// leave room for what the exchanges on the way read of a key's start, and then for
// the bindings at the end. A shorter promise could prove a queue exact by denying
// the very keys that it is bound for.
func (g *exchangeGraph) promiseFor(own []amqpside.Binding) *promise {
	hashes := g.hashesAbove(own)
	exchanges := g.unpromised(hashes)
	if len(exchanges) == 0 {
		return nil
	}
	var start, end int
	ends := map[string]bool{}
	for _, b := range hashes {
		ends[b.Source] = true
	}
	for _, x := range g.upstream(hashes) {
		if ends[x] {
			end = max(end, g.longest[x])
		} else {
			start = max(start, g.longest[x])
		}
	}
	// The binding to name is one that lacks a promise, if only some do.
	named := max(0, slices.IndexFunc(hashes, func(b amqpside.Binding) bool { return slices.Contains(exchanges, b.Source) }))
	return &promise{hashes[named].RoutingKey, exchanges, min(max(start+end, mapper.DefaultMaxKeyWords), topicside.MaxTopicLevels-1)}
}

// unpromised lists the exchanges with no promise from which messages set out for the bindings.
func (g *exchangeGraph) unpromised(bindings []amqpside.Binding) []string {
	names := slices.DeleteFunc(g.upstream(bindings), func(x string) bool {
		planned := g.plan.Exchange(x)
		return !g.plan.Router.IsEntry(x) || planned.MaxKeyWords > 0 || !spellsOutLengths(planned)
	})
	slices.Sort(names)
	return names
}

// spellsOutLengths reports whether a "#" takes a subscription for each length of the exchange's keys.
func spellsOutLengths(x *mapper.ExchangePlan) bool { return x.Keyed && x.Layout.Key == nil }

// hasLongPromise reports whether keys of more than the default length are spelt out for a queue with these bindings.
func (g *exchangeGraph) hasLongPromise(own []amqpside.Binding) bool {
	return slices.ContainsFunc(g.upstream(g.hashesAbove(own)), func(name string) bool {
		x := g.plan.Exchange(name)
		return spellsOutLengths(x) && x.MaxKeyWords > mapper.DefaultMaxKeyWords
	})
}

// agree lengthens promises until those that share an exchange are equal, so that
// no advice contradicts another. It returns the words by exchange.
func agree(promises map[string]*promise) map[string]int {
	words := map[string]int{}
	longestFirst := slices.SortedFunc(maps.Values(promises), func(a, b *promise) int { return b.words - a.words })
	for changed := true; changed; {
		changed = false
		for _, p := range longestFirst {
			for _, x := range p.exchanges {
				p.words = max(p.words, words[x])
			}
			for _, x := range p.exchanges {
				changed = changed || words[x] != p.words
				words[x] = p.words
			}
		}
	}
	return words
}
