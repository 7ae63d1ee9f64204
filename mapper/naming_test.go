package mapper_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func TestTopics(t *testing.T) {
	topology := topotest.Parse(t, "topic news; fanout all; fanout feed; feed - => news; topic _a/b")
	for _, c := range []struct {
		naming              mapper.Naming
		exchange, key, want string
	}{
		{mapper.Naming{}, "news", "america.canada", "news/america/canada"},
		{mapper.Naming{}, "news", "", "news"},
		{mapper.Naming{}, "news", ".", "news/%/%"},
		{mapper.Naming{}, "news", "%/*>\x00\x7f\xffé #", "news/%25%2F%2A%3E%00%7F%FFé #"},
		{mapper.Naming{}, "all", "a.b", "all"},
		{mapper.Naming{}, "feed", "a.b", "feed/a/b"},
		{mapper.Naming{}, "_a/b", "_", "%5Fa%2Fb/_"},
		{mapper.Naming{WithType: true}, "_a/b", "k", "topic/_a%2Fb/k"},
		{mapper.Naming{WithType: true, Root: "acme/prod"}, "all", "k", "acme/prod/fanout/all"},
	} {
		if got := topotest.Plan(t, topology, mapper.VhostOptions{Naming: c.naming}).Exchange(c.exchange).TopicFor(c.key); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.exchange, c.key, got, c.want)
		}
	}
}

// awkwardText is made of the pieces that encodings get wrong.
func awkwardText(pieces int) *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{
		"a", ".", "/", "%", "2F", "*", ">", "#", "_", "$", "!", "'", "-", " ", "\x00", "\xff", "\xc3", "é", "\ufffd", "amqp_", "h_", "JMS", "ci", "not",
	})
	return rapid.Map(rapid.SliceOfN(piece, 0, pieces), func(parts []string) string { return strings.Join(parts, "") })
}

func TestEncodingIsLegalAndReversible(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		name, key := awkwardText(3).Draw(r, "exchange")+"x", awkwardText(12).Draw(r, "key")
		topology := &amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: "/", Exchanges: []amqpside.Exchange{{Name: name, Type: amqpside.Topic}}}}}
		x := topotest.Plan(t, topology, mapper.VhostOptions{}).Exchange(name)
		topic := x.TopicFor(key)
		if err := topicside.CheckTopic(topic); err != nil || strings.ContainsAny(topic, "*>") {
			r.Fatalf("topic %q: %v", topic, err)
		}
		if got, ok := x.KeyOf(topic); !ok || got != key || mapper.DecodeLevel(x.Topic) != name {
			r.Fatalf("topic %q gives back key %q", topic, got)
		}
	})
}

func TestEndpointNamesAreLegalDistinctAndStable(t *testing.T) {
	endpoints := func(names ...string) []mapper.QueuePlan {
		v := amqpside.Vhost{Name: "/"}
		for _, name := range names {
			v.Queues = append(v.Queues, amqpside.Queue{Name: name})
		}
		return topotest.Plan(t, &amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, mapper.VhostOptions{}).Queues
	}
	alone := endpoints("a*")[0].Endpoint
	if got := endpoints("a*", "a?")[0].Endpoint; got != alone {
		t.Errorf("a neighbour changed the name from %q to %q", alone, got)
	}
	seen := map[string]bool{}
	for _, q := range endpoints("a*", "a?", "a_", alone, "#", "/", "\xff", strings.Repeat("é", 127), strings.Repeat("x", 255)) {
		if topicside.CheckQueueName(q.Endpoint) != nil || seen[q.Endpoint] || topicside.CheckQueueName(q.Name) == nil && q.Endpoint != q.Name {
			t.Errorf("%q became %q", q.Name, q.Endpoint)
		}
		seen[q.Endpoint] = true
	}
}
