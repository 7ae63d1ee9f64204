package prover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// What hand-written subscriptions ask of a word's level, and of a header's.
var (
	wordTests   = []string{"*", "*", "a", "a*", "%", "%*", "$b", "$*", "%24b", "%24*", "%2*"}
	headerTests = []string{"*", "*", "1", "1*", "-", "-*", "%", "%*", "%2D", "%2*", "=*", "=1", "=1.0", "=null"}
)

// drawTemplated also moves the first level of some templates, so that they share
// a stem or start with a placeholder, and may be confused.
func drawTemplated(r *rapid.T, types ...string) topotest.Templated {
	c := topotest.DrawTemplated(r, types...)
	for _, name := range exchanges {
		o := c.Options.Exchanges[name]
		o.MaxKeyWords = topotest.MaxWords
		if levels := strings.Split(o.TopicTemplate, "/"); len(levels) > 1 {
			switch rapid.SampledFrom([]string{"own", "own", "shared", "second"}).Draw(r, "stem") {
			case "shared":
				levels = slices.Insert(levels, 0, "all")
			case "second":
				levels[0], levels[1] = levels[1], levels[0]
			}
			o.TopicTemplate = strings.Join(levels, "/")
		}
		c.Options.Exchanges[name] = o
	}
	return c
}

// drawByLayout draws a subscription or an exception that is likely to match some of an exchange's topics.
func drawByLayout(r *rapid.T, layout mapper.Template) string {
	var levels []string
	for _, level := range layout.Levels {
		switch level.Kind {
		case mapper.FixedLevel:
			levels = append(levels, rapid.SampledFrom([]string{level.Text, level.Text, level.Text, level.Text[:1] + "*", "*"}).Draw(r, "fixed"))
		case mapper.WordLevel:
			levels = append(levels, rapid.SampledFrom(wordTests).Draw(r, "word"))
		case mapper.HeaderLevel:
			levels = append(levels, rapid.SampledFrom(headerTests).Draw(r, "header"))
		case mapper.KeyLevels:
			levels = append(levels, rapid.SliceOfN(rapid.SampledFrom(wordTests), 0, topotest.MaxWords).Draw(r, "words")...)
		}
	}
	if len(levels) == 0 || rapid.IntRange(0, 3).Draw(r, "open") == 3 {
		levels = append(levels[:rapid.IntRange(0, len(levels)).Draw(r, "kept")], ">")
	}
	return rapid.SampledFrom([]string{"", "!"}).Draw(r, "exception") + strings.Join(levels, "/")
}

// mutate drops some of the subscriptions and adds others. It returns what it dropped too.
func mutate(r *rapid.T, plan *mapper.VhostPlan) (mutated, dropped []string) {
	mutated = append([]string{}, plan.Queue("q").Subscriptions...)
	for range rapid.IntRange(1, 3).Draw(r, "mutations") {
		if len(mutated) > 0 && rapid.Bool().Draw(r, "drop") {
			i := rapid.IntRange(0, len(mutated)-1).Draw(r, "dropped")
			dropped = append(dropped, mutated[i])
			mutated = slices.Delete(mutated, i, i+1)
			continue
		}
		mutated = append(mutated, drawByLayout(r, plan.Exchange(rapid.SampledFrom(exchanges).Draw(r, "like")).Layout))
	}
	return mutated, dropped
}

// withValuesOf adds a header value for each prefix of the subscriptions. The planner
// has many for a header that is present, and only a dropped one differs from the rest.
func (all messages) withValuesOf(subscriptions []string) messages {
	all.values = slices.Clone(all.values)
	for level := range strings.SplitSeq(strings.Join(subscriptions, "/"), "/") {
		if prefix, is := strings.CutSuffix(level, "*"); is && prefix != "" {
			all.values = append(all.values, prefix+"z")
		}
	}
	return all
}

func TestProverAgreesWithBruteForceOnTemplates(t *testing.T) {
	headers := []string{"h", "x-g"}
	for name, c := range map[string]struct {
		types []string
		all   messages
	}{
		"words": {
			[]string{"topic", "topic", "direct", "fanout"},
			messages{exchanges: exchanges, words: []string{"a", "az", "$b", "$z", "#", "", "%", "z"}, maxWords: topotest.MaxWords},
		},
		"headers": {
			[]string{"headers", "headers", "fanout"},
			messages{exchanges, []string{"a"}, topotest.MaxWords, headers, []any{"1", "1z", "-", "-z", "", "é", "z", int64(1), 1.0, true, nil}},
		},
		"both": {
			[]string{"headers", "topic"},
			messages{exchanges, []string{"a", "$b", "z"}, topotest.MaxWords, headers, []any{"1", "z", int64(1)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			verdicts := map[prover.Verdict]int{}
			rapid.Check(t, func(r *rapid.T) {
				drawn := drawTemplated(r, c.types...)
				o := mapper.QueueOptions{SelectorBy: rapid.SampledFrom([]mapper.SelectorBy{mapper.ByBridge, mapper.ByBridge, mapper.ByConsumer}).Draw(r, "selector")}
				drawn.Options.Queues = map[string]mapper.QueueOptions{"q": o}
				planned := drawn.Plan(t)
				verdicts[c.all.assertAgreement(r, planned)]++

				mutated, dropped := mutate(r, planned)
				o.Subscriptions = mutated
				drawn.Options.Queues["q"] = o
				verdicts[c.all.withValuesOf(dropped).assertAgreement(r, drawn.Plan(t))]++
			})
			if len(verdicts) != 3 {
				t.Errorf("the templates did not give every verdict: %v", verdicts)
			}
			t.Log(verdicts)
		})
	}
}

// deadLettering is where a queue sends its dead letters. An empty key keeps theirs.
type deadLettering struct{ exchange, key string }

// withDeadLetters returns the messages that keep their promises, and all the dead letters that come of them.
func withDeadLetters(plan *mapper.VhostPlan, published []amqpside.Message, byQueue map[string]deadLettering) (all []amqpside.Message) {
	seen := map[deadLettering]bool{}
	add := func(exchange, key string) {
		if !seen[deadLettering{exchange, key}] {
			seen[deadLettering{exchange, key}] = true
			all = append(all, amqpside.Message{Exchange: exchange, RoutingKey: key})
		}
	}
	for _, m := range published {
		if plan.Exchange(m.Exchange).KeepsPromise(m.RoutingKey) {
			add(m.Exchange, m.RoutingKey)
		}
	}
	bindings := plan.Router.QueueBindings()
	for queue, to := range byQueue {
		if to.key != "" {
			add(to.exchange, to.key)
		} else if len(bindings[queue]) == 0 { // the default exchange feeds it
			add(to.exchange, queue)
		}
	}
	for i := 0; i < len(all); i++ {
		for _, queue := range plan.QueueNames(plan.Router.Route(nil, &all[i])) {
			if to := byQueue[queue]; to.key == "" {
				add(to.exchange, all[i].RoutingKey)
			}
		}
	}
	return all
}

func TestProverAgreesWithBruteForceOnDeadLetters(t *testing.T) {
	strays := 0
	rapid.Check(t, func(r *rapid.T) {
		c := topotest.DrawTemplated(r, "topic", "topic", "direct", "fanout")
		byQueue := map[string]deadLettering{}
		for _, queue := range []string{"q", "other"} {
			to := deadLettering{rapid.SampledFrom(exchanges).Draw(r, "exchange"), rapid.SampledFrom([]string{"", "", "a", "a.a", "z.a.a"}).Draw(r, "key")}
			arguments := fmt.Sprintf(`"x-dead-letter-exchange":%q`, to.exchange)
			if to.key != "" {
				arguments += fmt.Sprintf(`,"x-dead-letter-routing-key":%q`, to.key)
			}
			byQueue[queue] = to
			c.Topology = strings.Replace(c.Topology, "queue "+queue, "queue "+queue+" {"+arguments+"}", 1)
		}
		plan := c.Plan(t)
		results := prover.Prove(plan, nil)
		got := results[len(results)-1]
		if got.Cause == prover.StrayDeadLetters {
			strays++
		}

		published := c.Messages(topotest.MaxWords)
		if got.Witness != nil {
			for _, exchange := range exchanges {
				published = append(published, amqpside.Message{Exchange: exchange, RoutingKey: got.Witness.Message.RoutingKey})
			}
		}
		want, fateOf := prover.Exact, fates(r, plan)
		for _, m := range withDeadLetters(plan, published, byQueue) {
			if gets := fateOf(&m); gets.queue != gets.twin {
				want = prover.Bridged
			}
		}
		if got.Verdict != want {
			r.Fatalf("%s\n%q: the prover says %s, brute force %s", c.Topology, plan.Queue("q").Twin(), describe(got), want)
		}
	})
	if strays == 0 {
		t.Error("no dead letter broke a promise")
	}
}
