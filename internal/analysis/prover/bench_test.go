package prover_test

import (
	"fmt"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func BenchmarkPlanAndProve(b *testing.B) {
	for _, queues := range []int{1000, 10_000} {
		b.Run(fmt.Sprintf("bindings=%d", 10*queues), func(b *testing.B) {
			text, _ := topotest.Large(queues)
			planAndProve(b, text, mapper.VhostOptions{})
			b.ReportMetric(float64(topotest.PeakMemory())/(1<<20), "MiB-peak")
		})
	}
}

// BenchmarkPlanAndProveTemplates gives every exchange a template. They share a stem, and
// rearrange the words or have the header as a level.
func BenchmarkPlanAndProveTemplates(b *testing.B) {
	text, _ := topotest.Large(10_000)
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{}}
	for _, x := range topotest.Parse(b, text).Vhosts[0].Exchanges {
		options.Exchanges[x.Name] = map[amqpside.ExchangeType]mapper.ExchangeOptions{
			amqpside.Topic:   {KeyTemplate: "{noun}.{id}.{verb}", TopicTemplate: "acme/{verb}/" + x.Name + "/{noun}/v1/{id}"},
			amqpside.Direct:  {KeyTemplate: "{kind}.{id}", TopicTemplate: "acme/{id}/" + x.Name + "/{kind}"},
			amqpside.Headers: {TopicTemplate: "acme/{header.tenant}/" + x.Name},
		}[x.Type]
	}
	b.Run("bindings=100000", func(b *testing.B) { planAndProve(b, text, options) })
}

// BenchmarkChain has the shape of NServiceBus's delay levels, with 50 endpoints.
func BenchmarkChain(b *testing.B) {
	for _, c := range []struct{ levels, promised int }{{28, 0}, {28, 29}, {28, 127}, {60, 0}, {60, 61}} {
		b.Run(fmt.Sprintf("levels=%d/max_key_words=%d", c.levels, c.promised), func(b *testing.B) {
			chain := topotest.Chain{Levels: c.levels}
			for i := range 50 {
				chain.Endpoints = append(chain.Endpoints, fmt.Sprint("Endpoint", i))
			}
			planAndProve(b, chain.String(), chain.Promising(c.promised))
		})
	}
}

func planAndProve(b *testing.B, text string, options mapper.VhostOptions) {
	topology := topotest.Parse(b, text)
	for b.Loop() {
		for _, r := range prover.Prove(topotest.Plan(b, topology, options), nil) {
			if r.Verdict != prover.Exact && r.Verdict != prover.Bridged {
				b.Fatal(describe(r))
			}
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, c := range []struct{ queues, keys int }{{1, 10}, {10_000, 1000}, {10_000, 100_000}} {
		b.Run(fmt.Sprintf("bindings=%d/keys=%d", 10*c.queues, c.keys), func(b *testing.B) {
			text, messages := topotest.Large(c.queues)
			plan := topotest.Plan(b, topotest.Parse(b, text), mapper.VhostOptions{})
			decider, err := mapper.NewDecider(plan, plan.Endpoints())
			if err != nil {
				b.Fatal(err)
			}
			// A stride that is prime to the count visits the keys in a scattered order.
			scattered := make([]amqpside.Message, c.keys)
			for i := range scattered {
				scattered[i] = messages[i*7919%len(messages)]
			}
			var decision mapper.Decision
			for i := 0; b.Loop(); i++ {
				if decider.Decide(&decision, &scattered[i%c.keys]); !decision.Tapped {
					b.Fatalf("%+v was not routed", scattered[i%c.keys])
				}
			}
		})
	}
}

func BenchmarkHostile(b *testing.B) {
	for name, text := range hostile() {
		b.Run(name, func(b *testing.B) {
			topology := topotest.Parse(b, text)
			for b.Loop() {
				prover.Prove(topotest.Plan(b, topology, mapper.VhostOptions{}), nil)
			}
		})
	}
}
