package forwarding

import (
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestWhereARequestIsAnswered(t *testing.T) {
	vhost := amqpside.Vhost{Name: "/", Queues: []amqpside.Queue{{Name: "new", Durable: true}, {Name: "old", Durable: true}}}
	for _, route := range [][2]string{{"new", "new"}, {"old", "old"}, {"both", "new"}, {"both", "old"}} {
		vhost.Bindings = append(vhost.Bindings, amqpside.Binding{Source: "calls", RoutingKey: route[0], Destination: route[1]})
	}
	vhost.Exchanges = []amqpside.Exchange{{Name: "calls", Type: amqpside.Direct}}
	plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{vhost}}, mapper.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := &journal.Plan{VhostPlan: plan.Vhosts[0]}
	p.Stages = map[string]journal.Stage{"new": journal.Draining, "old": journal.Mirrored}
	for key, want := range map[string]Server{"new": OnTarget, "unbound": OnTarget, "old": OnRabbitMQ, "both": OnRabbitMQ} {
		if got := ServerOf(p, &amqpside.Message{Exchange: "calls", RoutingKey: key}); got != want {
			t.Errorf("%s: got %v, want %v", key, got, want)
		}
	}
}
