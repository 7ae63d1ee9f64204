package prover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

// export reads topotest's notation, followed by " + " and further sections as JSON.
// Exchanges whose names start with "in" are internal.
func export(t testing.TB, text string) *amqpside.Topology {
	t.Helper()
	statements, sections, _ := strings.Cut(text, " + ")
	definitions := topotest.Definitions(statements)
	if sections != "" {
		definitions = "{" + sections + "," + definitions[1:]
	}
	topology, err := amqpside.ReadDefinitions(strings.NewReader(definitions), "")
	if err != nil {
		t.Fatal(err)
	}
	for i, x := range topology.Vhosts[0].Exchanges {
		topology.Vhosts[0].Exchanges[i].Internal = x.Internal || strings.HasPrefix(x.Name, "in")
	}
	return topology
}

func changeOf(t testing.TB, before, after *amqpside.Topology, queue string) prover.QueueChange {
	t.Helper()
	changes, err := prover.Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	for _, q := range changes[0].Queues {
		if q.Name == queue {
			return q
		}
	}
	return prover.QueueChange{}
}

func describeChange(q prover.QueueChange) string {
	parts := []string{string(q.Change)}
	for _, d := range []*prover.Delivery{q.Lost, q.Gained} {
		if d != nil {
			m := probe.Probe{Exchange: d.Message.Exchange, RoutingKey: d.Message.RoutingKey, Headers: d.Message.Headers}
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s: %s", d.DeadLetterOf, m, d.Otherwise)))
		}
	}
	if q.Doubt != "" {
		parts = append(parts, q.Doubt)
	}
	if q.OneKey {
		parts = append(parts, "one key")
	}
	return strings.ReplaceAll(strings.Join(parts, " | "), `"`, "'")
}

type changeCase struct{ before, after, want string }

func assertChanges(t *testing.T, cases []changeCase) {
	t.Helper()
	for _, c := range cases {
		got := describeChange(changeOf(t, export(t, c.before), export(t, c.after), "q"))
		if want, open := strings.CutSuffix(c.want, "…"); got != want && (!open || !strings.HasPrefix(got, want)) {
			t.Errorf("from %s\nto   %s\ngot  %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}

func policies(definitions ...string) string {
	for i, definition := range definitions {
		pattern, body, _ := strings.Cut(definition, " ")
		definitions[i] = fmt.Sprintf(`{"name":"p%d","pattern":"^%s$","definition":%s}`, i, pattern, body)
	}
	return ` + "policies":[` + strings.Join(definitions, ",") + "]"
}

func TestChangesOfRouting(t *testing.T) {
	const fallback = `direct x {"alternate-exchange":"in"}; fanout in; in - -> q; x k -> other`
	const byPolicy = "direct x; fanout in; in - -> q; x k -> other"
	assertChanges(t, []changeCase{
		{"topic x; x order.created.* -> q", "topic x; x order.create.* -> q",
			"gains_and_loses | exchange 'x', key 'order.created.a': no binding leads there | exchange 'x', key 'order.create.a': no binding leads there"},
		{"topic x; x a.# -> q", "topic x; x a -> q; x a.*.# -> q", "unchanged"},
		{"topic x; x a.# -> q", "topic x; x a.*.# -> q", "loses | exchange 'x', key 'a': no binding leads there"},
		{"topic x; x a.b -> q", "direct x; x a.b -> q", "unchanged"},
		{"topic x; x # -> q", "fanout x; x # -> q", "unchanged"},
		{"topic x; x * -> q", "direct x; x * -> q", "loses | exchange 'x', key 'a': no binding leads there"},
		{"direct x; x * -> q", "topic x; x * -> q", "gains | exchange 'x', key 'a': no binding leads there"},
		{"topic x; x a -> q", "queue q; x a -> q", "loses | exchange 'x', key 'a': exchange 'x' does not exist"},
		{"queue q", "amq.rabbitmq.event queue.created -> q", "gains | exchange 'amq.rabbitmq.event', key 'queue.created'…"},
		{"topic x", "topic x; x a -> q", "added | exchange 'x', key 'a': the queue does not exist"},
		{"queue q", "queue other", "removed"},

		{"topic x; x a.* -> q", "topic x; fanout in; x a.* => in; in - -> q", "unchanged"},
		{"topic x; x a.* -> q", "topic x; fanout y; x a.* => y; y - -> q", "gains | exchange 'y', key '': exchange 'y' does not exist"},
		{"topic x; x a.b -> q", "topic x; topic in; x a.* => in; in *.b -> q; in # => x", "unchanged | one key"},
		{"topic x; topic y; x # => y; y # => x; y a -> q", "topic x; topic y; x *.# => y; y # => x; y a -> q", "unchanged | one key"},
		{fallback, fallback + "; x l -> other", "loses | exchange 'x', key 'l': no binding leads there"},
		{fallback, fallback + "; x k -> third", "unchanged | one key"},
		{fallback, byPolicy + policies(`x {"alternate-exchange":"in"}`), "unchanged"},
		{fallback, byPolicy + policies(`y {"alternate-exchange":"in"}`), "loses | exchange 'x', key '': no binding leads there"},
		{byPolicy + policies(`x {"alternate-exchange":"ae"}`), byPolicy + policies(`x {"alternate-exchange":"ae"}`, `x {"alternate-exchange":"in"}`),
			"unknown | the choice among policies of equal priority for exchange 'x' is not the same…"},

		{`headers x; x - -> q {"a":1,"b":2,"x-match":"any"}`, `headers x; x - -> q {"a":1}; x k -> q {"b":2}`, "unchanged"},
		{`headers x; x - -> q {"a":1}`, `headers x; x - -> q {"a":"1"}`,
			"gains_and_loses | exchange 'x', key '', headers {'a':1}: no binding leads there | exchange 'x', key '', headers {'a':'1'}: no binding leads there"},
		{`headers x; x - -> q {"a":null}`, `headers x; x - -> q {"a":null,"b":true}`, "loses | exchange 'x', key '', headers {'a':null}…"},
		{`headers x; x - -> q {"a":1} + "rabbit_version":"3.10.8"`, `headers x; x - -> q {"a":1} + "rabbit_version":"4.2.5"`,
			"loses | exchange 'x', key '', headers {'a':1.0}…"},
		{`headers x; x - -> q {"a":"undefined"} + "rabbit_version":"3.10.8"`, `headers x; x - -> q {"a":"undefined"} + "rabbit_version":"4.2.5"`, "unchanged"},
		{`headers x; x - -> q {"a":"undefined"}`, `headers x; x - -> q {"a":null}`, "unknown | header 'a' on exchange 'x' is bound to 'undefined'…"},
		{"queue q; topic x", "topic x; x " + strings.Repeat("k.", 200) + "* -> q", "unknown | the shortest difference is a message that RabbitMQ would refuse…"},
	})
}

func TestAnExchangeMadeInternalLosesWhatIsPublishedToIt(t *testing.T) {
	const text = "topic x; x a -> q"
	after := export(t, text)
	exchanges := after.Vhosts[0].Exchanges
	exchanges[len(exchanges)-1].Internal = true
	got := describeChange(changeOf(t, export(t, text), after, "q"))
	if want := "loses | exchange 'x', key 'a': exchange 'x' is internal, so clients cannot publish to it"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestArgumentsThatAnExportLeftOutProveNothing(t *testing.T) {
	blank := export(t, "headers x; x - -> q")
	blank.Vhosts[0].BlankBindingArguments = true
	if got := changeOf(t, blank, blank, "q"); got.Change != prover.Unproven {
		t.Errorf("got %s", describeChange(got))
	}
}

func TestChangesOfDeadLetters(t *testing.T) {
	const base = "topic x; x job.* -> s; direct in; in failed -> q; in job.x -> q; fanout inall; inall - -> q; "
	sender := func(arguments string) string {
		arguments = strings.NewReplacer("DLX", `"x-dead-letter-exchange"`, "KEY", `"x-dead-letter-routing-key"`).Replace(arguments)
		return base + "queue s {" + arguments + "}"
	}
	failed := sender(`DLX:"in",KEY:"failed"`)
	assertChanges(t, []changeCase{
		{failed, sender(""), "loses | s exchange 'in', key 'failed': queue 's' has no dead-letter exchange"},
		{failed, sender(`DLX:"in",KEY:"faild"`), "loses | s exchange 'in', key 'failed': it goes to exchange 'in' with key 'faild', and no binding leads there"},
		{failed, sender(`DLX:"gone",KEY:"failed"`), "loses | s exchange 'in', key 'failed': it goes to exchange 'gone', which does not exist"},
		{failed, sender(`DLX:"inall",KEY:"failed"`), "unchanged"},
		{failed, sender("") + policies(`s {"dead-letter-exchange":"in","dead-letter-routing-key":"failed"}`), "unchanged"},
		{failed, strings.Replace(failed, "in failed", "in lost", 1), "loses | s exchange 'in', key 'failed'…"},
		{failed, strings.Replace(failed, "in job.x", "in job.y", 1), "unchanged"},
		{failed, "direct in; in failed -> q", "loses | s exchange 'in', key 'failed': queue 's' does not exist"},
		{sender(""), sender(`DLX:"in"`), "gains | s exchange 'in', key 'job.x': queue 's' has no dead-letter exchange"},
		{sender(`DLX:"",KEY:"q"`), sender(`DLX:"",KEY:"s"`), "loses | s exchange '', key 'q': it goes to exchange '' with key 's'…"},
		// Queue s holds no message with the key "failed", unless one came with a CC.
		{sender(`DLX:"in"`), strings.Replace(sender(`DLX:"in"`), "in failed", "in lost", 1), "unchanged | one key"},
		// The key decides where q's own dead letters go.
		{sender(`DLX:"inall"`), sender(`DLX:"inall",KEY:"k"`), "gains_and_loses | s exchange 'inall', key 'job.a': it arrives with another key, 'k'…"},
		{sender(`DLX:"inall","x-message-ttl":5`), sender(`DLX:"inall"`), "unknown | it gets dead letters of queue 's', whose message-ttl is not the same in both topologies"},
		{sender(`DLX:"inall"`), sender(`DLX:"inall","x-queue-type":"quorum"`), "unknown | it gets dead letters of queue 's', whose delivery-limit…"},
		{sender(`DLX:"in",KEY:"k","x-message-ttl":5`), sender(`DLX:"in",KEY:"k"`), "unchanged"},
		{sender("") + policies(`s {}`), sender("") + policies(`s {}`, `s {"dead-letter-exchange":"inall"}`), "unknown | the choice among policies of equal priority for queue 's'…"},
	})
}

func TestWhatCannotBeModelledMustBeTheSame(t *testing.T) {
	const hashed, plain = "x-consistent-hash h; h 1 -> q; h 1 -> other; topic x; x a -> q", "topic x; x a -> q"
	shovel := func(value string) string {
		return plain + ` + "parameters":[{"vhost":"/","component":"shovel","name":"s","value":{"src-uri":"amqp://far",` + value + `}}]`
	}
	const toQueue, unknownShovel = `"src-queue":"a","dest-uri":"amqp://u:old@near","dest-queue":"q"`, "unknown | shovel 's' is not the same…"
	assertChanges(t, []changeCase{
		{hashed, hashed + "; x b -> other", "unchanged"},
		{hashed, hashed + "; x a.# -> third; h 1 -> third", "unknown | exchange 'h' is of type x-consistent-hash, whose routing is not modelled"},
		{hashed, strings.Replace(hashed, "x a", "x b", 1), "gains_and_loses…"},
		{hashed, hashed + "; x b -> q; h 2 -> other", "unknown | exchange 'x', key 'b': no binding leads there | exchange 'h' is of type…"},
		{plain, `x-delayed-message x {"x-delayed-type":"topic"}; x a -> q`, "unknown | the delay at exchange 'x' is not the same…"},
		{plain + policies(`x {"federation-upstream":"a"}`), plain + policies(`x {"federation-upstream":"a"}`), "unchanged"},
		{plain + policies(`x {"federation-upstream":"a"}`), plain + policies(`x {"federation-upstream":"b"}`), "unknown | the federation of exchange 'x'…"},
		{plain + policies(`q {"federation-upstream-set":"all"}`), plain, "unknown | the federation of queue 'q'…"},
		{shovel(toQueue), shovel(strings.Replace(toQueue, "old", "new", 1)), "unchanged"},
		{shovel(toQueue), shovel(strings.Replace(toQueue, `"a"`, `"b"`, 1)), unknownShovel},
		{shovel(toQueue), plain, unknownShovel},
		{plain, shovel(`"dest-uri":"amqp://","dest-exchange":"x"`), unknownShovel},
		{plain, shovel(`"dest-uri":"amqp://"`), unknownShovel},
		{plain, shovel(`"dest-uri":"amqp://","dest-exchange":"amq.topic"`), "unchanged"},
	})
}

func TestALongChainIsComparedWithinTheBudget(t *testing.T) {
	text := topotest.Chain{Levels: 28, Endpoints: []string{"q"}}.String()
	if !strings.Contains(text, ".# ") {
		t.Fatal("the chain has no binding to rewrite")
	}
	rewritten := strings.ReplaceAll(text, ".# ", ".#.# ")
	if got := changeOf(t, export(t, text), export(t, rewritten), "q"); got.Change != prover.Unchanged {
		t.Errorf("got %s", describeChange(got))
	}
}

func BenchmarkCompare(b *testing.B) {
	text, _ := topotest.Large(10_000)
	for _, c := range []struct {
		name, old, new string
		changed        int
	}{
		{"identical", "", "", 0},
		{"one typo", "order.n7.new", "order.n7.nwe", 1},
		{"every queue rewritten", ".# ", ".#.# ", 0},
		{"every queue changed", ".paid ", ".payed ", 10_000},
	} {
		b.Run("bindings=100000/"+c.name, func(b *testing.B) {
			before, after := topotest.Parse(b, text), topotest.Parse(b, strings.ReplaceAll(text, c.old, c.new))
			for b.Loop() {
				changes, err := prover.Compare(before, after)
				if err != nil {
					b.Fatal(err)
				}
				counts := map[prover.Change]int{}
				for _, q := range changes[0].Queues {
					counts[q.Change]++
				}
				if counts[prover.GainsAndLoses] != c.changed || counts[prover.Unchanged] != 10_000-c.changed {
					b.Fatal(counts)
				}
			}
		})
	}
}
