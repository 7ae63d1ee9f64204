package mapper_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// BenchmarkMapping maps an application's usual message in an estate of 2,000 queues.
func BenchmarkMapping(b *testing.B) {
	text, _ := topotest.Large(2000)
	plan := topotest.Plan(b, topotest.Parse(b, text), mapper.VhostOptions{})
	m := &amqpside.Message{
		Exchange: "t49", RoutingKey: "order.n49.new", Body: fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 1000)),
		Headers:    amqpside.Table{"tenant": "acme", "attempt": int32(1), "x-request-id": "7f3a", "traceparent": "00-4bf9-00f0-01"},
		Properties: amqpside.Properties{DeliveryMode: amqpside.Persistent, ContentType: "application/json", MessageID: "m-1"},
	}
	converted := plan.Convert(m)
	b.Run("Convert", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			plan.Convert(m)
		}
	})
	b.Run("ToRabbitMQ", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := plan.ToRabbitMQ(topicside.Destination{Name: "t49/order/n49/new"}, converted); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("ToLegacyQueue", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := plan.ToLegacyQueue("q49", converted); err != nil {
				b.Fatal(err)
			}
		}
	})
}
