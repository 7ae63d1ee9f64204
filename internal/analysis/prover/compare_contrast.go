package prover

import (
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
