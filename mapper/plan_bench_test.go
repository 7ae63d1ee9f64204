package mapper_test

import (
	"fmt"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// BenchmarkPlan plans 100,000 bindings.
func BenchmarkPlan(b *testing.B) {
	text, _ := topotest.Large(10_000)
	topology := topotest.Parse(b, text)
	templates := map[string]mapper.ExchangeOptions{}
	for g := range 50 {
		templates[fmt.Sprint("t", g)] = mapper.ExchangeOptions{KeyTemplate: "{a}.{b}.{c}", TopicTemplate: fmt.Sprintf("acme/t%d/{c}/{a}/v1/{b}", g)}
		templates[fmt.Sprint("d", g)] = mapper.ExchangeOptions{TopicTemplate: fmt.Sprintf("acme/d%d/{key}", g)}
		templates[fmt.Sprint("h", g)] = mapper.ExchangeOptions{TopicTemplate: fmt.Sprintf("acme/h%d/{header.tenant}", g)}
	}
	for name, exchanges := range map[string]map[string]mapper.ExchangeOptions{"default": nil, "templated": templates} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				topotest.Plan(b, topology, mapper.VhostOptions{Exchanges: exchanges})
			}
		})
	}
}
