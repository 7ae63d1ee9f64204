package mapper

import (
	"maps"
	"slices"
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
	untold  []Untold
}

func (p *VhostPlan) planSubscriptions(g *graph) {
	f := &flattener{graph: g, junctions: map[junctionKey]*junction{}}
	ordinary := budget{baseBudget + budgetPerBinding*len(p.Source.Bindings)}
	longKeys := budget{longKeysBudget + budgetPerBinding*len(p.Source.Bindings)}
	single, hasLongKeys := ordinary, false  // as if long keys had no budget of their own
	cutShort := make([]bool, len(p.Queues)) // patterns repeat when the budget ran out
	for i := range p.Exchanges {
		x := &p.Exchanges[i]
		if !p.Router.IsEntry(x.Name) || !x.HasTopics() {
			continue
		}
		ordinaryWords := x.MaxKeyWords
		if x.MaxKeyWords > DefaultMaxKeyWords {
			ordinaryWords = 0
		}
		v := newView(x, ordinaryWords)
		shares, steps := f.shares(x, v, &ordinary)
		if x.MaxKeyWords > DefaultMaxKeyWords && v.anyLength() && f.expanded {
			var longer map[int]share
			longer, steps = f.shares(x, newView(x, x.MaxKeyWords), &longKeys)
			adopt(shares, longer)
			hasLongKeys = true
		}
		fits := single.pay(steps, f.allowance(x.Name, single))
		p.Outsize = p.Outsize || hasLongKeys && !fits
		for q, s := range shares {
			p.Queues[q].subscribe(speller{x, v}, s)
			p.Queues[q].Untold = append(p.Queues[q].Untold, s.untold...)
			cutShort[q] = cutShort[q] || s.partial
		}
	}
	for i := range p.Queues {
		q := &p.Queues[i]
		if cutShort[i] {
			q.Subscriptions = withoutRepeats(q.Subscriptions)
		}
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
func (f *flattener) shares(x *ExchangePlan, v *view, total *budget) (map[int]share, cost) {
	allowed := f.allowance(x.Name, *total)
	f.budget = budget{allowed}
	w := f.flatten(x.Name, v)
	searched := f.budget
	f.budget = budget{allowed} // what was found is worth tidying, however the search ended
	shares := make(map[int]share, len(w.reached))
	for _, q := range slices.Sorted(maps.Keys(w.reached)) {
		var s share
		s.patterns, s.exceptions = unite(v.preferAbsent(w.reached[q], &f.budget), &f.budget)
		s = v.exceptAbsent(s, &f.budget)
		s.partial = searched.exhausted() || f.budget.exhausted()
		shares[q] = s
	}
	steps := cost{search: allowed - searched.left, tidying: allowed - f.budget.left}
	if x.Templated() {
		f.budget = budget{allowed} // apart, so that it costs the exchange no subscription
		for q, untold := range w.untold() {
			s := shares[q]
			s.untold, s.partial = untold, s.partial || searched.exhausted()
			shares[q] = s
		}
		steps.search += allowed - f.budget.left
	}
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
