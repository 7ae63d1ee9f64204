package mapper_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func TestTemplatesAgreeWithBruteForce(t *testing.T) {
	for _, c := range []struct {
		name     string
		types    []string
		maxWords int
	}{
		{"keys", []string{"topic", "topic", "direct", "fanout"}, topotest.MaxWords + 1},
		{"headers", []string{"headers", "headers", "fanout"}, topotest.MaxWords},
		{"both", []string{"headers", "topic"}, topotest.MaxWords},
	} {
		t.Run(c.name, func(t *testing.T) {
			completed := 0
			rapid.Check(t, func(r *rapid.T) {
				drawn := topotest.DrawTemplated(r, c.types...)
				drawn.Options.Queues = map[string]mapper.QueueOptions{"q": {
					SelectorBy:       rapid.SampledFrom([]mapper.SelectorBy{"", "", mapper.ByConsumer, mapper.ByEndpoint}).Draw(r, "selector_by"),
					MaxSubscriptions: rapid.SampledFrom([]int{0, 0, 0, 3}).Draw(r, "max_subscriptions"),
				}}
				if rapid.Bool().Draw(r, "placeholder first") {
					swapFirstLevels(drawn.Options.Exchanges)
				}
				r.Logf("%+v", drawn)
				completed += checkEveryMessage(r, drawn.Plan(t), drawn.Messages(c.maxWords))
			})
			if completed == 0 {
				t.Error("no subscription was ever required")
			}
		})
	}
}

// swapFirstLevels moves the level that tells the exchanges apart to second place.
func swapFirstLevels(exchanges map[string]mapper.ExchangeOptions) {
	for name, o := range exchanges {
		if o.TopicTemplate == "" {
			continue
		}
		levels := strings.Split(o.TopicTemplate, "/")
		levels[0], levels[1] = levels[1], levels[0]
		o.TopicTemplate = strings.Join(levels, "/")
		exchanges[name] = o
	}
}

// checkEveryMessage returns how many deliveries had to be by topic.
func checkEveryMessage(r *rapid.T, plan *mapper.VhostPlan, messages []amqpside.Message) (required int) {
	decider, err := mapper.NewDecider(plan, plan.Endpoints())
	if err != nil {
		r.Fatal(err)
	}
	target, err := topicside.NewRouter(plan.Endpoints())
	if err != nil {
		r.Fatal(err)
	}
	complete := completeShares(plan)
	var decision mapper.Decision
	for i := range messages {
		m := &messages[i]
		want := plan.Router.Route(nil, m)
		decider.Decide(&decision, m)
		if got := slices.Sorted(slices.Values(slices.Concat(decision.Subscribed, decision.Direct))); !slices.Equal(got, want) {
			r.Fatalf("%+v is delivered to %v, want %v", m, got, want)
		}

		x := plan.Exchange(m.Exchange)
		topic := x.TopicOf(m.RoutingKey, m.Headers)
		var got []int
		if topic != "" {
			got = target.Route(nil, topic, func(name string) any { return plan.Convert(m).Properties[name] })
		}
		if !slices.Equal(got, decision.Subscribed) {
			r.Fatalf("%+v reaches %v by %s, and RabbitMQ's queues are %v: %q", m, got, topic, want, plan.Endpoints())
		}
		for _, q := range want {
			if !complete[m.Exchange][q] || !x.KeepsPromise(m.RoutingKey) {
				continue
			}
			required++
			if !slices.Contains(got, q) {
				r.Fatalf("%s misses %s, the topic of %+v: %q", plan.Queues[q].Name, topic, m, plan.Queues[q].Subscriptions)
			}
		}
	}
	return required
}

// completeShares tells, by exchange and queue, whether subscriptions must bring all that
// keeps the promise. They need not where an exception could cut into another binding.
func completeShares(plan *mapper.VhostPlan) map[string][]bool {
	complete := map[string][]bool{}
	readsHeaders := slices.ContainsFunc(plan.Source.Bindings, func(b amqpside.Binding) bool { return len(b.Arguments) > 0 })
	for _, x := range plan.Exchanges {
		told := len(x.AllTopics()) > 0 && (x.Templated() || x.KeyTemplate != "" && !readsHeaders)
		for _, q := range plan.Queues {
			untold := slices.ContainsFunc(q.Untold, func(u mapper.Untold) bool { return u.Exchange == x.Name })
			all, byAlternate := routes(plan, []string{x.Name}, q.Name)
			expressible := byAlternate == 0 || all == 1 && !splits(plan, x)
			complete[x.Name] = append(complete[x.Name], told && expressible && !q.Capped && !untold)
		}
	}
	return complete
}

// routes counts the ways to a queue from the last exchange of a path, and those through an alternate exchange.
func routes(plan *mapper.VhostPlan, path []string, queue string) (all, byAlternate int) {
	here := path[len(path)-1]
	if slices.Contains(path[:len(path)-1], here) {
		return 0, 0
	}
	for _, b := range plan.Source.Bindings {
		switch {
		case b.Source != here:
		case b.ToExchange:
			further, alternates := routes(plan, append(path, b.Destination), queue)
			all, byAlternate = all+further, byAlternate+alternates
		case b.Destination == queue:
			all++
		}
	}
	if alternate := plan.Router.Alternate(here); alternate != "" {
		further, _ := routes(plan, append(path, alternate), queue)
		all, byAlternate = all+further, byAlternate+further
	}
	return all, byAlternate
}

// splits reports whether an alternate exchange may be denied long keys that a "#" is not spelt out for.
func splits(plan *mapper.VhostPlan, x mapper.ExchangePlan) bool {
	return x.Layout.Key == nil && slices.ContainsFunc(plan.Source.Bindings, func(b amqpside.Binding) bool { return strings.Contains(b.RoutingKey, "#.") })
}
