package bridge

import (
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// routesByName plans a topology for a target without subscriptions, so that each
// twin takes a copy of its own.
func routesByName(t *testing.T, topology string) *routes {
	t.Helper()
	plan, err := mapper.NewPlan(topotest.Parse(t, topology), mapper.Options{})
	if err != nil {
		t.Fatal(err)
	}
	built, err := (&routing{}).build(&edition{plan: plan.Vhosts[0]})
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func TestHeldJobMeetsAnotherPlan(t *testing.T) {
	const before = "topic x; x k -> b; x k -> c"
	for name, test := range map[string]struct {
		after    string
		accepted string
		owed     []string
	}{
		"nothing sent yet":         {after: "topic x; x k -> a", owed: []string{"a"}},
		"half sent, queue added":   {after: "topic x; x other -> a; x k -> b; x k -> c", accepted: "b", owed: []string{"c"}},
		"half sent, queue is gone": {after: "topic x; x k -> c", accepted: "b", owed: []string{"c"}},
	} {
		t.Run(name, func(t *testing.T) {
			j := &job{delivery: &tap.Delivery{Message: amqpside.Message{Exchange: "x", RoutingKey: "k"}}}
			j.route(routesByName(t, before))
			for i := range j.copies {
				j.copies[i].accepted = j.copies[i].to.Name == test.accepted
			}

			j.route(routesByName(t, test.after))

			var owed []string
			for _, c := range j.copies {
				if c.to.Queue && !c.accepted {
					owed = append(owed, c.to.Name)
				}
			}
			if parked := j.envelope().Owed; !slices.Equal(owed, test.owed) || !slices.Equal(parked, test.owed) {
				t.Errorf("sends to %v and would park for %v, want %v", owed, parked, test.owed)
			}
		})
	}
}
