package mapper_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// returningPlan has templates that share a stem, one without a stem, and a default exchange.
func returningPlan(t *testing.T) *mapper.VhostPlan {
	t.Helper()
	topology := topotest.Parse(t, `topic orders; topic logs; topic plain; topic lossy; headers docs; fanout pings
		orders order.*.été -> billing; logs # -> archive; plain # -> archive; lossy *.x -> archive; pings - -> archive
		docs - -> printer {"format":"été"}`)
	return topotest.Plan(t, topology, mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{
		"orders": {Return: true, KeyTemplate: "order.{verb}.{region}", TopicTemplate: "acme/{region}/orders/{verb}"},
		"docs":   {Return: true, TopicTemplate: "acme/{header.format}/docs/{header.pages}"},
		"logs":   {Return: true, TopicTemplate: "logs/v1/{header.host}/{key}"},
		"pings":  {Return: true, KeyTemplate: "{host}", TopicTemplate: "ping/{host}"},
		"lossy":  {KeyTemplate: "{a}.{b}", TopicTemplate: "lossy/{b}/{header.format}"},
		"plain":  {Return: true},
	}})
}

func withoutOwnHeaders(m *amqpside.Message) amqpside.Table {
	headers := amqpside.Table{}
	for name, value := range m.Headers {
		if !strings.HasPrefix(name, "x-topicbridge-") {
			headers[name] = value
		}
	}
	return headers
}

func TestTheReturnQueueSubscribesToTemplates(t *testing.T) {
	want := []string{"acme/*/docs/*", "logs/v1/*", "logs/v1/*/>", "acme/*/orders/*", "ping/*", "plain", "plain/>"}
	if got := returningPlan(t).Return.Subscriptions[:len(want)]; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheTopicDecidesKeyAndHeaders(t *testing.T) {
	type table = amqpside.Table
	plan := returningPlan(t)
	for _, c := range []struct {
		topic         string
		properties    table
		exchange, key string
		headers       table
	}{
		{"acme/eu/orders/new", table{"a": "b"}, "orders", "order.new.eu", table{"a": "b"}},
		{"acme/100%/orders/%", nil, "orders", "order..100%", table{}},
		{"acme/pdf/docs/=3", nil, "docs", "", table{"format": "pdf", "pages": int64(3)}},
		{"acme/pdf/docs/=3", table{"format": "zip", "pages": int8(3)}, "docs", "", table{"format": "pdf", "pages": int8(3)}},
		{"acme/-/docs/3", table{"format": "pdf", "pages": int8(3)}, "docs", "", table{"pages": "3"}},
		{"acme/été/docs/=null", nil, "docs", "", table{"format": "été", "pages": nil}},
		{"logs/v1/a.b", nil, "logs", "", table{"host": "a.b"}},
		{"logs/v1/-/x/y", nil, "logs", "x.y", table{}},
		{"plain/a.b/c", nil, "plain", "a.b.c", table{}},
	} {
		m, err := plan.ToRabbitMQ(topicside.Destination{Name: c.topic}, &topicside.Message{Properties: c.properties})
		if err != nil {
			t.Errorf("%s: %v", c.topic, err)
			continue
		}
		if got := withoutOwnHeaders(m); m.Exchange != c.exchange || m.RoutingKey != c.key || !reflect.DeepEqual(got, c.headers) {
			t.Errorf("%s: got %q %q %#v, want %q %q %#v", c.topic, m.Exchange, m.RoutingKey, got, c.exchange, c.key, c.headers)
		}
		if _, marked := mapper.ReturnedID(m); !marked {
			t.Errorf("%s: its origin mark does not hold", c.topic)
		}
	}
}

func TestATopicThatNoMessageGivesIsNotReturned(t *testing.T) {
	plan := returningPlan(t)
	for topic, reason := range map[string]string{
		"acme/e.u/orders/new":   `"e.u" has a dot`,
		"acme/e%2Eu/orders/new": `"e.u" has a dot`,
		"logs/v1/-/a.b":         `"a.b" has a dot`,
		"ping/%":                "its only word is empty",
		"acme/pdf/docs/=1.50":   `{header.pages}: "=1.50" is no typed value`,
		"acme/eu/orders":        "the topic of no exchange",
		"acme/eu/orders/new/x":  "the topic of no exchange",
		"lossy/x/-":             "lack the word {a}",
		"plainer":               "the topic of no exchange",
		"":                      "does not say where it was sent",
	} {
		_, err := plan.ToRabbitMQ(topicside.Destination{Name: topic}, &topicside.Message{})
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q: got %v, want %q", topic, err, reason)
		}
	}
}

func TestPutBackRestoresWhatTheTopicTells(t *testing.T) {
	plan := returningPlan(t)
	bridged := plan.Convert(&amqpside.Message{Exchange: "lossy", RoutingKey: "a.x"})
	for _, c := range []struct {
		topic         string
		m             *topicside.Message
		exchange, key string
		format        any
	}{
		{"acme/eu/orders/new", new(topicside.Message), "orders", "order.new.eu", nil},
		{"acme/pdf/docs/-", new(topicside.Message), "docs", "", "pdf"},
		{"acme/eu/orders/new", bridged, "orders", "order.new.eu", nil}, // an application copied the properties
		{"lossy/x/-", bridged, "lossy", "a.x", nil},
		{"lossy/x/pdf", new(topicside.Message), "", "", "pdf"},
		{"acme/e.u/orders/new", new(topicside.Message), "", "", nil},
	} {
		m, err := plan.PutBack("archive", topicside.Destination{Name: c.topic}, c.m)
		if err != nil || m.RoutingKey != "archive" || !mapper.RestoreOrigin(m) {
			t.Fatalf("%s: got %+v, %v", c.topic, m, err)
		}
		if m.Exchange != c.exchange || m.RoutingKey != c.key || m.Headers["format"] != c.format {
			t.Errorf("%s: got %q %q %v", c.topic, m.Exchange, m.RoutingKey, m.Headers)
		}
	}
}

func TestReturningReversesRandomTemplates(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	words := []string{"a", "", "%", "%41", "a/b", "*", ">", "#", "_x", "$", "!", "-", "=1", "é", "\x00\xff"}
	values := []any{
		nil, true, int64(-1), 1.0, 1e30, math.Inf(1), "1.5", "null", time.Unix(5, 0),
		amqpside.Decimal{Scale: 2, Value: 5}, []any{"a/b", int16(1)}, amqpside.Table{"k": "v"},
	}
	for _, word := range words {
		values = append(values, word)
	}
	topology := topotest.Parse(t, "topic x; x # -> q")
	for range 300 {
		levels := []string{"v1", "{header.h}", "{header.x-y}", "{a}", "{b}"}
		dice.Shuffle(len(levels), func(i, j int) { levels[i], levels[j] = levels[j], levels[i] })
		if dice.IntN(3) == 0 {
			levels = append(slices.DeleteFunc(levels, func(l string) bool { return l == "{a}" || l == "{b}" }), "{key}")
		}
		options := mapper.ExchangeOptions{Return: true, KeyTemplate: "{a}.fixed.{b}", TopicTemplate: strings.Join(levels, "/")}
		naming := mapper.Naming{Root: []string{"", "acme/prod"}[dice.IntN(2)]}
		plan := topotest.Plan(t, topology, mapper.VhostOptions{Naming: naming, Exchanges: map[string]mapper.ExchangeOptions{"x": options}})
		x := plan.Exchange("x")
		for range 20 {
			key, headers := words[dice.IntN(len(words))]+".fixed."+words[dice.IntN(len(words))], amqpside.Table{}
			for _, name := range []string{"h", "x-y"} {
				if dice.IntN(4) > 0 {
					headers[name] = values[dice.IntN(len(values))]
				}
			}
			topic := x.TopicOf(key, headers)
			m, err := plan.ToRabbitMQ(topicside.Destination{Name: topic}, new(topicside.Message))
			if err != nil || m.Exchange != "x" || m.RoutingKey != key || amqpside.MarshalValue(withoutOwnHeaders(m)) != amqpside.MarshalValue(headers) {
				t.Fatalf("%s: key %q with %v has the topic %q, which gives %+v, %v", x.Layout, key, headers, topic, m, err)
			}
			if got, ok := x.KeyOf(topic); !ok || got != key {
				t.Fatalf("%s: KeyOf(%q) = %q, %v, want %q", x.Layout, topic, got, ok, key)
			}
		}
	}
}

func TestKeyOfRefusesWhatItCannotReverse(t *testing.T) {
	plan := returningPlan(t)
	for topic, exchange := range map[string]string{"acme/%65u/orders/new": "orders", "acme": "orders", "acme/pdf/docs/-": "orders", "lossy/x/-": "lossy"} {
		if key, ok := plan.Exchange(exchange).KeyOf(topic); ok {
			t.Errorf("%s: got the key %q", topic, key)
		}
	}
}

func TestAReturnedMessageIsToppedUpWhereItsTopicMissed(t *testing.T) {
	topology := topotest.Parse(t, `headers docs; docs - -> plain {"format":"été"}; docs - -> selecting {"format":"pdf","size":"A4"}`)
	plan := topotest.Plan(t, topology, mapper.VhostOptions{
		Exchanges: map[string]mapper.ExchangeOptions{"docs": {Return: true, TopicTemplate: "docs/{header.format}"}},
		Queues:    map[string]mapper.QueueOptions{"selecting": {SelectorBy: mapper.ByConsumer}},
	})
	decider, err := mapper.NewDecider(plan, plan.Endpoints())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		topic      string
		properties amqpside.Table
		byName     []string
	}{
		{"docs/%C3%A9té", nil, nil},
		{"docs/été", nil, []string{"plain"}},
		{"docs/pdf", amqpside.Table{"format": "pdf", "size": "A4"}, nil},
		// The selector reads the properties, whatever the topic says.
		{"docs/pdf", amqpside.Table{"size": "A4"}, []string{"selecting"}},
		{"docs/pdf", amqpside.Table{"format": "zip", "size": "A4"}, []string{"selecting"}},
	} {
		m, err := plan.ToRabbitMQ(topicside.Destination{Name: c.topic}, &topicside.Message{Properties: c.properties})
		if err != nil {
			t.Fatal(err)
		}
		var decision mapper.Decision
		decider.Decide(&decision, m)
		if got := plan.QueueNames(decision.Direct); decision.Topic != "" || !slices.Equal(got, c.byName) {
			t.Errorf("%s with %v: it goes to topic %q and by name to %q, want only %q", c.topic, c.properties, decision.Topic, got, c.byName)
		}
	}
}

func TestPutBackKeepsTheReplyQueueOfARequestWhoseTwinWasRenamed(t *testing.T) {
	topology := topotest.Parse(t, "queue server; queue answers")
	naming := func(twin string) *mapper.VhostPlan {
		return topotest.Plan(t, topology, mapper.VhostOptions{
			TwinNames: []string{twin}, Queues: map[string]mapper.QueueOptions{"answers": {Twin: twin}},
		})
	}
	server := topicside.Destination{Name: "server", Queue: true}
	original := &amqpside.Message{RoutingKey: "server"}
	original.ReplyTo = "answers"
	request := naming("old").Convert(original)
	mapper.Mark(server, request)
	if request.ReplyTo.Name != "old" {
		t.Fatalf("the request left with the reply-to %v", request.ReplyTo)
	}
	m, err := naming("new").PutBack("server", server, request)
	if err != nil || m.ReplyTo != "answers" {
		t.Errorf("got %+v, %v", m, err)
	}
}
