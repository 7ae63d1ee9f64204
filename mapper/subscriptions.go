package mapper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

// The planner's budgets, in steps of well under a microsecond.
const (
	baseBudget       = 4_000_000
	budgetPerBinding = 200
	// Keys longer than the default take a subscription for each length, and are
	// paid for apart: promising them must cost no other queue its subscriptions.
	// This spells out some 100,000 of them.
	longKeysBudget = 16_000_000
)

// share is one exchange's part of a queue's subscriptions.
type share struct {
	patterns, exceptions []pattern
	// partial is set if the budget ran out before the share was worked out.
	partial bool
}

func (p *VhostPlan) planSubscriptions(g *graph) {
	f := &flattener{graph: g, junctions: map[junctionKey]*junction{}}
	ordinary := budget{baseBudget + budgetPerBinding*len(p.Source.Bindings)}
	longKeys := budget{longKeysBudget + budgetPerBinding*len(p.Source.Bindings)}
	single, hasLongKeys := ordinary, false // as if long keys had no budget of their own
	for i := range p.Exchanges {
		x := &p.Exchanges[i]
		if !p.Router.IsEntry(x.Name) || x.Templated() {
			continue
		}
		ordinaryWords := x.MaxKeyWords
		if x.MaxKeyWords > DefaultMaxKeyWords {
			ordinaryWords = 0
		}
		shares, steps := f.shares(x.Name, ordinaryWords, &ordinary)
		if x.MaxKeyWords > DefaultMaxKeyWords && f.expanded {
			var longer map[int]share
			longer, steps = f.shares(x.Name, x.MaxKeyWords, &longKeys)
			adopt(shares, longer)
			hasLongKeys = true
		}
		fits := single.pay(steps, f.allowance(x.Name, single))
		p.Outsize = p.Outsize || hasLongKeys && !fits
		for q, s := range shares {
			p.Queues[q].subscribe(x, s.patterns, s.exceptions)
		}
	}
	for i := range p.Queues {
		q := &p.Queues[i]
		seen := map[string]bool{} // patterns repeat when the budget ran out
		q.Subscriptions = slices.DeleteFunc(q.Subscriptions, func(s string) bool {
			repeated := seen[s]
			seen[s] = true
			return repeated
		})
		slices.SortStableFunc(q.Subscriptions, func(a, b string) int { return rank(a) - rank(b) })
	}
}

// cost is the steps that the two phases of one exchange's planning took.
type cost struct{ search, tidying int }

// allowance is what each phase may spend on an exchange: half of what is left
// of the total, so that a tangled exchange does not starve the rest.
func (f *flattener) allowance(exchange string, total budget) int {
	return total.left/2 + budgetPerBinding*(1+len(f.bindingsFrom[exchange]))
}

// pay takes a cost from the budget, and reports whether both phases kept to their allowance.
func (b *budget) pay(c cost, allowed int) bool {
	b.left = max(0, b.left-min(c.search, allowed)-min(c.tidying, allowed))
	return c.search <= allowed && c.tidying <= allowed
}

// shares works out, by queue, the patterns of what is published to an exchange.
func (f *flattener) shares(exchange string, maxKeyWords int, total *budget) (map[int]share, cost) {
	allowed := f.allowance(exchange, *total)
	f.budget = budget{allowed}
	reached := f.flatten(exchange, maxKeyWords)
	searched := f.budget
	f.budget = budget{allowed} // what was found is worth tidying, however the search ended
	shares := make(map[int]share, len(reached))
	for _, q := range slices.Sorted(maps.Keys(reached)) {
		patterns, exceptions := unite(reached[q], &f.budget)
		shares[q] = share{patterns, exceptions, searched.exhausted() || f.budget.exhausted()}
	}
	steps := cost{search: allowed - searched.left, tidying: allowed - f.budget.left}
	total.pay(steps, allowed)
	return shares, steps
}

// adopt replaces the shares for keys of the default length by those for longer
// keys, except where one of those is cut short and may get less.
func adopt(shares, longer map[int]share) {
	for q, s := range longer {
		if !s.partial || s.includes(shares[q]) {
			shares[q] = s
		}
	}
}

// includes reports whether s surely has every key of the other.
func (s share) includes(other share) bool {
	if len(other.patterns) == 0 {
		return true
	}
	set, b := newPatternSet(s.patterns), budget{budgetPerBinding * len(other.patterns)}
	return len(s.exceptions) == 0 && !slices.ContainsFunc(other.patterns, func(p pattern) bool { return !set.covers(p, &b) })
}

func rank(subscription string) int {
	if strings.HasPrefix(subscription, "!") {
		return 0
	}
	return 1
}

// subscribe adds one exchange's share of a queue's subscriptions. Leaving a
// pattern out is safe, since the bridge then sends its messages by name, but
// the exceptions go in whole or the share stays out.
func (q *QueuePlan) subscribe(x *ExchangePlan, patterns, exceptions []pattern) {
	if q.Mode == Drain {
		return
	}
	if q.SelectorBy == ByEndpoint || q.borrowsSubscriptions() && q.Options.SelectorBy == ByEndpoint && !x.Keyed {
		patterns = []pattern{{}}
	}
	room := cmp.Or(q.Options.MaxSubscriptions, DefaultMaxSubscriptions) - len(q.Subscriptions)
	var share []string
	for _, p := range exceptions {
		switch text := x.subscription(p); {
		case topicside.Fits("!" + text):
			share = append(share, "!"+text)
		case topicside.Fits(text): // otherwise it matches no legal topic
			q.Capped = true
			return
		}
	}
	subscribed := false
	for _, p := range patterns {
		if text := x.subscription(p); topicside.Fits(text) && len(share) < room {
			share, subscribed = append(share, text), true
		} else {
			q.Capped = true
		}
	}
	if subscribed {
		q.Subscriptions = append(q.Subscriptions, share...)
	}
}

func (x *ExchangePlan) subscription(p pattern) string {
	if len(p) == 0 {
		return x.Topic
	}
	return x.Topic + "/" + strings.Join(p, "/")
}
