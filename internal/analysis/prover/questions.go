package prover

import (
	"iter"

	"github.com/topicbridge/topicbridge/mapper"
)

// findMiss looks for a shortest message that the queue gets and its twin does
// not. If baseline is given, it must be one that baseline gets.
func (p *prover) findMiss(f *feed, t, baseline *twin, within scope) *finding {
	return p.shortestOf(func(best *shortest) {
		for _, start := range f.order {
			if !p.plan.Router.IsEntry(start.Name) {
				continue
			}
			entry := p.plan.Exchange(start.Name)
			missed := p.languages.not(p.gets(t, entry))
			if baseline != nil {
				missed = p.languages.and(p.gets(baseline, entry), missed)
			}
			for q := range p.deliveries(f, entry, missed) {
				p.search(within(q), best)
			}
		}
	})
}

// deliveries asks, for each binding of the queue, for a message among some that
// starts at the exchange and arrives by that binding.
func (p *network) deliveries(f *feed, entry *mapper.ExchangePlan, among *language) iter.Seq[question] {
	return func(yield func(question) bool) {
		if among == p.languages.nothing {
			return
		}
		start := p.exchanges[entry.Name]
		for _, last := range p.downstream(f, start) {
			if len(f.bindings[last]) == 0 {
				continue
			}
			goal := p.languages.and(p.reaching(f, start, last), among)
			for _, b := range f.bindings[last] {
				if !yield(question{entry, p.automaton(b), goal}) {
					return
				}
			}
		}
	}
}

// reaching is the messages that get from one exchange of the feed to another.
func (p *network) reaching(f *feed, start, last *exchange) *language {
	if start == last {
		return p.languages.everything
	}
	if f.routesTo[last] == nil {
		f.routesTo[last] = newRoutes(f, func(x *exchange) *language {
			if x == last {
				return p.languages.everything
			}
			return p.languages.nothing
		})
	}
	return p.arriving(f.routesTo[last], start)
}

// routesToQueue tells which messages get from each exchange of the feed to its end.
func (p *network) routesToQueue(f *feed) *routes {
	own := map[*exchange]*language{}
	return newRoutes(f, func(x *exchange) *language {
		if own[x] == nil {
			own[x] = p.languages.acceptedBy(p.automaton(f.bindings[x]...))
		}
		return own[x]
	})
}

// findExtra looks for a shortest message that the twin gets and its queue does not.
func (p *prover) findExtra(f *feed, t *twin, within scope) *finding {
	ls, toQueue := p.languages, p.routesToQueue(f)
	return p.shortestOf(func(best *shortest) {
		for _, v := range t.views {
			unwanted := ls.not(p.arriving(toQueue, p.exchanges[v.exchange.Name]))
			p.search(within(question{v.exchange, v.subscribed, ls.and(p.admits(t, v), unwanted)}), best)
		}
	})
}

// shortestOf returns the best answer of some searches, or nil if there is none.
// Any answer settles a verdict, so one that is found within the budget stands,
// even if the search for a shorter one is not finished.
func (p *solver) shortestOf(searches func(*shortest)) *finding {
	var best shortest
	if !withinBudget(func() { searches(&best) }) && best.finding == nil {
		panic(exhausted{})
	}
	return best.finding
}
