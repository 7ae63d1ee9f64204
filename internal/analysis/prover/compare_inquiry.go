package prover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
)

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
	var changed []*exchange
	for _, x := range f.order {
		dropsLink := slices.ContainsFunc(f.outlets[x], func(l *link) bool { return !in.keptLinks[l] })
		if dropsLink || !in.keptExchanges[x] || !sameBindings(f.bindings[x], in.there.feed.bindings[in.to.exchanges[x.Name]]) {
			changed = append(changed, x)
		}
	}
	feeders := func(x *exchange) (from []*exchange) {
		for _, l := range x.inlets {
			from = append(from, l.from)
		}
		return from
	}
	in.altered = map[*exchange]bool{}
	for _, x := range reach.From(changed, feeders) {
		in.altered[x] = true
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
