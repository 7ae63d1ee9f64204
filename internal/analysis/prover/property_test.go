package prover_test

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func TestMain(m *testing.M) {
	topotest.SeedProperties()
	m.Run()
}

// messages is a set small enough for brute force. That is complete, because
// maxWords is promised for every exchange, and the words have a member of every
// class that the generated patterns can tell apart.
type messages struct {
	exchanges, words []string
	maxWords         int
	headers          []string
	values           []any // of each header
}

var (
	exchanges   = []string{"x", "y", "z"}
	keysOnly    = messages{exchanges: exchanges, words: []string{"a", "ab", "", "az", "z"}, maxWords: 3}
	withHeaders = messages{exchanges, keysOnly.words, 3, []string{"h", "g"}, []any{"1", "2", "z", int64(1), 1.0, 2.5, nil}}
)

func drawTopology(r *rapid.T, kinds ...string) string {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(r, label) }
	lines := []string{"queue q"}
	kindOf := map[string]string{}
	for _, name := range exchanges {
		kindOf[name] = pick("type", kinds...)
		lines = append(lines, kindOf[name]+" "+name+pick("alternate", "", "", ` {"alternate-exchange":"y"}`, ` {"alternate-exchange":"z"}`))
	}
	for range rapid.IntRange(1, 7).Draw(r, "bindings") {
		key := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "ab", "", "*", "#"}), 0, 3).Draw(r, "key"), ".")
		source := pick("source", exchanges...)
		if kindOf[source] == "direct" { // where wildcards are words, and outside the alphabet
			key = strings.NewReplacer("*", "a", "#", "ab").Replace(key)
		}
		lines = append(lines, fmt.Sprintf("%s -%s %s %s", source, key, pick("to", "-> q", "-> q", "-> other", "=> x", "=> y", "=> z"),
			pick("arguments", "{}", `{"h":"1"}`, `{"h":"2","g":null}`, `{"h":"1","g":"1","x-match":"any"}`, `{"g":1}`, `{"x-match":"any"}`)))
	}
	return strings.Join(lines, "\n")
}

func drawSubscription(r *rapid.T) string {
	levels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab", "%", "*", "a*"}), 0, 2).Draw(r, "levels")
	start := rapid.SampledFrom([]string{"x", "y", "z", "x*", "!x", "!y", "!*"}).Draw(r, "start")
	return strings.Join(append([]string{start}, levels...), "/") + rapid.SampledFrom([]string{"", "/>"}).Draw(r, "end")
}

func (all messages) plan(t *testing.T, topology string, o mapper.QueueOptions) *mapper.VhostPlan {
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": o}, Exchanges: map[string]mapper.ExchangeOptions{}}
	for _, name := range all.exchanges {
		options.Exchanges[name] = mapper.ExchangeOptions{MaxKeyWords: all.maxWords}
	}
	return topotest.Plan(t, topotest.Parse(t, topology), options)
}

// each yields them with the shortest keys first.
func (all messages) each(yield func(*amqpside.Message) bool) {
	tables := []amqpside.Table{nil}
	for _, name := range all.headers {
		for _, table := range tables {
			for _, value := range all.values {
				with := amqpside.Table{name: value}
				maps.Copy(with, table)
				tables = append(tables, with)
			}
		}
	}
	for keys := [][]string{nil}; len(keys) > 0; keys = keys[1:] {
		key := strings.Join(keys[0], ".")
		for _, exchange := range all.exchanges {
			for _, headers := range tables {
				if !yield(&amqpside.Message{Exchange: exchange, RoutingKey: key, Headers: headers}) {
					return
				}
			}
		}
		for _, word := range all.words {
			if len(keys[0]) < all.maxWords {
				keys = append(keys, append(slices.Clone(keys[0]), word))
			}
		}
	}
}

// fate is who gets a message: the last queue, its twin, the twin that the planner
// chose, and one that has nothing but the twin's selector.
type fate struct{ queue, twin, planned, selected bool }

// fates returns a function that runs a message through both routers.
func fates(r *rapid.T, plan *mapper.VhostPlan) func(*amqpside.Message) fate {
	last := len(plan.Queues) - 1
	q := &plan.Queues[last]
	subscribed, err := topicside.NewRouter([]topicside.Endpoint{q.Twin(), q.Planned})
	if err != nil {
		r.Fatal(err)
	}
	selecting, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: []string{"any"}, Selector: q.Twin().Selector}})
	if err != nil {
		r.Fatal(err)
	}
	return func(m *amqpside.Message) fate {
		lookup := func(property string) any {
			name, _ := mapper.HeaderName(property)
			if value, present := m.Headers[name]; !present || value != nil {
				return value
			}
			return "void"
		}
		var got []int
		if topic := plan.Exchange(m.Exchange).TopicOf(m.RoutingKey, m.Headers); topic != "" {
			got = subscribed.Route(nil, topic, lookup)
		}
		return fate{
			queue: slices.Contains(plan.Router.Route(nil, m), last),
			twin:  slices.Contains(got, 0), planned: slices.Contains(got, 1), selected: len(selecting.Route(nil, "any", lookup)) > 0,
		}
	}
}

// bruteForce judges the last queue by trying every message that keeps its exchange's
// promise, and gives the fewest words of a key that shows the verdict.
func bruteForce(r *rapid.T, plan *mapper.VhostPlan, all iter.Seq[*amqpside.Message]) (prover.Verdict, int) {
	const none = math.MaxInt
	extra, worse, unread, missed := none, none, none, none
	fateOf := fates(r, plan)
	for m := range all {
		if !plan.Exchange(m.Exchange).KeepsPromise(m.RoutingKey) {
			continue
		}
		gets := fateOf(m)
		if gets.planned && !gets.queue {
			r.Fatalf("the planner's %q over-delivers %+v", plan.Queues[len(plan.Queues)-1].Planned, m)
		}
		note := func(fewest *int, happened bool) {
			if happened {
				*fewest = min(*fewest, len(amqpside.Words(m.RoutingKey)))
			}
		}
		note(&extra, gets.twin && !gets.queue)
		note(&worse, gets.planned && !gets.twin)
		note(&unread, gets.queue && !gets.selected)
		note(&missed, gets.queue && !gets.twin)
	}
	for _, words := range []int{extra, worse, unread} {
		if words != none {
			return prover.Differs, words
		}
	}
	if missed != none {
		return prover.Bridged, missed
	}
	return prover.Exact, 0
}

// assertAgreement has brute force try the prover's witness too, which may be of a class that the messages lack.
func (all messages) assertAgreement(r *rapid.T, plan *mapper.VhostPlan) prover.Verdict {
	results := prover.Prove(plan, nil)
	got := results[len(results)-1]
	want, words := bruteForce(r, plan, func(yield func(*amqpside.Message) bool) {
		if got.Witness == nil || yield(&got.Witness.Message) {
			all.each(yield)
		}
	})
	if got.Verdict != want || got.Witness != nil && len(amqpside.Words(got.Witness.Message.RoutingKey)) != words {
		r.Fatalf("%q: the prover says %s, brute force %s at %d words", plan.Queue("q").Twin(), describe(got), want, words)
	}
	return want
}

func TestProverAgreesWithBruteForceOnKeys(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		topology := drawTopology(r, "topic", "topic", "direct", "fanout")
		planned := keysOnly.plan(t, topology, mapper.QueueOptions{})
		keysOnly.assertAgreement(r, planned)
		own := append(rapid.SliceOfN(rapid.Custom(drawSubscription), 1, 3).Draw(r, "subscriptions"), planned.Queue("q").Subscriptions...)
		keysOnly.assertAgreement(r, keysOnly.plan(t, topology, mapper.QueueOptions{Subscriptions: own[:rapid.IntRange(1, len(own)).Draw(r, "kept")]}))
	})
}

func TestProverAgreesWithBruteForceOnHeaders(t *testing.T) {
	test := rapid.SampledFrom([]string{"h = '1'", "h <> '2'", "g IS NULL", "g IS NOT NULL", "g = 1", "g > 1", "h IN ('1', '2')", "g = '1'", "NOT h = '1'", "h = '2'"})
	rapid.Check(t, func(r *rapid.T) {
		o := mapper.QueueOptions{SelectorBy: mapper.ByConsumer}
		if rapid.Bool().Draw(r, "hand-written") {
			text := test.Draw(r, "left") + rapid.SampledFrom([]string{" AND ", " OR "}).Draw(r, "operator") + test.Draw(r, "right")
			o.Selector = &text
		}
		withHeaders.assertAgreement(r, withHeaders.plan(t, drawTopology(r, "headers", "headers", "topic"), o))
	})
}

func TestEveryMutationOfASubscriptionIsCaught(t *testing.T) {
	caught := map[string]int{}
	rapid.Check(t, func(r *rapid.T) {
		topology := drawTopology(r, "topic", "topic", "direct")
		planned := keysOnly.plan(t, topology, mapper.QueueOptions{}).Queue("q").Subscriptions
		for i, s := range planned {
			stem := s[:max(strings.LastIndex(s, "/"), 0)]
			for mutation, replacement := range map[string][]string{"drop": nil, "widen": {s, stem + "/>"}, "narrow": {strings.NewReplacer("*", "a", ">", "*").Replace(s)}} {
				mutated := slices.Concat([]string{"unrelated"}, planned[:i], replacement, planned[i+1:])
				if stem != "" && keysOnly.assertAgreement(r, keysOnly.plan(t, topology, mapper.QueueOptions{Subscriptions: mutated})) == prover.Differs {
					caught[mutation]++
				}
			}
		}
	})
	if len(caught) != 3 {
		t.Errorf("not every kind of mutation changed the routing: %v", caught)
	}
}

func TestNoPlannedSubscriptionIsSpare(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		topology := topotest.Parse(t, drawTopology(r, "topic", "topic", "direct"))
		planned := topotest.Plan(t, topology, mapper.VhostOptions{}).Queue("q").Subscriptions
		for i := range planned[:min(len(planned), 12)] {
			if strings.HasPrefix(planned[i], "!") {
				continue // around a "#" before a literal, exceptions err on the safe side
			}
			rest := slices.Concat([]string{"unrelated"}, planned[:i], planned[i+1:])
			results := prover.Prove(topotest.Plan(t, topology, mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {Subscriptions: rest}}}), nil)
			if got := results[len(results)-1]; got.Verdict != prover.Differs {
				r.Fatalf("%q without %s is still %s", planned, planned[i], describe(got))
			}
		}
	})
}
