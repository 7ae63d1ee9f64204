package traffic

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// AllFlags returns the queue's flags as they would be if it were mirrored.
func (q Queue) AllFlags() Flags { return q.Flags.plus(q.IfMirrored) }

// KnownKeyLengths returns the KeyLengths, sorted. An older audit has none, but
// the examples of its flags each show that one such key was published.
func (v *Vhost) KnownKeyLengths() []KeyLength {
	type identity struct {
		exchange string
		words    int
	}
	lengths, known := slices.Clone(v.KeyLengths), map[identity]bool{}
	for _, length := range lengths {
		known[identity{length.Exchange, length.Words}] = true
	}
	for _, q := range v.Queues {
		for _, flag := range q.Flags {
			id := identity{flag.Example.Exchange, len(amqpside.Words(flag.Example.RoutingKey))}
			if id.exchange != "" && !known[id] {
				known[id] = true
				lengths = append(lengths, KeyLength{Exchange: id.exchange, Words: id.words, Messages: 1, Example: flag.Example.RoutingKey})
			}
		}
	}
	return SumKeyLengths(lengths)
}
