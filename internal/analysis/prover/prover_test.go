package prover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func describe(r prover.Result) string {
	if w := r.Witness; w != nil {
		return fmt.Sprintf("%s %s %s", r.Verdict, w.Difference, probe.Probe{Exchange: w.Message.Exchange, RoutingKey: w.Message.RoutingKey, Headers: w.Message.Headers})
	}
	return strings.TrimSpace(string(r.Verdict) + " " + r.Reason)
}

func TestVerdicts(t *testing.T) {
	subscribe := func(text string) mapper.QueueOptions {
		return mapper.QueueOptions{Subscriptions: append([]string{}, strings.Fields(text)...)}
	}
	selects := func(text string) mapper.QueueOptions { return mapper.QueueOptions{Selector: &text} }
	var planner, consumer = mapper.QueueOptions{}, mapper.QueueOptions{SelectorBy: mapper.ByConsumer}
	const both, alternate = `headers x; x - -> q {"a":"1","b":true}`, `direct x {"alternate-exchange":"ae"}; fanout ae; x k -> other; ae - -> q`
	for _, c := range []struct {
		topology string
		options  mapper.QueueOptions
		want     string
	}{
		{"topic x; x a.# -> q", planner, "exact"},
		{"topic x; x a.# -> q", subscribe("x/a/>"), `differs missing exchange "x", key "a"`},
		{"topic x; x #.error -> q", subscribe("x/>"), `differs extra exchange "x", key "a"`},
		{"topic x; x #.error -> q", planner, `bridged missing exchange "x", key "a.a.a.a.a.a.a.a.error"`},
		{"topic x; x #.error -> q", subscribe("x/error"), `differs missing exchange "x", key "a.error"`},
		{"topic short; short #.error -> q", planner, "exact"},
		{"topic x; x #.error -> q; x # -> q", planner, "exact"},
		{"topic x; x a.* -> q", subscribe("x/a/> !x/a/*/> x/a/b* nowhere/>"), "exact"},
		{"topic x; x ab -> q", subscribe("x/ab*"), `differs extra exchange "x", key "aba"`},
		{"topic x; x * -> q", subscribe("x/* !x/%2*"), `differs missing exchange "x", key "%a"`},
		{"topic x; x * -> q", subscribe("x/* !x/% !x/a.b"), "exact"},
		{"topic x; x a -> q", subscribe("*/a"), `differs extra exchange "amq.direct", key "a"`},
		{"topic x; x a -> q", subscribe(""), `differs missing exchange "x", key "a"`},
		{"topic x; x a -> q; queue other", subscribe("x/a #P2P/QUE/>"), `differs extra exchange "", key "other"`},
		{"fanout x; x - -> q", subscribe("x/>"), `differs missing exchange "x", key ""`},
		{"queue q", planner, "exact"},
		{"queue q", subscribe("amq.topic/a"), `differs extra exchange "amq.topic", key "a"`},
		{"direct x; x " + strings.Repeat("k", 250) + " -> q", planner, `bridged missing exchange "x", key "kkk`},
		{alternate, planner, "exact"},
		{alternate, subscribe("ae x x/>"), `differs extra exchange "x", key "k"`},
		{both, planner, `bridged missing exchange "x", key "", headers {"a":"1","b":true}`},
		{both, consumer, "exact"},
		{both, mapper.QueueOptions{SelectorBy: mapper.ByEndpoint}, "exact"},
		{both, selects("NOT (a NOT IN ('1') OR b <> TRUE) AND b AND a LIKE '1'"), "exact"},
		{both, selects("a = '1'"), `differs extra exchange "x", key "", headers {"a":"1"}`},
		{both, selects("a = '1' AND NOT b <> TRUE"), `differs extra exchange "x", key "", headers {"a":"1","b":"other"}`},
		{both, selects("a = '1' AND b AND c IS NULL"), `differs missing`},
		{both, selects("a LIKE '1%' AND b"), `differs extra exchange "x", key "", headers {"a":"1x","b":true}`},
		{both, selects("a = '1' AND b AND a LIKE '%'"), "unknown no difference was found, but the selector uses LIKE"},
		{both, selects("amqp_routing_key = 'k'"), "unknown its selector cannot be judged"},
		{`headers x; x - -> q {"n":1}`, selects("n = 1"), `differs extra exchange "x", key "", headers {"n":1.0}`},
		{`headers x; x - -> q {"n":1}`, selects("FALSE"), `differs missing exchange "x", key "", headers {"n":1}`},
		{`headers x; x - -> q {"n":1}`, consumer, "bridged"},
		{`headers x; x - -> q {"content-type":"O'Brien","ci":null,"x-match":"any"}`, consumer, "exact"},
		{`headers x; x - -> q {"h":"undefined"}`, planner, "unknown header"},
		{`headers x; x - -> q {"h":[1]}`, planner, "unknown header"},
		{"x-consistent-hash h; fanout x; h 1 => x; x - -> q", planner, `unknown exchange "h"`},
		{"x-consistent-hash h; h 1 -> q", mapper.QueueOptions{Mode: mapper.Drain}, `bridged missing exchange "", key "q"`},
		{"topic x; x a -> q", mapper.QueueOptions{Mode: mapper.Drain}, `bridged missing exchange "x", key "a"`},
	} {
		plan := topotest.Plan(t, topotest.Parse(t, c.topology), mapper.VhostOptions{
			Queues: map[string]mapper.QueueOptions{"q": c.options}, Exchanges: map[string]mapper.ExchangeOptions{"short": {MaxKeyWords: 4}},
		})
		results := prover.Prove(plan, nil)
		if got := describe(results[len(results)-1]); !strings.HasPrefix(got, c.want) {
			t.Errorf("%.80s with %q %q\ngot  %.200s\nwant %s", c.topology, plan.Queue("q").Subscriptions, plan.Queue("q").Selector, got, c.want)
		}
	}
}

// hostile holds topologies built to make a planner or a prover run for ever.
func hostile() map[string]string {
	var mesh, alternates, conditions strings.Builder
	for i := range 40 {
		fmt.Fprintf(&mesh, "topic x%d; x%[1]d #.z.# -> q%[1]d\n", i)
		fmt.Fprintf(&alternates, "topic x%d {\"alternate-exchange\":\"x%d\"}; x%[1]d #.z%[1]d.# -> q%[1]d\n", i, (i+1)%40)
		fmt.Fprintf(&conditions, "x - -> q {\"a%d\":\"1\"}\n", i)
		for j := range 40 {
			fmt.Fprintf(&mesh, "x%d %sw%d.# => x%d\n", i, strings.Repeat("*.", (i+j)%12), (i*j)%7, j)
			fmt.Fprintf(&alternates, "x%d %sw%d.# => x%d\n", i, strings.Repeat("*.", j%9), i, j)
		}
	}
	for i := range 40 {
		fmt.Fprintf(&conditions, "x - -> pairs {\"a%d\":\"1\",\"b%[1]d\":\"1\"}\n", i)
	}
	return map[string]string{
		"hashes":     "topic x; x " + strings.Repeat("#.a.", 60) + "# -> q; x #.a.#.a.#.a.# -> short; x #.a" + strings.Repeat(".*", 100) + ".b -> stars",
		"mesh":       mesh.String(),
		"alternates": alternates.String(),
		"conditions": "headers x\n" + conditions.String(),
	}
}

func TestHostileInputGetsAnHonestVerdict(t *testing.T) {
	for name, text := range hostile() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, r := range prover.Prove(topotest.Plan(t, topotest.Parse(t, text), mapper.VhostOptions{}), nil) {
				if r.Verdict != prover.Bridged && r.Cause != prover.OutOfBudget {
					t.Errorf("got %s", describe(r))
				}
			}
		})
	}
}

func TestManyOrdinaryQueuesDoNotUseUpTheBudget(t *testing.T) {
	text := "topic x"
	for i := range 600 {
		text += fmt.Sprintf("; x #.k%d.# -> q%[1]d", i)
	}
	for _, r := range prover.Prove(topotest.Plan(t, topotest.Parse(t, text), mapper.VhostOptions{}), nil) {
		if r.Verdict != prover.Bridged {
			t.Fatal(describe(r))
		}
	}
}
