package solace

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func TestACLRules(t *testing.T) {
	const allow, disallow = true, false
	for _, c := range []struct {
		byDefault           bool
		exceptions, pattern string
		denied              bool
	}{
		{allow, "", "a/>", false},
		{disallow, "", "a", true},
		{disallow, "a/* a/*/>", "a/>", false},
		{disallow, "a/*", "a/>", true},
		{disallow, "a/>", "a", true},
		{disallow, ">", "#P2P/QUE/q", true},
		{disallow, "#P2P/QUE/q*", "#P2P/QUE/q1", false},
		{allow, ">", "#P2P/QUE/q", false},
		{allow, "*/secret", "a/>", true},
		{allow, "b/> a", "a/>", false},
		{allow, "!a", "a", false},
	} {
		if got := newACL(c.byDefault, strings.Fields(c.exceptions)).denied(c.pattern); (got != "") != c.denied {
			t.Errorf("%+v: denies %q", c, got)
		}
	}
	if got := inSMF("mqtt", "a/+/#"); !slices.Equal(got, []string{"a/*/>", "a/*"}) {
		t.Errorf("in Solace's wildcards it is %q", got)
	}
}

func TestACLRulesAgreeWithTryingEveryTopic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() string {
		var levels []string
		for range 1 + random.IntN(3) {
			levels = append(levels, []string{"a", "ab", "b", "*", "a*"}[random.IntN(5)])
		}
		if random.IntN(3) == 0 {
			levels[len(levels)-1] = ">"
		}
		return strings.Join(levels, "/")
	}
	words := []string{"a", "ab", "ac", "b", "c"}
	topics := slices.Clone(words)
	for i := 0; strings.Count(topics[i], "/") < 3; i++ {
		for _, word := range words {
			topics = append(topics, topics[i]+"/"+word)
		}
	}

	outcomes := map[bool]int{}
	for range 2000 {
		pattern, exceptions, allows := draw(), []string{draw(), draw(), draw()}, random.IntN(2) == 0
		router, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: []string{pattern}}, {Subscriptions: exceptions}})
		if err != nil {
			t.Fatal(err)
		}
		want := slices.ContainsFunc(topics, func(topic string) bool {
			matched := router.Route(nil, topic, nil)
			return slices.Contains(matched, 0) && slices.Contains(matched, 1) == allows
		})
		outcomes[want]++
		if got := newACL(allows, exceptions).denied(pattern); (got != "") != want {
			t.Fatalf("allowing by default: %t, except %q: of %s it denies %q", allows, exceptions, pattern, got)
		}
	}
	if min(outcomes[true], outcomes[false]) < 200 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

func TestTheBridgesTopicsFollowTheTemplate(t *testing.T) {
	topology := topotest.Parse(t, `topic orders; headers docs; orders order.*.eu -> a; orders refund.# -> a; orders too.short -> a; docs - -> a {"format":"pdf"}`)
	plan := topotest.Plan(t, topology, mapper.VhostOptions{
		Exchanges: map[string]mapper.ExchangeOptions{
			"orders": {KeyTemplate: "{noun}.{verb}.{region}", TopicTemplate: "acme/{region}/{noun}/v1/{verb}"},
			"docs":   {TopicTemplate: "docs/{header.format}"},
		},
		Queues: map[string]mapper.QueueOptions{"a": {Twin: "q.a"}},
	})
	used := topicsOf([]*mapper.VhostPlan{plan})
	if want := []string{"#P2P/QUE/q.a", "acme/*/refund/v1/*", "acme/eu/order/v1/*", "docs/*"}; !slices.Equal(used.published, want) {
		t.Errorf("it publishes to %q, want %q", used.published, want)
	}
	if want := []string{"#P2P/QUE/>", "acme/*/*/v1/*", "docs/*"}; !slices.Equal(used.later, want) {
		t.Errorf("later it may publish to %q, want %q", used.later, want)
	}
}
