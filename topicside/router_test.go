package topicside_test

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/topicside"
)

func TestSubscriptionRules(t *testing.T) {
	for _, c := range []struct{ subscriptions, matches, misses string }{
		{"a/b", "a/b", "a a/B a/b/c"},
		{"a/*", "a/b a/*", "a a/b/c"},
		{"a/>", "a/b a/b/c", "a b/c"},
		{"a/bc*", "a/bc a/bcd", "a/b a/bc/d"},
		{"a/>/b a/c>", "a/>/b a/c>", "a/x/b a/cd"},
		{"a/*b", "a/*b", "a/xb"},
		{"a/> a/* !a/b !a/c/>", "a/c a/b/c", "a/b a/c/d"},
		{"!a", "", "a b"},
		{">", "a a/b", "$SYS/a #P2P/QUE/q"},
		{"*/a $* #*/>", "b/a $SYS", "$SYS/a #P2P/a"},
		{"#P2P/QUE/q", "#P2P/QUE/q", "q"},
	} {
		router, err := topicside.NewRouter([]topicside.Endpoint{{}, {Subscriptions: strings.Fields(c.subscriptions)}})
		if err != nil {
			t.Fatal(err)
		}
		for _, topic := range strings.Fields(c.matches) {
			if got := router.Route(nil, topic, nil); len(got) != 1 || got[0] != 1 {
				t.Errorf("%s routes %s to %v, want one copy", c.subscriptions, topic, got)
			}
		}
		for _, topic := range strings.Fields(c.misses) {
			if got := router.Route(nil, topic, nil); len(got) != 0 {
				t.Errorf("%s matches %s", c.subscriptions, topic)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	for topic, legal := range map[string]bool{
		"a/ /é": true, strings.Repeat("a", 250): true, strings.Repeat("é", 126): false,
		"": false, "a//b": false, "a/": false, "a*b": false, "#a": false, "_a": false, "a\x00": false, "\xff": false,
	} {
		if err := topicside.CheckTopic(topic); (err == nil) != legal {
			t.Errorf("topic %.20q: %v", topic, err)
		}
	}
	for name, legal := range map[string]bool{
		"orders.new": true, "a/b c#": true, strings.Repeat("a", 200): true, strings.Repeat("a", 201): false,
		"": false, "#a": false, "/a": false, "a//b": false, "it's": false, "a*": false, "a\n": false,
	} {
		if err := topicside.CheckQueueName(name); (err == nil) != legal {
			t.Errorf("queue %.20q: %v", name, err)
		}
	}
}
