package findings

import (
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// setting changes a vhost or its options before it is planned.
type setting func(*amqpside.Vhost, *mapper.VhostOptions)

func inMode(mode mapper.Mode) setting {
	return func(_ *amqpside.Vhost, o *mapper.VhostOptions) { o.Queues["q"] = mapper.QueueOptions{Mode: mode} }
}

func tapping(keys ...string) setting {
	return func(_ *amqpside.Vhost, o *mapper.VhostOptions) {
		o.Exchanges["x"] = mapper.ExchangeOptions{TapKeys: keys}
	}
}

func federate(applyTo string) setting {
	return func(v *amqpside.Vhost, _ *mapper.VhostOptions) {
		v.Policies = []amqpside.Policy{{Name: "p", Pattern: "^[qx]$", ApplyTo: applyTo, Definition: amqpside.Table{"federation-upstream-set": "all"}}}
	}
}

func onVersion(version string) setting {
	return func(v *amqpside.Vhost, _ *mapper.VhostOptions) { v.BrokerVersion = version }
}

func shovelled(v *amqpside.Vhost, _ *mapper.VhostOptions) { v.Shovelled = map[string]string{"q": "s"} }

// inspect returns the verdict of the queue q, and the findings.
func inspect(t *testing.T, topology string, settings ...setting) (prover.Verdict, []Finding) {
	t.Helper()
	parsed := topotest.Parse(t, topology)
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{}, Exchanges: map[string]mapper.ExchangeOptions{}}
	for _, set := range settings {
		set(&parsed.Vhosts[0], &options)
	}
	plan := topotest.Plan(t, parsed, options)
	proofs := prover.Prove(plan, nil)
	i := slices.IndexFunc(plan.Queues, func(q mapper.QueuePlan) bool { return q.Name == "q" })
	return proofs[i].Verdict, OfVhost(plan, proofs, tap.Durable())
}

func summary(verdict prover.Verdict, found []Finding) string {
	text := string(verdict)
	for _, f := range found {
		text += " " + f.Code + ":" + f.Object
	}
	return text
}

func TestVerdictsAndTheirFindings(t *testing.T) {
	const delayed, plain = `x-delayed-message d {"x-delayed-type":"topic"}; `, "topic x; x a -> q"
	for _, c := range []struct {
		topology string
		settings []setting
		want     string
	}{
		{"direct q; q q -> q", nil, "exact default-exchange-likely:q"},
		{"direct x; x x -> x; x high -> q; x low -> q", nil, "exact default-exchange-likely:q default-exchange-likely:x"},
		{"direct q; q q -> q", []setting{inMode(mapper.Moved)}, "exact"},
		{"direct x; x q -> q", nil, "exact"},
		{"fanout q; q - -> q", nil, "exact"},

		{delayed + "d a -> q", nil, "bridged behind-delay:q delayed-exchange:d"},
		{delayed + "d a -> q", []setting{inMode(mapper.Moved)}, "bridged behind-delay:q delayed-exchange:d"},
		{delayed + "fanout x; d a => x; x - -> q", nil, "bridged behind-delay:q delayed-exchange:d"},
		{delayed + `direct x {"alternate-exchange":"d"}; d a -> q`, nil, "bridged behind-delay:q delayed-exchange:d"},
		{`x-delayed-message d {"x-delayed-type":"direct","alternate-exchange":"x"}; ` + plain, nil, "bridged behind-delay:q delayed-exchange:d"},
		{delayed + "d #.a -> q", nil, "bridged behind-delay:q hash-before-literal:q delayed-exchange:d"},
		{delayed + "d b => x; " + plain, nil, "exact delayed-exchange:d"},
		{delayed + "x # => d; d a -> other; " + plain, nil, "exact behind-delay:other delayed-exchange:d"},
		{"x-recent-history h; h - => x; " + plain, nil, "unknown plugin-exchange:q"},
		{"amq.rabbitmq.event queue.* -> q", nil, "bridged broker-events:q"},

		{plain, []setting{federate("queues")}, "unknown federated-queue:q"},
		{plain, []setting{federate("all"), inMode(mapper.Moved)}, "unknown federated-queue:q"},
		{plain, []setting{federate("quorum_queues")}, "exact"},
		{plain, []setting{federate("queues"), inMode(mapper.Drain), tapping("a")}, "bridged draining:q"},
		{plain, []setting{federate("exchanges")}, "bridged behind-federation:q"},
		{plain, []setting{shovelled}, "unknown shovelled-queue:q"},
		{"queue q", []setting{shovelled, inMode(mapper.Drain)}, "bridged draining:q"},

		{plain, []setting{inMode(mapper.Drain)}, "bridged untapped-drain:x draining:q"},
		{plain + "; x * -> other", []setting{inMode(mapper.Drain)}, "bridged draining:q"},
		{plain, []setting{inMode(mapper.Drain), tapping("a", "b")}, "bridged draining:q wide-tap:x"},

		{"topic x; x #.#.# -> q", []setting{onVersion("4.3.5")}, "exact"},
		{"topic x; x # -> q; x #.a.#.b.# -> q", []setting{onVersion("4.3.5")}, "exact redundant-binding:q unbindable-key:x"},
		{"topic x; x # -> q; x #.a.#.b.# -> q", []setting{onVersion("4.2.5")}, "exact redundant-binding:q version-difference:x"},
	} {
		if got := summary(inspect(t, c.topology, c.settings...)); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.topology, got, c.want)
		}
	}
}

func TestTheTapLineForListeners(t *testing.T) {
	for _, c := range []struct {
		topology string
		settings []setting
		want     string
	}{
		{"topic x; x b.# -> q; x a -> q; x a -> other", []setting{inMode(mapper.Drain), tapping("z")}, `exchange "x" { tap = ["b.#", "z"] }`},
		{"fanout x; x k -> q", []setting{inMode(mapper.Drain)}, `exchange "x" { tap = "all" }`},
		{`headers x; x - -> q {"a":"1"}; x - -> other {"a":"2"}`, []setting{inMode(mapper.Drain)}, `exchange "x" { tap = "all" }`},
		{`direct ${x}; ${x} "k" -> q`, []setting{inMode(mapper.Drain)}, `exchange "$${x}" { tap = ["\"k\""] }`},
		{"fanout x*; x* k -> q", []setting{inMode(mapper.Drain)}, `exchange "x*" { tap = "all" } (add literal = true)`},
		{"topic x; x # -> q; x # -> other", []setting{inMode(mapper.Skip)}, `exchange "x" { tap = ["#"] }`},
		{"topic x; x a -> q", []setting{inMode(mapper.Skip), tapping("#")}, Skipped.Fix},
	} {
		_, found := inspect(t, c.topology, c.settings...)
		if !slices.ContainsFunc(found, func(f Finding) bool { return strings.HasSuffix(f.Fix, c.want) }) {
			t.Errorf("%s: no fix ends with %s: %+v", c.topology, c.want, found)
		}
	}
}

func TestTheBlockForABrokenPromiseNamesItsExchangeAlone(t *testing.T) {
	const name = "${x}*"
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{name: {MaxKeyWords: 1}}}
	plan := topotest.Plan(t, topotest.Parse(t, "topic ${x}*; ${x}* a -> q"), options)
	seen := traffic.Vhost{Name: plan.Name, Messages: 1, Clients: new(traffic.Clients), KeyLengths: []traffic.KeyLength{{Exchange: name, Words: 2, Messages: 1, Example: "a.b"}}}
	found := OfTraffic(plan, &traffic.Report{Vhosts: []traffic.Vhost{seen}})
	const want = `exchange "$${x}*" { max_key_words = 2 } (add literal = true)`
	if len(found) != 1 || !strings.Contains(found[0].Fix, want) {
		t.Errorf("want one fix with %s: %+v", want, found)
	}
}

func TestDisputedOperators(t *testing.T) {
	for text, want := range map[string]string{
		"a = 'NOT <> /' AND b IS NOT NULL OR c * 2 > 1": "",
		"a <> 1 OR (NOT b AND c / 2 = 1 AND d <> 2)":    "<> NOT /",
		"a NOT IN ('1')":        "NOT",
		"a NOT LIKE '1%'":       "NOT",
		"a NOT BETWEEN 1 AND 2": "NOT",
	} {
		if got := strings.Join(disputedOperators(text), " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestThePlannerWritesNoDisputedOperator(t *testing.T) {
	const topology = `headers x; x - -> q {"a":"1","b":false,"c":null}; x - -> q {"x-match":"any","not":"a/b","e":-1.5}`
	written := topotest.Plan(t, topotest.Parse(t, topology), mapper.VhostOptions{}).Queue("q").Selector
	if !strings.Contains(written, "IS NOT NULL") || disputedOperators(written) != nil {
		t.Errorf("the planner wrote %s", written)
	}
}
