package topic

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMatching(t *testing.T) {
	tests := []struct{ subscription, matches, misses string }{
		{"a/b", "a/b", "a A/b a/b/c a/bb a/b/"},
		{"a/*", "a/b a/ a/*", "a a/b/c"},
		{"a/bc*", "a/bc a/bcd", "a/b a/xbc a/bc/d"},
		{"a/>", "a/b a/b/c a/", "a ab/c"},
		{"a/>/c", "a/>/c", "a/b/c"},
		{"a/b>", "a/b>", "a/b a/bc"},
		{"*b/a*b", "*b/a*b", "ab/a*b *b/axb"},
		{">", "a a/b #LOG/a a/$b", "$SYS $SYS/a #P2P/QUE/q"},
		{"*/a", "b/a", "$SYS/a #P2P/a"},
		{"$*/>", "$SYS/a", "SYS/a"},
		{"#P*/>", "#PQ/a", "#P2P/QUE/q"},
		{"#P2P/QUE/q", "#P2P/QUE/q", "#P2P/QUE/r"},
	}
	for _, test := range tests {
		var index Index[int]
		index.Add(test.subscription, 1)
		for want, topics := range []string{test.misses, test.matches} {
			for topic := range strings.FieldsSeq(topics) {
				if got := len(index.AppendMatches(nil, topic)); got != want {
					t.Errorf("%q matches %q %d times, want %d", test.subscription, topic, got, want)
				}
			}
		}
	}
}

func TestSubscriptionsDoNotDisturbEachOther(t *testing.T) {
	name := func(levels ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(levels), 1, 3), func(l []string) string { return strings.Join(l, "/") })
	}
	rapid.Check(t, func(t *rapid.T) {
		subscriptions := rapid.SliceOf(name("a", "ab", "*", "a*", "ab*", ">")).Draw(t, "subscriptions")
		removed := rapid.IntRange(0, len(subscriptions)).Draw(t, "removed")
		topic := name("a", "ab", "abc", "$").Draw(t, "topic")
		var shared Index[int]
		for i, subscription := range subscriptions {
			shared.Add(subscription, i)
		}
		var want []int
		for i, subscription := range subscriptions {
			if i < removed {
				shared.Remove(subscription, i)
				continue
			}
			var alone Index[int]
			alone.Add(subscription, i)
			want = alone.AppendMatches(want, topic)
		}
		got := shared.AppendMatches(nil, topic)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("matched %v, want %v", got, want)
		}
		if removed == len(subscriptions) && !shared.root.empty() {
			t.Fatal("nodes outlive their subscriptions")
		}
	})
}
