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
	assertChangesOf(t, "q", cases)
}

func assertChangesOf(t *testing.T, queue string, cases []changeCase) {
	t.Helper()
	for _, c := range cases {
		got := describeChange(changeOf(t, export(t, c.before), export(t, c.after), queue))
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
		{"amq.rabbitmq.event a -> q", "queue q", "loses | exchange 'amq.rabbitmq.event', key 'a': no binding leads there"},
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
		{fallback, byPolicy + strings.Replace(policies(`x {"alternate-exchange":"in"}`, `y {}`), "p1", "p0", 1), "loses…"}, // the second replaces the first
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

// parameters takes the component, name and value of each.
func parameters(definitions ...string) string {
	var items []string
	for _, definition := range definitions {
		fields := strings.SplitN(definition, " ", 3)
		items = append(items, fmt.Sprintf(`{"component":%q,"name":%q,"value":%s}`, fields[0], fields[1], fields[2]))
	}
	return `"parameters":[` + strings.Join(items, ",") + "]"
}

func TestChangesOfFederation(t *testing.T) {
	const bySet, byName = `x {"federation-upstream-set":"s"}`, `x {"federation-upstream":"a"}`
	federated := func(rules ...string) string {
		return "topic x; x a -> q" + policies(rules...) + "," + parameters(
			`federation-upstream a {"uri":"amqp://u:old@one","exchange":"there","max-hops":1}`,
			`federation-upstream b {"uri":["amqp://two"]}`,
			`federation-upstream-set s [{"upstream":"a"}]`)
	}
	edit := func(rule, from, to, want string) changeCase {
		return changeCase{federated(rule), strings.Replace(federated(rule), from, to, 1), want}
	}
	const otherUpstream = "unknown | federation-upstream 'a' is not the same…"
	assertChanges(t, []changeCase{
		edit(byName, "u:old", "u:new", "unchanged"),
		edit(byName, "//two", "//three", "unchanged"),
		edit(byName, "@one", "@one/test", otherUpstream),
		edit(byName, "there", "here", otherUpstream),
		edit(byName, `hops":1`, `hops":2`, otherUpstream),
		edit(bySet, "@one", "@three", otherUpstream),
		edit(bySet, `{"upstream":"a"}`, `{"upstream":"b"}`, "unknown | federation-upstream-set 's' is not the same…"),
		{federated(byName), federated(byName, "x {}"), "unknown | the federation of exchange 'x' is not the same…"},
	})
}

func TestWhatAShovelReadsIsCompared(t *testing.T) {
	const base, own = `topic y; topic x {"alternate-exchange":"in"}; fanout in; in - -> q; `, "amq.gen-(shovel s)"
	shovel := func(uri, more string) string {
		return " + " + parameters(`shovel s {"src-uri":"`+uri+`","src-exchange":"x","src-exchange-key":"a","dest-uri":"amqp://far","dest-queue":"far"`+more+"}")
	}
	local, hosted := shovel("amqp://", ""), shovel("amqp://host", "")
	const mayChange = "unknown | what it gets may change if a shovel that reads an exchange does so on this broker…"
	assertChanges(t, []changeCase{
		{base, base + local, "loses | exchange 'x', key 'a': no binding leads there"},
		{base, base + hosted, mayChange},
		{base, base + shovel("amqp://host/other", ""), "unchanged"},
		{base + hosted, base + hosted, "unchanged"},
		// A shovel that may be elsewhere hides nothing.
		{base + hosted, base + "x a -> other" + hosted, "loses | exchange 'x', key 'a': no binding leads there"},
		{base + shovel("amqp://", `,"dest-queue":"q"`), base + shovel("amqp://", `,"dest-queue":"q","src-delete-after":"never"`), "unchanged"},
		{base + shovel("amqp://", `,"dest-queue":"q"`), base + shovel("amqp://", `,"dest-queue":"q","src-delete-after":5`), "unknown | shovel 's' is not the same…"},
	})
	assertChangesOf(t, own, []changeCase{
		{base + "y a => x" + local, base + local, "loses | exchange 'y', key 'a': no binding leads there"},
		{base + "y a => x" + hosted, base + hosted, mayChange},
		{base + local, base, "removed…"},
		{base, base + hosted, "added"},
		{base + local, base + local, ""}, // not listed
	})
}

func TestWhatIsBoundAndNotDeclaredIsCompared(t *testing.T) {
	const noType = "unknown | exchange 'x' is bound and not declared, so its type is not known"
	assertChanges(t, []changeCase{
		{"x a -> q", "x a -> q", "unchanged"},
		{"x a -> q", "x b -> q", noType},
		{"x a -> q", "topic x; x b -> q", noType},
		{"topic y; y a => x; x - -> q", "topic y; y b => x; x - -> q", noType},
		{"queue q", "queue q; topicbridge.ours a -> q", "unchanged"},
	})
	withoutQueues := func(text string) *amqpside.Topology {
		topology := export(t, text)
		topology.Vhosts[0].Queues = nil
		return topology
	}
	before := "topic x; x a -> q"
	if got := changeOf(t, withoutQueues(before), withoutQueues("topic x; x b -> q"), "q"); got.Change != prover.GainsAndLoses {
		t.Errorf("an undeclared queue: %s", describeChange(got))
	}
	if got := changeOf(t, export(t, before), withoutQueues(before), "q"); got.Change != prover.Removed {
		t.Errorf("a queue that left its binding behind: %s", describeChange(got))
	}
}

func TestEveryPolicyOfATieCounts(t *testing.T) {
	const base, depends = "topic x; topic y; direct in; in a -> q; queue s; ", "unknown | the effect of the change depends on the choice among policies…"
	alternate, deadLetters := `x {"alternate-exchange":"in"}`, `s {"dead-letter-exchange":"in","dead-letter-routing-key":"a"}`
	alternates, senders := policies("x {}", alternate), policies("s {}", deadLetters)
	assertChanges(t, []changeCase{
		{base + alternates, base + alternates, "unchanged"},
		{base + alternates, base + "x a -> other" + alternates, depends},
		{base + "y a => x" + alternates, base + alternates, depends},
		{base + senders, base + "x a -> other" + senders, "unchanged"},
		{base + senders, strings.Replace(base, "in a", "in b", 1) + senders, depends},
		{base + policies(deadLetters), base + policies(deadLetters, strings.Replace(deadLetters, "}", `,"message-ttl":5}`, 1)), "unknown | the choice among…"},
		// A gain does not show that the new tie takes nothing away.
		{base + policies(alternate), base + "y a -> q" + policies(alternate, "x {}"), "unknown | exchange 'y', key 'a': no binding leads there | the choice among…"},
	})
}

func TestAWitnessHasTheHeadersOfADeadLetter(t *testing.T) {
	const sender, all = `queue s {"x-dead-letter-exchange":"in"}; `, "headers in; in - -> q"
	reading := func(condition string) string { return all + ` {"x-match":"all-with-x",` + condition + "}" }
	const depends = "unknown | whether it gets the same dead letters of queue 's' depends on header…"
	assertChanges(t, []changeCase{
		{sender + all, sender + reading(`"x-first-death-queue":"s"`), depends},
		{sender + all, sender + reading(`"x-first-death-queue":"t"`), "loses | s exchange 'in', key 's', headers {'x-first-death-queue':'s'}…"},
		{sender + reading(`"x-last-death-queue":"t"`), "queue s; " + reading(`"x-last-death-queue":"t"`), depends},
		{sender + reading(`"x-first-death-reason":"expired"`), sender + reading(`"x-first-death-reason":"maxlen"`),
			"loses | s exchange 'in', key 's', headers {'x-first-death-reason':'expired'}…"},
		{sender + all, sender + reading(`"x-death":null`), depends},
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
		{"every queue changed", ".paid ", ".settled ", 10_000},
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
