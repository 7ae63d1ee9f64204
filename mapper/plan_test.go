package mapper_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestSubscriptions(t *testing.T) {
	const alternate = `{"alternate-exchange":"ae"}`
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"short": {MaxKeyWords: 3}}}
	for _, c := range []struct{ topology, want string }{
		{"fanout x; x k -> q", "x x/>"},
		{"direct x; x a.b -> q; x - -> q; x *.# -> q", "x x/%2A/# x/a/b"},
		{"topic x; x *.canada -> q", "x/*/canada"},
		{"topic x; x america.# -> q", "x/america x/america/>"},
		{"topic x; x #.* -> q", "x/>"},
		{"topic x; x a.#.#.*.* -> q", "x/a/*/>"},
		{"topic x; x a..b/c -> q", "x/a/%/b%2Fc"},
		{"topic $x.y; $x.y $ -> q", "%24x.y/$"},
		{"topic short; short #.error -> q", "short/error short/*/error short/*/*/error"},
		{"topic short; short #.a.# -> q", "short/a short/a/> short/*/a short/*/a/> short/*/*/a"},
		{"topic x; x a.b -> q; x a.* -> q; x a.* -> q", "x/a/*"},
		{"topic x; x a.* -> q; x a.*.*.# -> q", "x/a/>"},
		{"topic x; x a.b.*.# -> q; x *.b.* -> q; x a.*.*.*.# -> q", "x/*/b/* x/a/*/*/>"},
		{"topic x; topic y; x a.# => y; y *.b -> q; y # => x", "x/a/b y/*/b"},
		{"fanout x; direct y; x - => y; y k -> q", "x/k y/k"},
		{"headers x; x - -> q", "x x/>"},
		{`headers x; x - -> q {"x-match":"any"}`, ""},
		{`headers x; x - -> q {"h":"v"}`, ""},
		{`x-delayed-message x {"x-delayed-type":"topic"}; x a.* -> q`, "x/a/*"},
		{"x-consistent-hash x; x 1 -> q", ""},
		{"direct x " + alternate + "; fanout ae; x a -> other; ae - -> q", "!x/a ae ae/> x x/>"},
		{"direct x " + alternate + "; fanout ae; x a -> q; ae - -> q", "ae ae/> x x/>"},
		{"topic x " + alternate + "; fanout ae; x # -> other; ae - -> q", "ae ae/>"},
		{"topic x " + alternate + "; fanout ae; x *.b -> other; x a.* -> q; ae - -> q", "ae ae/> x x/a/*"},
		{"headers x " + alternate + `; fanout ae; x - -> other {"h":1}; ae - -> q`, "ae ae/>"},
	} {
		got := topotest.Plan(t, topotest.Parse(t, c.topology), options).Queue("q").Subscriptions
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s\ngot  %s\nwant [%s]", c.topology, got, c.want)
		}
	}
}

func TestTheCapNeverDropsAnException(t *testing.T) {
	topology := topotest.Parse(t, `direct x {"alternate-exchange":"ae"}; fanout ae; x a -> o; x b -> o; x c -> o; ae - -> q`)
	for limit, want := range map[int]string{1: "ae", 5: "ae ae/>", 6: "!x/a !x/b !x/c ae ae/> x"} {
		q := topotest.Plan(t, topology, mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {MaxSubscriptions: limit}}}).Queue("q")
		if !q.Capped || !slices.Equal(q.Subscriptions, strings.Fields(want)) {
			t.Errorf("cap %d: got %s, want [%s]", limit, q.Subscriptions, want)
		}
	}
}

func TestTheTapCopiesOnlyTheBindingsOfFedQueues(t *testing.T) {
	topology := topotest.Parse(t, `topic x; topic y; x-random r
		x a -> q; x a -> twice; x skipped -> amq.gen-1; x drained -> d; x b => y; r 1 -> q`)
	options := mapper.VhostOptions{
		Queues:    map[string]mapper.QueueOptions{"d": {Mode: mapper.Drain}},
		Exchanges: map[string]mapper.ExchangeOptions{"y": {TapKeys: []string{"extra"}}},
	}
	var got []string
	for _, b := range topotest.Plan(t, topology, options).Tap {
		got = append(got, b.Source+":"+b.RoutingKey)
	}
	if want := []string{"x:a", "y:extra"}; !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, exchange := range []string{"r", "amq.direct"} {
		options.Exchanges = map[string]mapper.ExchangeOptions{exchange: {TapAll: true}}
		if _, err := mapper.NewPlan(topology, mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": options}}); err == nil {
			t.Errorf("%s was tapped whole", exchange)
		}
	}
}

func TestVhostsSharingAVPN(t *testing.T) {
	queues := []amqpside.Queue{{Name: "q"}}
	topology := &amqpside.Topology{Vhosts: []amqpside.Vhost{{Name: "a", Queues: queues}, {Name: "b", Queues: queues}}}
	for _, c := range []struct{ rootA, rootB, brokerB, want string }{
		{"", "", "", ""},
		{"x", "", "", ""},
		{"x", "x/y", "", ""},
		{"x", "xy", "", "x/q"},
		{"x", "x", "another", "q"},
	} {
		plan, err := mapper.NewPlan(topology, mapper.Options{Vhosts: map[string]mapper.VhostOptions{
			"a": {VPN: "v", Naming: mapper.Naming{Root: c.rootA}},
			"b": {VPN: "v", Naming: mapper.Naming{Root: c.rootB}, Broker: c.brokerB},
		}})
		if (err != nil) != (c.want == "") || err == nil && plan.Vhosts[0].Queues[0].Endpoint != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
