package mapper

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// planRivals plans topic exchanges that are all bound to one queue, except those named "idle" and more.
func planRivals(t testing.TB, exchanges map[string]ExchangeOptions) *VhostPlan {
	t.Helper()
	v := amqpside.Vhost{Name: "/", Queues: []amqpside.Queue{{Name: "q", Durable: true}}}
	for name := range exchanges {
		v.Exchanges = append(v.Exchanges, amqpside.Exchange{Name: name, Type: amqpside.Topic, Internal: name == "internal"})
		if !strings.HasPrefix(name, "idle") {
			v.Bindings = append(v.Bindings, amqpside.Binding{Source: name, Destination: "q", RoutingKey: "#"})
		}
	}
	slices.SortFunc(v.Exchanges, func(a, b amqpside.Exchange) int { return strings.Compare(a.Name, b.Name) })
	p, err := NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, Options{Vhosts: map[string]VhostOptions{"/": {Exchanges: exchanges}}})
	if err != nil {
		t.Fatal(err)
	}
	return p.Vhosts[0]
}

func twoWords(topic string) ExchangeOptions {
	return ExchangeOptions{KeyTemplate: "{noun}.{region}", TopicTemplate: topic}
}

func TestConfusions(t *testing.T) {
	type exchanges = map[string]ExchangeOptions
	for name, c := range map[string]struct {
		exchanges exchanges
		want      []Confusion
		topicless []string
	}{
		"apart":          {exchanges{"a": twoWords("acme/{noun}/a"), "b": twoWords("acme/{noun}/b"), "c": twoWords("acme/{noun}"), "d": {}}, nil, nil},
		"crossed":        {exchanges{"a": twoWords("acme/{noun}/v1/{region}"), "b": twoWords("acme/eu/{noun}/{region}")}, []Confusion{{"b", "a", "acme/eu/v1/region"}}, []string{"b"}},
		"whole key":      {exchanges{"a": twoWords("acme/{noun}/v1"), "b": twoWords("acme/{key}")}, []Confusion{{"b", "a", "acme/noun/v1"}}, []string{"b"}},
		"default":        {exchanges{"acme": {}, "z": twoWords("acme/{noun}")}, []Confusion{{"acme", "z", "acme/noun"}}, []string{"acme"}},
		"yields":         {exchanges{"acme": {}, "a": {TopicTemplate: "acme/{key}", Yields: true}}, []Confusion{{"a", "acme", "acme"}}, []string{"a"}},
		"unused":         {exchanges{"idle": {}, "internal": {}, "z": twoWords("{region}/{noun}")}, nil, []string{"idle", "internal"}},
		"idle, returned": {exchanges{"idle": {Return: true}, "z": twoWords("{region}/{noun}")}, []Confusion{{"idle", "z", "idle/noun"}}, []string{"idle"}},
	} {
		p := planRivals(t, c.exchanges)
		var topicless []string
		for _, x := range p.Exchanges {
			if x.TopicOf("order.eu", nil) == "" && x.AllTopics() == nil && x.Topic == "" {
				topicless = append(topicless, x.Name)
			}
		}
		if !slices.Equal(p.Confusions, c.want) || !slices.Equal(topicless, c.topicless) {
			t.Errorf("%s: got %v and no topics for %v, want %v and %v", name, p.Confusions, topicless, c.want, c.topicless)
		}
	}
}

func TestConfusionsAgreeWithBruteForce(t *testing.T) {
	topics := []string{"a", "b", "c"}
	for i := 0; strings.Count(topics[i], "/") < 3; i++ {
		topics = append(topics, topics[i]+"/a", topics[i]+"/b", topics[i]+"/c")
	}
	matcher := func(subscriptions ...string) func(string) bool {
		router, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: subscriptions}})
		if err != nil {
			t.Fatal(err)
		}
		return func(topic string) bool { return len(router.Route(nil, topic, nil)) > 0 }
	}
	random := rand.New(rand.NewPCG(1, 2))
	options := func() ExchangeOptions {
		var levels []string
		for i := range random.IntN(4) {
			levels = append(levels, []string{"a", "b", fmt.Sprintf("{header.h%d}", i)}[random.IntN(3)])
		}
		if len(levels) > 0 && random.IntN(3) == 0 {
			levels = append(levels, "{key}")
		}
		return ExchangeOptions{TopicTemplate: strings.Join(levels, "/")}
	}
	for range 500 {
		both := map[string]ExchangeOptions{"a": options(), "b": options()}
		a := planRivals(t, map[string]ExchangeOptions{"a": both["a"]}).Exchange("a")
		b := planRivals(t, map[string]ExchangeOptions{"b": both["b"]}).Exchange("b")
		ofA, ofB := matcher(a.AllTopics()...), matcher(b.AllTopics()...)
		shared := func(topic string) bool { return ofA(topic) && ofB(topic) }
		want, got := slices.ContainsFunc(topics, shared), planRivals(t, both).Confusions
		if want != (len(got) > 0) || want && !shared(got[0].Topic) {
			t.Fatalf("%s and %s: got %v, but brute force says %v", a.Layout, b.Layout, got, want)
		}
		if slices.ContainsFunc(b.AllTopics(), a.MayMatch) != want {
			t.Fatalf("%s: MayMatch of %q is not %v", a.Layout, b.AllTopics(), want)
		}
	}
}

func TestSameTopics(t *testing.T) {
	for _, c := range []struct {
		a, b ExchangeOptions
		want bool
	}{
		{twoWords("x/{noun}/{region}"), ExchangeOptions{KeyTemplate: "{a}.{b}", TopicTemplate: "x/{a}/{b}"}, true},
		{twoWords("x/{noun}/{region}"), ExchangeOptions{KeyTemplate: "{region}.{noun}", TopicTemplate: "x/{noun}/{region}"}, false},
		{twoWords("x/{noun}"), ExchangeOptions{KeyTemplate: "{noun}.eu", TopicTemplate: "x/{noun}"}, false},
		{twoWords("x/{key}"), ExchangeOptions{TopicTemplate: "x/{key}"}, true},
		{twoWords("x/{key}"), ExchangeOptions{}, false},
		{twoWords(""), ExchangeOptions{}, true},
	} {
		if got := c.a.SameTopics(c.b); got != c.want {
			t.Errorf("%+v and %+v: got %v", c.a, c.b, got)
		}
	}
}

func BenchmarkConfusions(b *testing.B) {
	exchanges := map[string]ExchangeOptions{}
	for i := range 2500 { // each placeholder has every fixed level of the other half to try
		exchanges[fmt.Sprint("a", i)] = twoWords(fmt.Sprintf("a%d/v1/{noun}", i))
		exchanges[fmt.Sprint("b", i)] = twoWords(fmt.Sprintf("{region}/b%d/{noun}", i))
	}
	for b.Loop() {
		planRivals(b, exchanges)
	}
}
