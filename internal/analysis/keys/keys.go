// Package keys compares the binding keys of topic exchanges with each other.
package keys

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Set is the routing keys that a binding key matches.
type Set []word

type word struct {
	text      string
	one, many bool
}

// Literal is the set of one key.
func Literal(key string) Set {
	var s Set
	for _, text := range amqpside.Words(key) {
		s = append(s, word{text: text})
	}
	return s
}

// Topic is the set that a binding key matches on a topic exchange.
func Topic(key string) Set {
	s := Literal(key)
	for i := range s {
		s[i].one, s[i].many = s[i].text == "*", s[i].text == "#"
	}
	return s
}

// Of is the keys that a binding lets through, headers aside.
func Of(b amqpside.Binding, kind amqpside.ExchangeType) Set {
	switch kind {
	case amqpside.Direct:
		return Literal(b.RoutingKey)
	case amqpside.Topic:
		return Topic(b.RoutingKey)
	default:
		return Topic("#")
	}
}

// IsLiteral reports whether s has one key.
func (s Set) IsLiteral() bool {
	return !slices.ContainsFunc(s, func(w word) bool { return w.one || w.many })
}

// Covers reports whether s surely has every key of other. It may miss a case
// that rests on reordering wildcards.
func (s Set) Covers(other Set) bool {
	return align(s, other, false, func(a, b word) bool { return !b.many && (a.one || !b.one && a.text == b.text) })
}

// Overlaps reports whether the sets have a key in common.
func (s Set) Overlaps(other Set) bool {
	return align(s, other, true, func(a, b word) bool { return a.one || b.one || a.text == b.text })
}

// align reports whether the words can be paired off, where a "#" of a takes any
// number of b's words and, if mutual, the other way round too.
func align(a, b Set, mutual bool, pairs func(a, b word) bool) bool {
	if len(a) > 0 && len(b) > 0 && !a[0].many && !b[0].many && !pairs(a[0], b[0]) {
		return false // the usual case, without the table
	}
	// reached[j] tells whether a[:i] can be paired with b[:j].
	reached, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	reached[0] = true
	for i := 0; ; i++ {
		aMany := i < len(a) && a[i].many
		for j := range b {
			reached[j+1] = reached[j+1] || reached[j] && (aMany || mutual && b[j].many)
		}
		if i == len(a) {
			return reached[len(b)]
		}
		clear(next)
		for j := range reached {
			bMany := mutual && j < len(b) && b[j].many
			if reached[j] && (aMany || bMany) {
				next[j] = true
			} else if reached[j] && j < len(b) && pairs(a[i], b[j]) {
				next[j+1] = true
			}
		}
		reached, next = next, reached
	}
}
