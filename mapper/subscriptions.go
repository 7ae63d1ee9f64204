package mapper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

// The planner's budget, in steps of well under a microsecond. One exchange may
// use half of what is left, so that a tangled one does not starve the rest.
const (
	baseBudget       = 4_000_000
	budgetPerBinding = 200
)

func (p *VhostPlan) planSubscriptions(g *graph) {
	f := &flattener{graph: g, junctions: map[junctionKey]*junction{}}
	left := baseBudget + budgetPerBinding*len(p.Source.Bindings)
	for i := range p.Exchanges {
		x := &p.Exchanges[i]
		if !p.Router.IsEntry(x.Name) {
			continue
		}
		allowed := left/2 + budgetPerBinding*(1+len(g.bindingsFrom[x.Name]))
		f.budget = budget{allowed}
		reached := f.flatten(x)
		spent := allowed - max(0, f.budget.left)
		f.budget = budget{allowed} // what was found is worth tidying, however the search ended
		for _, q := range slices.Sorted(maps.Keys(reached)) {
			patterns, exceptions := unite(reached[q], &f.budget)
			p.Queues[q].subscribe(x, patterns, exceptions)
		}
		left = max(0, left-spent-(allowed-max(0, f.budget.left)))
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
