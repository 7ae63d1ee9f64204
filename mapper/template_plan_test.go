package mapper_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// withAlternate ends the declaration of x, and gives q what x does not route.
const withAlternate = ` {"alternate-exchange":"ae"}; fanout ae; ae - -> q; `

// fromX returns the subscriptions of q for the topics of x. The 64 that spell "present" are shown as one, with a "+".
func fromX(plan *mapper.VhostPlan) string {
	var shown []string
	all := plan.Queue("q").Subscriptions
	for ; len(all) > 0; all = all[1:] {
		switch {
		case strings.Contains(all[0], "%*"):
			shown = append(shown, strings.Replace(all[0], "%*", "+", 1))
			all = all[63:]
		case !slices.Contains([]string{"ae", "y"}, strings.Split(all[0], "/")[0]):
			shown = append(shown, all[0])
		}
	}
	return strings.Join(shown, " ")
}

func TestSubscriptionsOfWords(t *testing.T) {
	const key, topic = "{noun}.{verb}.{region}", "acme/{region}/{noun}/v1/{verb}"
	for _, c := range []struct{ key, topic, topology, want string }{
		{key, topic, "topic x; x order.created.* -> q", "acme/*/order/v1/created"},
		{key, topic, "topic x; x #.eu -> q", "acme/eu/*/v1/*"},
		{key, topic, "topic x; x #.a.# -> q", "acme/a/*/v1/* acme/*/*/v1/a acme/*/a/v1/*"},
		{key, topic, "topic x; x # -> q; x a.# -> q", "acme/*/*/v1/*"},
		{key, topic, "topic x; x a.b -> q; x a.b.c.d.# -> q", ""},
		{key, topic, "direct x; x a/b..* -> q", "acme/%2A/a%2Fb/v1/%"},
		{key, topic, "fanout x; x - -> q", "acme/*/*/v1/*"},
		{key, topic, "topic x; topic y; x order.# => y; y #.eu -> q; y # => x", "acme/eu/order/v1/*"},
		{key, topic, "topic x" + withAlternate + "x #.eu -> other", "!acme/eu/*/v1/* acme/*/*/v1/*"},
		{"order.{verb}", "t/{verb}", "topic x; x *.new -> q; x order.paid -> q; x user.gone -> q", "t/new t/paid"},
		{"{a}.{b}", "{b}/t/{a}", "topic x; x $a.$b -> q; x a.!b -> q", "%24b/t/$a %21b/t/a"},
		{"{a}.{b}", "t/{a}", "topic x; x a.* -> q; x b.c -> q", "t/a"},
		{"{a}.{b}", "t/{a}", "topic x" + withAlternate + "x a.b -> other", "!t/a t/*"},
		{"{a}.{b}", "", "topic x; x #.b -> q", "x/*/b"},
		{"{a}.{b}", "t/{key}", "topic x; x #.b -> q", "t/*/b"},
		{"", "t/{key}", "topic x; x a.# -> q", "t/a t/a/>"},
		{"", "t", "topic x; x # -> q", "t"},
		{"", "t", "topic x; x a.# -> q", ""},
	} {
		if got := fromX(topotest.Plan(t, topotest.Parse(t, c.topology), templates(c.key, c.topic))); got != c.want {
			t.Errorf("%s as %s: %s\ngot  %s\nwant %s", c.key, c.topic, c.topology, got, c.want)
		}
	}
}

func TestSubscriptionsOfHeaders(t *testing.T) {
	const topic = "t/{header.a}/{header.x-b}"
	for _, c := range []struct{ topology, want string }{
		{`headers x; x - -> q`, "t/*/*"},
		{`headers x; x - -> q {"x-match":"any"}`, ""},
		{`headers x; x - -> q {"a":"1","x-b":1}`, "t/1/*"},
		{`headers x; x - -> q {"a":"1","x-b":1,"x-match":"all-with-x"}`, "t/1/=1"},
		{`headers x; x - -> q {"a":"1","x-b":1,"x-match":"any-with-x"}`, "t/*/=1 t/1/*"},
		{`headers x; x - -> q {"a":null}`, "!t/-/* t/*/*"},
		{`headers x; x - -> q {"a":null,"x-b":null,"x-match":"all-with-x"}`, "!t/*/- !t/-/* t/*/*"},
		{`headers x; x - -> q {"a":null,"x-b":null,"x-match":"any-with-x"}`, "!t/-/- t/*/*"},
		{`headers x; x - -> q {"a":null,"x-b":"v","x-match":"any-with-x"}`, "t/*/v t/+/*"},
		{`headers x; x - -> q {"a":null}; x - -> q {"a":"v"}`, "!t/-/* t/*/*"},
		{`headers x; x - -> q {"a":"v"}; direct y; y k -> q`, "t/v/*"},
		{`headers x; fanout y {}; x - => y {"a":"v"}; y - -> q`, "t/v/*"},
		{"headers x" + withAlternate + `x - -> other {"a":"v"}`, "!t/v/* t/*/*"},
		{"headers x" + withAlternate + `x - -> other {"a":null}`, "t/-/*"},
		{"headers x" + withAlternate + `x - -> q {"a":null}`, "t/*/*"},
		{"headers x" + withAlternate + `x - -> other {"a":null}; x - -> q {"a":"v"}`, "t/v/* t/-/*"},
		{"headers x" + withAlternate + `x - -> other {"a":null,"x-b":"v","x-match":"all-with-x"}`, "!t/+/v t/*/*"},
	} {
		plan := topotest.Plan(t, topotest.Parse(t, c.topology), templates("", topic))
		if got := fromX(plan); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.topology, got, c.want)
		}
		if q := plan.Queue("q"); q.Selector != "" || q.SelectorProblem != "" || q.Capped || q.Untold != nil {
			t.Errorf("%s: not left to subscriptions alone: %+v", c.topology, q)
		}
	}
}

func TestEachValueThatTheBrokerHoldsEqualIsSubscribedTo(t *testing.T) {
	for _, c := range []struct{ version, value, want string }{
		{"4.1.0", "1", "t/=1"},
		{"3.12.0", "1", `t/=1 t/=1.0 t/={"amqp_type":"timestamp","value":"1"}`},
		{"3.12.0", "1.5", "t/=1.5"},
		{"4.1.0", "0.0", "t/=0.0"},
		{"3.13.0", "0.0", "t/=-0.0 t/=0.0"},
		{"4.1.0", "[]", `t/={"amqp_type":"array"} t/={"amqp_type":"table"}`},
	} {
		topology := topotest.Parse(t, fmt.Sprintf(`headers x; x - -> q {"a":%s}`, c.value))
		topology.Vhosts[0].BrokerVersion = c.version
		if got := fromX(topotest.Plan(t, topology, templates("", "t/{header.a}"))); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestWhatDoesNotFitIsLeftOutSafely(t *testing.T) {
	const abc = "/{header.a}/{header.b}/{header.c}"
	for _, c := range []struct{ name, topic, topology, want string }{
		{"a long value", "t" + abc, `headers x; x - -> q {"a":"v"}; x - -> q {"a":"` + strings.Repeat("v", 245) + `"}`, "t/v/*/*"},
		{"4,096 prefixes", "t" + abc, `headers x; x - -> q {"a":null,"b":null}; x - -> q {"c":"v"}`, "t/*/*/v"},
		{"4,096 exceptions", "t" + abc, "headers x" + withAlternate + `x - -> other {"a":null,"b":null,"c":"v"}`, ""},
		{"an exception longer than its topics", strings.Repeat("t", 244) + abc, "headers x" + withAlternate + `x - -> other {"a":null,"b":"v"}`, ""},
	} {
		plan := topotest.Plan(t, topotest.Parse(t, c.topology), templates("", c.topic))
		if got := fromX(plan); got != c.want || !plan.Queue("q").Capped {
			t.Errorf("%s: got [%s], capped %t, want [%s]", c.name, got, plan.Queue("q").Capped, c.want)
		}
	}
}

func TestUntold(t *testing.T) {
	for _, c := range []struct{ key, topic, topology, want string }{
		{"{a}.{b}", "t/{a}", "topic x; x a.* -> q; x b.# -> q", ""},
		{"{a}.b", "t/{a}", "topic x; x a.b -> q", ""},
		{"{a}.{b}", "t/{a}", "topic x; x a.b.c -> q", ""},
		{"{a}.{b}", "t/{a}", "topic x; x a.b -> q; x a.* -> q", ""},
		{"{a}.{b}", "t/{a}", "topic x; x a.b -> q; x a.c -> q", "{b} by x a.b"},
		{"{a}.{b}", "t/{a}", "topic x; topic y; x a.* => y; y c.b -> q", ""},
		{"{a}.{b}", "t/{a}", "topic x; topic y; x a.* => y; y #.b -> q", "{b} by y #.b"},
		{"{a}.{b}", "t/{a}", "topic x; fanout y; x a.b => y; y - => x; y - -> q", "{b} by x a.b"},
		{"{a}.{b}", "t/{a}", "topic x" + withAlternate + "x a.b -> other", "{b} by x a.b"},
		{"{a}.{b}", "t/{a}", "topic x" + withAlternate + "x a.b -> other; x a.* -> other", ""},
		{"", "t", "direct x; x k -> q", "{key} by x k"},
		{"", "t/{header.a}", `headers x; x k -> q {"a":1,"b":1,"c":null}`, "{header.b} by x k, {header.c} by x k"},
		{"{a}", "t", `headers x; topic y; x k => y {"h":1}; y w -> q`, "{header.h} by x k, {a} by y w"},
		{"{a}", "", `topic x; headers y; x # => y; y k -> q {"h":1}`, ""},
	} {
		topology, options := topotest.Parse(t, c.topology), templates(c.key, c.topic)
		var got []string
		for _, u := range topotest.Plan(t, topology, options).Queue("q").Untold {
			got = append(got, fmt.Sprintf("%s by %s %s", u.Lacks, u.Binding.Source, u.Binding.RoutingKey))
			if u.Exchange != "x" {
				t.Errorf("%s: the template is said to be that of %q", c.topology, u.Exchange)
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s as %s: %s\ngot  %q\nwant %s", c.key, c.topic, c.topology, got, c.want)
		}
		for _, mode := range []mapper.Mode{mapper.Drain, mapper.Skip} {
			options.Queues = map[string]mapper.QueueOptions{"q": {Mode: mode}}
			if untold := topotest.Plan(t, topology, options).Queue("q").Untold; len(untold) != len(got) {
				t.Errorf("%s: in %s mode the queue has %v, want %q", c.topology, mode, untold, got)
			}
		}
	}
}

func TestManyMissingHeadersHideNoDroppedWord(t *testing.T) {
	text := "headers x; topic y; x - => y; y w -> q"
	for i := range 100 {
		text += fmt.Sprintf(`; x - -> q {"h%d":1}`, i)
	}
	untold := topotest.Plan(t, topotest.Parse(t, text), templates("{a}", "t")).Queue("q").Untold
	if len(untold) != 17 || untold[16].Lacks.String() != "{a}" {
		t.Errorf("got %v, want 16 headers and {a}", untold)
	}
}

func TestSelectorsBesideTemplates(t *testing.T) {
	const told, untold = `headers x; x - -> q {"a":"v"}`, `headers x; x - -> q {"x-match":"any","a":"v","b":"w"}`
	const confused = `headers y; y - -> q {"a":"v"}; fanout x; x - -> other`
	const either = "a = 'v' OR b = 'w'"
	own := "a = 'own'"
	type options = mapper.QueueOptions
	for _, c := range []struct {
		topic, topology                  string
		options                          options
		by                               mapper.SelectorBy
		subscriptions, selector, problem string
	}{
		{"t/{header.a}", told, options{SelectorBy: mapper.ByConsumer}, mapper.ByBridge, "t/v", "", ""},
		{"t/{header.a}", told, options{SelectorBy: mapper.ByEndpoint}, mapper.ByBridge, "t/v", "", ""},
		{"t/{header.a}", told, options{Selector: &own}, mapper.ByConsumer, "t/*", own, ""},
		{"t/{header.a}", told, options{Selector: &own, SelectorBy: mapper.ByEndpoint}, mapper.ByEndpoint, "t/*", own, ""},
		{"t/{header.a}", untold, options{}, mapper.ByBridge, "t/v", either, ""},
		{"t/{header.a}", untold, options{SelectorBy: mapper.ByConsumer}, mapper.ByConsumer, "t/*", either, ""},
		{"t/{header.a}", untold, options{SelectorBy: mapper.ByEndpoint}, mapper.ByBridge, "t/v", either, "takes nothing by name"},
		{"t/v1", untold, options{SelectorBy: mapper.ByEndpoint}, mapper.ByEndpoint, "t/v1", either, ""},
		{"y/v1", confused, options{SelectorBy: mapper.ByEndpoint}, mapper.ByBridge, "", "a = 'v'", "takes nothing by name"},
		{"y/v1", confused, options{Selector: &own, SelectorBy: mapper.ByEndpoint}, mapper.ByBridge, "", "a = 'v'", "takes nothing by name"},
		{"t/{header.a}", told + "; fanout y; y - => x", options{}, mapper.ByBridge, "t/v", "a = 'v'", ""},
		{"t/{header.a}", told + `; headers y; y - -> q {"c":"u"}`, options{SelectorBy: mapper.ByConsumer}, mapper.ByBridge, "t/v", "c = 'u'", "would also filter"},
	} {
		o := templates("", c.topic)
		o.Queues = map[string]options{"q": c.options}
		plan := topotest.Plan(t, topotest.Parse(t, c.topology), o)
		q := plan.Queue("q")
		hasProblem := strings.Contains(q.SelectorProblem, c.problem) && (q.SelectorProblem == "") == (c.problem == "")
		if fromX(plan) != c.subscriptions || q.SelectorBy != c.by || q.Selector != c.selector || !hasProblem {
			t.Errorf("%+v\ngot %+v", c, q)
		}
	}
}

// The exchange is a fanout, so nothing but its template reads the header.
func TestARememberedDecisionIsNotUsedForOtherHeaders(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "fanout x; x - -> q"), templates("", "t/{header.a}"))
	decider, err := mapper.NewDecider(plan, plan.Endpoints())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	var decision mapper.Decision
	for _, headers := range []amqpside.Table{nil, {"a": "v"}, {"a": "w"}, nil} {
		decider.Decide(&decision, &amqpside.Message{Exchange: "x", Headers: headers})
		got = append(got, decision.Topic)
	}
	if want := []string{"t/-", "t/v", "t/w", "t/-"}; !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
