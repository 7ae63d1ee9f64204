package prover

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
)

// routes tells which messages get from each exchange of a feed to some end.
// Every hop sees the same key and headers, so this is plain reachability.
type routes struct {
	feed *feed
	// end gives the messages that have arrived once they are at the exchange.
	end   func(*exchange) *language
	known map[*exchange]*language
}

func newRoutes(f *feed, end func(*exchange) *language) *routes {
	return &routes{feed: f, end: end, known: map[*exchange]*language{}}
}

// loopCost weighs a link that is followed again, since the formulas of a mesh outgrow the processor's caches.
const loopCost = 16

// arriving is the messages that arrive if they start at the exchange.
func (p *network) arriving(r *routes, start *exchange) *language {
	if known := r.known[start]; known != nil {
		return known
	}
	if len(r.feed.outlets[start]) == 0 {
		return r.end(start)
	}
	order, loops := r.unknownFrom(start)
	// A route need not visit an exchange twice, so it closes each loop once at
	// most. The first round follows the routes that close none, and each further
	// round those that close one more.
	for round := range 1 + loops {
		changed := false
		for _, x := range order {
			if round > 0 {
				p.budget.spend(loopCost * len(r.feed.outlets[x]))
			}
			arriving := p.oneHop(r, x)
			changed = changed || arriving != r.known[x]
			r.known[x] = arriving
		}
		if !changed {
			break
		}
	}
	return r.known[start]
}

// oneHop is the messages that end at the exchange, or leave it for a known route.
func (p *network) oneHop(r *routes, x *exchange) *language {
	p.budget.spend(1 + len(r.feed.outlets[x]))
	ways := []*language{r.end(x)}
	for _, l := range r.feed.outlets[x] {
		if onward := r.known[l.to]; onward != nil && onward != p.languages.nothing {
			ways = append(ways, p.languages.and(p.passing(l), onward))
		}
	}
	return p.languages.anyOf(ways)
}

// unknownFrom lists the exchanges that start leads to and whose routes are not
// known, each after those that it leads to. Where a loop prevents that, it counts
// the exchange at which the loop closes.
func (r *routes) unknownFrom(start *exchange) (order []*exchange, loops int) {
	onPath := map[*exchange]bool{} // has every exchange visited
	closesLoop := map[*exchange]bool{}
	var visit func(*exchange)
	visit = func(x *exchange) {
		onPath[x] = true
		for _, l := range r.feed.outlets[x] {
			switch open, visited := onPath[l.to]; {
			case open:
				closesLoop[l.to] = true
			case !visited && r.known[l.to] == nil:
				visit(l.to)
			}
		}
		onPath[x] = false
		order = append(order, x)
	}
	visit(start)
	return order, len(closesLoop)
}

// passing is the messages that take the link.
func (p *network) passing(l *link) *language {
	switch {
	case l.passes != nil:
	case l.bindings == nil:
		l.passes = p.languages.not(p.matching(l.from.bindings))
	default:
		l.passes = p.matching(l.bindings)
	}
	return l.passes
}

// matching is the messages that any of the bindings of a link matches.
func (p *network) matching(bindings []*amqpside.Binding) *language {
	return p.languages.acceptedBy(p.shareEndings(p.automaton(bindings...)))
}

// downstream lists the exchanges of the feed that start leads to, nearest first, itself included.
func (p *network) downstream(f *feed, start *exchange) []*exchange {
	return reach.From([]*exchange{start}, func(x *exchange) (next []*exchange) {
		p.budget.spend(len(f.outlets[x]))
		for _, l := range f.outlets[x] {
			next = append(next, l.to)
		}
		return next
	})
}
