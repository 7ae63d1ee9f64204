package findings

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestNamesOfReplyQueues(t *testing.T) {
	for name, want := range map[string]bool{
		"pricing.replies": true, "rpc_queue": true, "OrderResponses": true, "REPLY-1": true, "ReplyQueue": true,
		"grpc-events": false, "responsible": false, "replica": false, "noreply.mail": false,
	} {
		if replyQueueName.MatchString(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
}

func TestAnUnboundPrivateQueueSuggestsReplies(t *testing.T) {
	v := amqpside.Vhost{
		Name:      "/",
		Exchanges: []amqpside.Exchange{{Name: "events", Type: amqpside.Fanout}},
		Queues:    []amqpside.Queue{{Name: "amq.gen-caller"}, {Name: "amq.gen-listener"}, {Name: "work"}},
		Bindings:  []amqpside.Binding{{Source: "events", Destination: "amq.gen-listener"}},
	}
	plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, mapper.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := OfReplyQueues(plan.Vhosts[0], nil); len(got) != 1 || !strings.HasSuffix(got[0].Message, `: "amq.gen-caller"`) {
		t.Errorf("got %+v", got)
	}
}

func TestReplyWarningsOfACutover(t *testing.T) {
	web, orders := traffic.Client{User: "web"}, traffic.Client{User: "orders"}
	chain := &traffic.Clients{
		Calls: []traffic.Call{
			{Caller: web, Queue: "orders", Style: traffic.NamedQueue, ReplyQueue: "web", Requests: 1},
			{Caller: orders, Exchange: "rpc", Queue: "stock", Style: traffic.DirectReplyTo, Requests: 2},
		},
		Answers: []traffic.Answer{{Server: orders, Caller: web, Queue: "orders", Style: traffic.NamedQueue, Replies: 1}},
	}
	stray := &traffic.Clients{Answers: []traffic.Answer{{Server: orders, Style: traffic.InBody, Replies: 3}}}
	for name, c := range map[string]struct {
		leaving          string
		replies, returns bool
		clients          *traffic.Clients
		want             []string
	}{
		"nothing known":                 {"orders", false, false, nil, []string{"not carried across unless replies = true. With --traffic"}},
		"nothing known, replies on":     {"orders", true, false, nil, nil},
		"a framework":                   {"celery", false, false, nil, []string{`Celery has queue "celery", and replies from a server on the target do not reach`}},
		"a framework, replies on":       {"celery", true, false, nil, nil},
		"a server that calls":           {"orders", false, false, chain, []string{`will break: queue "orders"`, `leaves before its server: queue "stock" got 2 requests from "orders"`}},
		"it still needs a way back":     {"orders", true, false, chain, []string{`Set return = true on exchange "rpc", or`}},
		"a named queue needs a return":  {"orders", false, true, chain, []string{`Set replies = true, or move the callers last`}},
		"all is set":                    {"orders", true, true, chain, nil},
		"a caller, by its reply queue":  {"web", false, false, chain, []string{`leaves before its server: queue "orders"`}},
		"requests that nobody answered": {"stock", false, true, chain, []string{"but no reply was seen"}},
		"replies without requests":      {"orders", true, true, stray, []string{`may break: "orders" sent 3 messages`}},
	} {
		v := amqpside.Vhost{
			Name:      "/",
			Exchanges: []amqpside.Exchange{{Name: "celery", Type: amqpside.Direct}, {Name: "rpc", Type: amqpside.Direct}},
			Queues:    []amqpside.Queue{{Name: "celery"}, {Name: "orders"}, {Name: "stock"}, {Name: "web"}},
			Bindings:  []amqpside.Binding{{Source: "celery", Destination: "celery", RoutingKey: "celery"}},
		}
		plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, mapper.Options{Vhosts: map[string]mapper.VhostOptions{"/": {
			Replies:   c.replies,
			Exchanges: map[string]mapper.ExchangeOptions{"rpc": {Return: c.returns}},
			Queues:    map[string]mapper.QueueOptions{c.leaving: {Mode: mapper.Drain}},
		}}})
		if err != nil {
			t.Fatal(err)
		}
		got := ReplyWarnings(plan.Vhosts[0], &traffic.Vhost{Clients: c.clients}, []string{c.leaving})
		matches := len(got) == len(c.want)
		for i := 0; matches && i < len(got); i++ {
			matches = strings.Contains(got[i], c.want[i])
		}
		if !matches {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
