package bridge

import (
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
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
