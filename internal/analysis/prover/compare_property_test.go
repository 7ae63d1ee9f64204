package prover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
)

// The pairs have exchanges x, y and the internal one "in", a queue q, and a queue s that may dead-letter.
var pairExchanges = []string{"x", "y", "in"}

func pickOne(r *rapid.T, label string, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(r, label)
}

// drawStatement draws the declaration at an index: the exchanges, then queue s, then bindings.
func drawStatement(r *rapid.T, index int, kinds []string) string {
	switch {
	case index < len(pairExchanges):
		return pickOne(r, "type", kinds...) + " " + pairExchanges[index] + pickOne(r, "alternate", "", "", "", ` {"alternate-exchange":"y"}`, ` {"alternate-exchange":"in"}`)
	case index == len(pairExchanges):
		key := pickOne(r, "dead-letter key", "", "", `,"x-dead-letter-routing-key":"a"`, `,"x-dead-letter-routing-key":"q"`)
		return "queue s" + pickOne(r, "dead letters", "", ` {"x-dead-letter-exchange":"in"`+key+"}", ` {"x-dead-letter-exchange":"y"`+key+"}", ` {"x-dead-letter-exchange":""`+key+"}")
	default:
		key := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "#"}), 0, 2).Draw(r, "key"), ".")
		return fmt.Sprintf("%s -%s %s %s", pickOne(r, "source", pairExchanges...), key, pickOne(r, "to", "-> q", "-> q", "-> s", "=> x", "=> y", "=> in"),
			pickOne(r, "arguments", "{}", `{"h":"1"}`, `{"h":1}`, `{"h":"1","g":null}`, `{"h":1,"g":1,"x-match":"any"}`))
	}
}

func drawStatements(r *rapid.T, kinds []string) (statements []string) {
	for i := range rapid.IntRange(6, 11).Draw(r, "statements") {
		statements = append(statements, drawStatement(r, i, kinds))
	}
	return statements
}

// rewrite says the same in other words: "#" as nothing or more, "any" as two bindings, and a binding to q by way of a fanout.
func rewrite(statements []string) []string {
	rewritten := []string{"fanout inner", "inner - -> q"}
	for i, s := range statements {
		source := slices.Index(pairExchanges, strings.Fields(s)[0])
		if source >= 0 && i%2 == 0 {
			s = strings.Replace(s, "-> q", "=> inner", 1)
		}
		switch {
		case source >= 0 && strings.HasPrefix(statements[source], "topic") && strings.Contains(s, "-a.# "):
			rewritten = append(rewritten, strings.Replace(s, ".#", "", 1), strings.Replace(s, ".#", ".#.*", 1))
		case source >= 0 && strings.HasPrefix(statements[source], "topic"):
			rewritten = append(rewritten, strings.Replace(s, "#", "#.#", 1))
		case strings.Contains(s, `"any"`):
			rewritten = append(rewritten, strings.Replace(s, `"h":1,`, "", 1), strings.Replace(s, `"g":1,`, "", 1))
		default:
			rewritten = append(rewritten, s)
		}
	}
	return rewritten
}

// routed is a topology under brute force.
type routed struct {
	*amqpside.Router
	vhost *amqpside.Vhost
}

func newRouted(r *rapid.T, t *amqpside.Topology) routed {
	router, err := amqpside.NewRouter(&t.Vhosts[0])
	if err != nil {
		r.Fatal(err)
	}
	return routed{router, &t.Vhosts[0]}
}

func (t routed) reaches(m amqpside.Message, queue string) bool {
	return slices.ContainsFunc(t.Route(nil, &m), func(i int) bool { return t.vhost.Queues[i].Name == queue })
}

func (t routed) publishes(m amqpside.Message) bool {
	return t.CheckPublish(&m) == nil && t.reaches(m, "q")
}

// deadLetterKey is the key with which q gets m if s gives it up, or "-".
func (t routed) deadLetterKey(m amqpside.Message) string {
	settings := t.Policies().Settings(t.vhost.Queues[1])
	exchange, set := settings.Text("dead-letter-exchange")
	m.Exchange = exchange
	if key, replaced := settings.Text("dead-letter-routing-key"); replaced {
		m.RoutingKey = key
	}
	if !set || !t.reaches(m, "q") {
		return "-"
	}
	return m.RoutingKey
}

// assertSurplus holds a witness to what brute force finds that only from brings to q.
func assertSurplus(r *rapid.T, all messages, from, to routed, witness *prover.Delivery) {
	fewestWords, deadLetter := -1, false
	for m := range all.each {
		if fewestWords < 0 && from.publishes(*m) && !to.publishes(*m) {
			fewestWords = len(amqpside.Words(m.RoutingKey))
		}
		if m.RoutingKey == "s" || from.IsEntry(m.Exchange) && from.reaches(*m, "s") {
			key := from.deadLetterKey(*m)
			deadLetter = deadLetter || key != "-" && key != to.deadLetterKey(*m)
		}
	}
	if witness == nil {
		if fewestWords >= 0 || deadLetter {
			r.Fatalf("no witness, but brute force finds one of %d words, or a dead letter: %t", fewestWords, deadLetter)
		}
		return
	}
	words := len(amqpside.Words(witness.Message.RoutingKey))
	switch {
	case witness.DeadLetterOf != "":
		if fewestWords >= 0 || !deadLetter {
			r.Fatalf("%+v, but brute force finds a message of %d words, and a dead letter: %t", witness, fewestWords, deadLetter)
		}
	case !from.publishes(witness.Message) || to.publishes(witness.Message):
		r.Fatalf("%+v shows nothing", witness)
	case words != fewestWords && (fewestWords >= 0 || words <= all.maxWords):
		r.Fatalf("%+v, but brute force finds one of %d words", witness, fewestWords)
	}
}

func assertAlikeWithCC(r *rapid.T, before, after routed) {
	keys := []any{"", "a", "b", "z", "a.b", "b.a", "a.z", "z.b"}
	for _, exchange := range pairExchanges {
		for i, key := range keys {
			for _, second := range keys[:i] {
				m := amqpside.Message{Exchange: exchange, RoutingKey: key.(string), Headers: amqpside.Table{"CC": []any{second}}}
				if before.publishes(m) != after.publishes(m) {
					r.Fatalf("unchanged for any number of keys, but not for %+v", m)
				}
			}
		}
	}
}

func checkPairs(t *testing.T, all messages, kinds ...string) {
	seen := map[prover.Change]int{}
	rapid.Check(t, func(r *rapid.T) {
		statements := drawStatements(r, kinds)
		mutated := slices.Clone(statements)
		at := rapid.IntRange(0, len(statements)-1).Draw(r, "mutated")
		mutated[at] = drawStatement(r, at, kinds)
		before := export(t, "queue q;"+strings.Join(statements, ";"))
		for i, other := range [][]string{rewrite(statements), mutated, rewrite(mutated), drawStatements(r, kinds)} {
			after := export(t, "queue q;"+strings.Join(other, ";"))
			got := changeOf(t, before, after, "q")
			r.Logf("from %q\nto %q\n%s", statements, other, describeChange(got))
			if got.Doubt != "" || i == 0 && got.Change != prover.Unchanged {
				r.Fatal("not proven")
			}
			was, is := newRouted(r, before), newRouted(r, after)
			assertSurplus(r, all, was, is, got.Lost)
			assertSurplus(r, all, is, was, got.Gained)
			if got.Change == prover.Unchanged && !got.OneKey {
				assertAlikeWithCC(r, was, is)
			}
			seen[got.Change]++
		}
	})
	if len(seen) != 4 {
		t.Errorf("not every kind of change was drawn: %v", seen)
	}
}

func TestCompareAgreesWithBruteForceOnKeys(t *testing.T) {
	checkPairs(t, messages{exchanges: pairExchanges, words: []string{"a", "b", "*", "#", "q", "s"}, maxWords: 3}, "topic", "topic", "direct", "fanout")
}

func TestCompareAgreesWithBruteForceOnHeaders(t *testing.T) {
	checkPairs(t, messages{exchanges: pairExchanges, words: []string{"a", "q", "s"}, maxWords: 1, headers: withHeaders.headers, values: []any{"1", int64(1), 1.0}}, "headers", "headers", "fanout")
}
