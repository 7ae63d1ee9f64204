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
	for i := range p.Exchanges {
		x := &p.Exchanges[i]
		if !p.Router.IsEntry(x.Name) {
			continue
		}
		var shares map[int]share
		if x.MaxKeyWords <= DefaultMaxKeyWords {
			shares = f.shares(x.Name, x.MaxKeyWords, &ordinary)
		} else {
			shares = f.shares(x.Name, 0, &ordinary)
			if f.expanded {
				adopt(shares, f.shares(x.Name, x.MaxKeyWords, &longKeys))
			}
		}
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

// shares works out, by queue, the patterns of what is published to an exchange.
// It may use half of what is left of the total, so that a tangled exchange does
// not starve the rest.
func (f *flattener) shares(exchange string, maxKeyWords int, total *budget) map[int]share {
	allowed := total.left/2 + budgetPerBinding*(1+len(f.bindingsFrom[exchange]))
	f.budget = budget{allowed}
	reached := f.flatten(exchange, maxKeyWords)
	searched := f.budget
	f.budget = budget{allowed} // what was found is worth tidying, however the search ended
	shares := make(map[int]share, len(reached))
	for _, q := range slices.Sorted(maps.Keys(reached)) {
		patterns, exceptions := unite(reached[q], &f.budget)
		shares[q] = share{patterns, exceptions, searched.exhausted() || f.budget.exhausted()}
	}
	spent := 2*allowed - max(0, searched.left) - max(0, f.budget.left)
	total.left = max(0, total.left-spent)
	return shares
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
