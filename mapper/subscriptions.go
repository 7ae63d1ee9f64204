package mapper

import (
	"maps"
	"slices"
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
