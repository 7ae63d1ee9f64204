package findings

import (
	"maps"
	"slices"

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

// hashesAbove lists the bindings with a "#" before a word that bear on a queue with these bindings.
func (g *exchangeGraph) hashesAbove(own []amqpside.Binding) []amqpside.Binding {
	return slices.DeleteFunc(g.deciding(own, g.hashed), func(b amqpside.Binding) bool { return !g.hasHashBeforeLiteral(b) })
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
