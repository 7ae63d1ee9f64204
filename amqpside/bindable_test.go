package amqpside

import (
	"slices"
	"testing"
)

func TestBindableKey(t *testing.T) {
	for _, c := range []struct {
		kind      ExchangeType
		key, want string
		ok        bool
	}{
		{Topic, "#.#", "#.#", true},
		{Topic, "#.#.#", "#", true},
		{Topic, "#.*.#.a.#.#", "#.*.a.#", true},
		{Topic, "#.a.#.b.#", "#.a.#.b.#", false},
		{Topic, "#..#..#", "#..#..#", false},
		{Topic, "a#.b#.c#", "a#.b#.c#", true},
		{Direct, "#.#.#", "#.#.#", true},
	} {
		if got, ok := (Exchange{Type: c.kind}).BindableKey(c.key); got != c.want || ok != c.ok {
			t.Errorf("%s %q: got %q, %t", c.kind, c.key, got, ok)
		}
	}
}

// spell lists every key of one to maxWords of the words.
func spell(maxWords int, words ...string) []string {
	if maxWords == 1 {
		return words
	}
	keys := slices.Clone(words)
	for _, rest := range spell(maxWords-1, words...) {
		for _, word := range words {
			keys = append(keys, word+"."+rest)
		}
	}
	return keys
}

func TestAShortenedKeyMatchesTheSame(t *testing.T) {
	x := Exchange{Name: "x", Type: Topic}
	published, shortened := append(spell(5, "a", "b", ""), ""), 0
	for _, key := range spell(6, "#", "*", "a") {
		short, _ := x.BindableKey(key)
		if short == key {
			continue
		}
		shortened++
		router, err := NewRouter(&Vhost{
			Exchanges: []Exchange{x}, Queues: []Queue{{Name: "long"}, {Name: "short"}},
			Bindings: []Binding{{Source: "x", Destination: "long", RoutingKey: key}, {Source: "x", Destination: "short", RoutingKey: short}},
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, routingKey := range published {
			if len(router.Route(nil, &Message{Exchange: "x", RoutingKey: routingKey})) == 1 {
				t.Fatalf("%q and %q differ on %q", key, short, routingKey)
			}
		}
	}
	if shortened < 100 {
		t.Errorf("only %d keys were shortened", shortened)
	}
}
