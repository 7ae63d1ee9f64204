package findings

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
)

// maxWildcards bounds the bindings that others are compared with. Beyond it, that takes too long.
const maxWildcards = 200

// cover tells whether some bindings take every message that another does.
type cover struct {
	vhost *amqpside.Vhost
	same  map[string]bool
	// wide holds, by exchange, the keys of those that have wildcards and no conditions.
	wide map[string][]keys.Set
}

func newCover(v *amqpside.Vhost, bindings []amqpside.Binding) cover {
	c := cover{vhost: v, same: map[string]bool{}, wide: map[string][]keys.Set{}}
	for _, b := range bindings {
		meaning, set := c.read(b)
		c.same[meaning.Identity()] = true
		if x, _ := v.Exchange(b.Source); isWide(b, x.RoutesAs(), set) && len(c.wide[b.Source]) < maxWildcards {
			c.wide[b.Source] = append(c.wide[b.Source], set)
		}
	}
	return c
}

// isWide reports whether a binding with those keys has wildcards and no conditions, and so may cover others.
func isWide(b amqpside.Binding, kind amqpside.ExchangeType, set keys.Set) bool {
	if kind != amqpside.Headers {
		return !set.IsLiteral()
	}
	match := b.HeadersMatch()
	return !match.Any && len(match.Conditions) == 0
}

// read keeps of a binding only what its exchange goes by.
func (c cover) read(b amqpside.Binding) (meaning amqpside.Binding, set keys.Set) {
	x, _ := c.vhost.Exchange(b.Source)
	meaning.Source = b.Source
	if x.RoutesAs() == amqpside.Headers {
		meaning.Arguments = b.Arguments
	} else {
		meaning.RoutingKey, _ = x.BindableKey(b.RoutingKey)
	}
	return meaning, keys.Of(b, x.RoutesAs())
}

func (c cover) has(b amqpside.Binding) bool {
	meaning, set := c.read(b)
	return c.same[meaning.Identity()] || slices.ContainsFunc(c.wide[b.Source], func(wide keys.Set) bool { return wide.Covers(set) })
}
