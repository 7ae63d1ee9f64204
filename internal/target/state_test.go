package target

import (
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestASubscribedDrainingTwinIsFoundUnderATemplate(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "topic x; x *.eu -> q"), mapper.VhostOptions{
		Exchanges: map[string]mapper.ExchangeOptions{"x": {KeyTemplate: "{verb}.{region}", TopicTemplate: "{region}/orders/{verb}", TapAll: true}},
		Queues:    map[string]mapper.QueueOptions{"q": {Mode: mapper.Drain}},
	})
	for subscription, doubles := range map[string]bool{"eu/orders/*": true, "eu/refunds/*": false, "!eu/orders/*": false} {
		state := &State{Plan: plan, Changes: []Change{Unsubscribe(plan.VPN, "q", subscription)}}
		if err := state.CheckFedOnce(); (err != nil) != doubles {
			t.Errorf("%s: got %v", subscription, err)
		}
	}
}
