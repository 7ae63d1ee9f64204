package prover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// contrast looks for messages that one side brings to a queue and the other does
// not. From old to new those are losses, and from new to old gains.
type contrast struct {
	*solver
	from, to *side
	// kept has the exchanges and links of from that to has just as they are.
	keptExchanges map[*exchange]bool
	keptLinks     map[*link]bool
	// senders are the queues of from that dead-letter to a place, and
	// alteredSenders those of them that do anything else about it in to.
	senders, alteredSenders map[node][]*sideQueue
	// keepsAll is set if the two sides have the same exchanges, bindings, dead-lettering and influences.
	keepsAll bool
}

func newContrast(from, to *side) *contrast {
	c := &contrast{
		solver: from.solver, from: from, to: to, keptExchanges: map[*exchange]bool{}, keptLinks: map[*link]bool{},
		senders: map[node][]*sideQueue{}, alteredSenders: map[node][]*sideQueue{},
	}
	for name, x := range from.exchanges {
		if y := to.exchanges[name]; y != nil {
			c.keptExchanges[x] = c.routeAlike(x, y)
			c.noteKeptInlets(x, y)
		}
	}
	for _, q := range from.vhost.Queues {
		c.noteSender(from.queues[q.Name])
	}
	c.keepsAll = len(c.alteredSenders) == 0 && maps.EqualFunc(from.exchanges, to.exchanges, c.keepsWhole) && maps.EqualFunc(from.influences, to.influences, slices.Equal)
	return c
}

func (c *contrast) keepsWhole(x, y *exchange) bool {
	return c.keptExchanges[x] && x.Internal == y.Internal && sameBindings(x.bindings, y.bindings) &&
		c.from.router.Alternate(x.Name) == c.to.router.Alternate(y.Name)
}

// routeAlike reports whether the same bindings would do the same on both exchanges.
func (c *contrast) routeAlike(x, y *exchange) bool {
	switch {
	case x.RoutesAs() != y.RoutesAs():
		return false
	case !x.Modelled(): // a plugin may share messages out among all of its bindings
		return amqpside.MarshalValue(x.Arguments) == amqpside.MarshalValue(y.Arguments) && sameBindings(x.bindings, y.bindings)
	case x.RoutesAs() == amqpside.Headers:
		blank := c.from.vhost.BlankBindingArguments || c.to.vhost.BlankBindingArguments
		return !blank && !slices.ContainsFunc(x.bindings, c.dependsOnVersion)
	default:
		return true
	}
}

// dependsOnVersion reports whether the two brokers hold different values equal to those of a headers binding.
func (c *contrast) dependsOnVersion(b *amqpside.Binding) bool {
	if c.from.vhost.BrokerVersion == c.to.vhost.BrokerVersion {
		return false
	}
	for _, test := range b.HeadersMatch().Conditions {
		for _, value := range relatives(test.Value) {
			if c.from.vhost.Satisfies(value, test) != c.to.vhost.Satisfies(value, test) {
				return true
			}
		}
	}
	return false
}

// sameBindings compares the bindings of two exchanges that have one name. A vhost has them sorted.
func sameBindings(a, b []*amqpside.Binding) bool {
	return slices.EqualFunc(a, b, func(a, b *amqpside.Binding) bool {
		if len(a.Arguments)+len(b.Arguments) > 0 {
			return a.Identity() == b.Identity()
		}
		return a.RoutingKey == b.RoutingKey && a.Destination == b.Destination && a.ToExchange == b.ToExchange
	})
}

func (c *contrast) noteKeptInlets(x, y *exchange) {
	type origin struct {
		exchange  string
		alternate bool
	}
	others := map[origin]*link{}
	for _, l := range y.inlets {
		others[origin{l.from.Name, l.bindings == nil}] = l
	}
	for _, l := range x.inlets {
		switch other := others[origin{l.from.Name, l.bindings == nil}]; {
		case other == nil:
		case l.bindings == nil: // an alternate gets what no binding matches
			c.keptLinks[l] = sameBindings(l.from.bindings, other.from.bindings)
		default:
			c.keptLinks[l] = sameBindings(l.bindings, other.bindings)
		}
	}
}

// supply is how one side brings messages to one queue.
type supply struct {
	*side
	queue  string
	feed   *feed
	routes *routes
}

func (v *side) supplyOf(queue string) *supply {
	f := v.feedOf(queue)
	return &supply{v, queue, f, v.routesToQueue(f)}
}

// includes returns the exchange if it can lead to the queue, or else nil.
func (s *supply) includes(exchange string) *exchange {
	x := s.exchanges[exchange]
	if _, included := s.feed.outlets[x]; !included {
		return nil
	}
	return x
}

// arrivingFrom is the messages that reach the queue once they are at the exchange.
func (s *supply) arrivingFrom(exchange string) *language {
	if exchange == "" && s.queues[s.queue] != nil {
		return s.withKey(s.queue)
	}
	if x := s.includes(exchange); x != nil {
		return s.arriving(s.routes, x)
	}
	return s.languages.nothing
}

// withKey is the messages that have the key.
func (p *solver) withKey(key string) *language {
	return p.languages.acceptedBy(p.add(p.newState(), keySteps(key, false), always))
}

// doubtFrom tells why the ways from the exchange to the queue cannot be modelled, or returns "".
func (s *supply) doubtFrom(exchange string) string {
	start := s.includes(exchange)
	if start == nil || s.feed.doubt.Verdict != Unknown {
		return ""
	}
	for _, x := range s.downstream(s.feed, start) {
		if x.Type == undeclared {
			return fmt.Sprintf("exchange %q is bound and not declared, so its type is not known", x.Name)
		}
		if doubt := s.doubtAbout(x, s.feed); doubt.Verdict == Unknown {
			return doubt.Reason
		}
	}
	return ""
}

// surplus is what is known of the messages that only one side brings to a queue.
type surplus struct {
	witness *Delivery
	// doubt tells why there may be a change that no witness shows.
	doubt string
	// oneKey is set if the proof needs a message to have a single key.
	oneKey bool
}

// inquiry is the search for one queue's surplus.
type inquiry struct {
	*contrast
	surplus
	here, there *supply
	// altered has the exchanges from which some way to the queue is not kept as it is.
	altered map[*exchange]bool
}

func (c *contrast) surplusOf(queue string) surplus {
	if c.from.queues[queue] == nil {
		return surplus{}
	}
	in := &inquiry{contrast: c, here: c.from.supplyOf(queue), there: c.to.supplyOf(queue)}
	in.findAltered()
	in.searchPublished()
	if in.witness == nil {
		in.searchDeadLetters()
	}
	if in.witness != nil {
		in.surplus = surplus{witness: in.witness}
	} else {
		in.oneKey = in.oneKey || in.readsKeysTwice()
	}
	// A witness settles only its own direction, and an influence may work in either.
	in.compareInfluences()
	return in.surplus
}

// suspect keeps the first reason for doubt, and reports whether this is one.
func (in *inquiry) suspect(reason string) bool {
	in.doubt = cmp.Or(in.doubt, reason)
	return reason != ""
}

// findAltered spares the search all that the other side has too. Whatever else that
// side has only adds deliveries, except for an alternate, whose link is then not kept.
func (in *inquiry) findAltered() {
	f := in.here.feed
	in.altered = map[*exchange]bool{}
	var alter func(*exchange)
	alter = func(x *exchange) {
		if !in.altered[x] {
			in.altered[x] = true
			for _, l := range x.inlets {
				alter(l.from)
			}
		}
	}
	for _, x := range f.order {
		dropsLink := slices.ContainsFunc(f.outlets[x], func(l *link) bool { return !in.keptLinks[l] })
		if dropsLink || !in.keptExchanges[x] || !sameBindings(f.bindings[x], in.there.feed.bindings[in.to.exchanges[x.Name]]) {
			alter(x)
		}
	}
}

// searchPublished looks for a message that is published to an exchange, and reaches the queue on this side only.
func (in *inquiry) searchPublished() {
	found := in.shortestOf(func(best *shortest) {
		for _, start := range in.here.feed.order {
			if !in.from.accepts(start.Name) {
				continue
			}
			missed := in.languages.everything
			if in.to.accepts(start.Name) {
				if !in.altered[start] || in.suspect(in.there.doubtFrom(start.Name)) {
					continue
				}
				missed = in.languages.not(in.there.arrivingFrom(start.Name))
			}
			if in.suspect(in.here.doubtFrom(start.Name)) {
				continue
			}
			for q := range in.from.deliveries(in.here.feed, unpromised(start.Name), missed) {
				in.search(q, best)
			}
		}
	})
	if found != nil {
		in.confirmPublished(found.Message)
	}
}

// compareInfluences doubts a queue if something that feeds it without bindings is not on the other side.
func (in *inquiry) compareInfluences() {
	places := []node{{}, {queue: in.here.queue}}
	for _, x := range in.here.feed.order {
		// Otherwise the search has covered all that anyone could send there.
		if in.there.includes(x.Name) != nil || !in.from.accepts(x.Name) {
			places = append(places, node{exchange: x.Name})
		}
	}
	for _, at := range places {
		for _, i := range in.from.influences[at] {
			in.budget.spend(1 + len(in.to.influences[at])/16)
			if !slices.Contains(in.to.influences[at], i) {
				in.suspect(fmt.Sprintf("%s is not the same in both topologies, and the effect of that cannot be told", i.name))
				return
			}
			if in.actsOnChange(i, at) {
				in.suspect(fmt.Sprintf("the effect of the change depends on %s", i.name))
				return
			}
		}
	}
}

// actsOnChange reports whether an influence that both sides have could yet bring the queue other messages.
func (in *inquiry) actsOnChange(i influence, at node) bool {
	switch i.kind {
	case tiedAlternate: // the search has followed only one alternate, and any other may get more or less
		return !in.keepsAll
	case tiedDeadLetters: // where clients can publish, it has tried every message
		return in.altered[in.from.exchanges[at.exchange]] && !in.from.accepts(at.exchange)
	default:
		return false
	}
}

// readsKeysTwice reports whether an altered way to the queue could tell several keys from
// one. With CC or BCC, one key may pass an exchange and another the next, or stop an alternate.
func (in *inquiry) readsKeysTwice() bool {
	for _, x := range in.here.feed.order {
		if in.altered[x] && (in.here.readsKeysAgainAfter(x) || in.there.readsKeysAgainAfter(in.there.includes(x.Name))) {
			return true
		}
	}
	return false
}

func (s *supply) readsKeysAgainAfter(start *exchange) bool {
	if start == nil {
		return false
	}
	for _, x := range s.downstream(s.feed, start) {
		for _, l := range s.feed.outlets[x] {
			if x.readsKeys() && (l.bindings == nil || slices.ContainsFunc(s.downstream(s.feed, l.to), (*exchange).readsKeys)) {
				return true
			}
		}
	}
	return false
}

func (x *exchange) readsKeys() bool {
	return x.RoutesAs() == amqpside.Direct || x.RoutesAs() == amqpside.Topic
}
