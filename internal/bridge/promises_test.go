package bridge

import (
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestABreachIsCountedAndRememberedForAnHour(t *testing.T) {
	plan := &mapper.VhostPlan{Exchanges: []mapper.ExchangePlan{{Name: "free"}, {Name: "short", ExchangeOptions: mapper.ExchangeOptions{MaxKeyWords: 1}}}}
	stats := new(Stats).vhost(plan)
	for _, m := range []amqpside.Message{{Exchange: "free", RoutingKey: "a.b"}, {Exchange: "short", RoutingKey: "a"}, {Exchange: "short", RoutingKey: "a.b"}} {
		stats.checkPromise(promisesOf(plan), &m)
	}
	if counts := stats.snapshot(); counts.Breaches != 1 || counts.Exchanges["short"].Breaches != 1 {
		t.Errorf("got %+v", counts)
	}
	if got := stats.recentBreaches(time.Now().Add(59 * time.Minute)); got[BreachNotice(plan.Exchange("short"))].key != "a.b" {
		t.Errorf("within the hour it has %v", got)
	}
	if got := stats.recentBreaches(time.Now().Add(time.Hour)); len(got) > 0 {
		t.Errorf("after the hour it has %v", got)
	}
}

func TestCCKeysBreakAKeyTemplateUnlessLeftOnADeadLetter(t *testing.T) {
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"x": {KeyTemplate: "{a}.{b}"}}}
	plan := topotest.Plan(t, topotest.Parse(t, "topic x; x # -> q"), options)
	deaths := []any{amqpside.Table{"queue": "wait", "reason": "expired", "routing-keys": []any{"k"}}}
	for name, c := range map[string]struct {
		key     string
		headers amqpside.Table
		want    breach
	}{
		"fitting":     {"a.b", amqpside.Table{"CC": []any{"c.d", int64(1)}}, breach{}},
		"copied":      {"a.b", amqpside.Table{"CC": []any{"c.d", "e"}}, breach{exchange: "x", key: "e"}},
		"left over":   {"a.b", amqpside.Table{"CC": []any{"e"}, "x-death": deaths}, breach{}},
		"dead letter": {"dead", amqpside.Table{"x-death": deaths}, breach{exchange: "x", key: "dead", diedIn: "wait"}},
	} {
		stats := new(Stats).vhost(plan)
		stats.checkPromise(promisesOf(plan), &amqpside.Message{Exchange: "x", RoutingKey: c.key, Headers: c.headers})
		got := stats.recentBreaches(time.Now())[BreachNotice(plan.Exchange("x"))]
		got.at = time.Time{}
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
