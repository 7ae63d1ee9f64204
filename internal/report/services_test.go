package report

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func servicesOf(t *testing.T, topology *amqpside.Topology, v services.Vhost) *Services {
	t.Helper()
	moved := map[string]mapper.QueueOptions{}
	for _, q := range topology.Vhosts[0].Queues {
		if !q.ServerNamed() {
			moved[q.Name] = mapper.QueueOptions{Mode: mapper.Moved}
		}
	}
	v.Goal = topotest.Plan(t, topology, mapper.VhostOptions{Queues: moved})
	goal := &estate.Estate{Config: new(config.Config), Plan: &mapper.Plan{Vhosts: []*mapper.VhostPlan{v.Goal}}}
	return NewServices(goal, services.Input{Vhosts: []services.Vhost{v}, Names: goal.Config})
}

func consumedBy(backlog int, rate float64, clients ...traffic.Client) services.Usage {
	return services.Usage{Load: services.Load{Consumers: new(len(clients)), Backlog: &backlog, RateIn: &rate, RateOut: &rate}, Clients: clients}
}

// sampleServices has one of everything that the overview and a hand-over page show.
func sampleServices(t *testing.T) *Services {
	t.Helper()
	topology := topotest.Parse(t, `topic orders; fanout dlx; headers docs
		queue invoices {"x-dead-letter-exchange":"dlx"}; queue log {"x-queue-type":"stream"}; queue prices
		orders *.placed -> invoices; dlx - -> dead; orders *.paid -> parcels; orders # -> log; orders old -> spare; orders eu.# -> archive
		docs - -> pdf {"format":"pdf"}; orders *.cancelled -> amq.gen-1; orders *.refunded -> amq.gen-2`)
	billing, web := traffic.Client{User: "app", Name: "billing-0", Library: "pika"}, traffic.Client{User: "web", Library: "amqplib"}
	shipping, pricing := traffic.Client{User: "app", Name: "shipping", Library: "RabbitMQ"}, traffic.Client{User: "pricing"}
	unused := consumedBy(0, 0)
	unused.Untouched = true
	private := consumedBy(0, 0, billing)
	private.Private = true
	return servicesOf(t, topology, services.Vhost{
		Stages: map[string]services.Stage{"archive": {Name: "moved", Mode: mapper.Moved}},
		Usage: map[string]services.Usage{
			"invoices": consumedBy(12, 40.5, billing, billing), "pdf": consumedBy(0, 1, billing), "amq.gen-1": private, "amq.gen-2": private,
			"parcels": consumedBy(0, 38, shipping), "prices": consumedBy(0, 7, pricing),
			"log": consumedBy(9000, 80), "dead": consumedBy(3, 0), "archive": consumedBy(0, 0), "spare": unused,
		},
		Traffic: &traffic.Vhost{Name: "/", Clients: &traffic.Clients{
			Publishes: []traffic.Publish{
				{Client: billing, Exchange: "orders", Messages: 380, Queues: []traffic.Reach{{Queue: "log"}, {Queue: "parcels"}}},
				{Client: web, Messages: 70, Queues: []traffic.Reach{{Queue: "prices"}}},
			},
			Calls:   []traffic.Call{{Caller: web, Queue: "prices", Style: traffic.DirectReplyTo, Requests: 70}},
			Answers: []traffic.Answer{{Server: pricing, Caller: web, Queue: "prices", Style: traffic.DirectReplyTo, Replies: 70}},
		}},
	})
}

// servicesNamed has a user of each name, who consumes a queue of that name.
func servicesNamed(t *testing.T, names ...string) *Services {
	t.Helper()
	topology := topotest.Parse(t, "queue q")
	v, usage := &topology.Vhosts[0], map[string]services.Usage{}
	v.Queues = nil
	for _, name := range slices.Sorted(slices.Values(names)) {
		v.Queues = append(v.Queues, amqpside.Queue{Name: name, Type: amqpside.Classic, Durable: true})
		usage[name] = consumedBy(0, 0, traffic.Client{User: name, Library: name})
	}
	return servicesOf(t, topology, services.Vhost{Usage: usage})
}

func handOver(t *testing.T, s *Services, name string, flags Flags) *HandOver {
	t.Helper()
	page, err := s.HandOver(name, flags)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestServicesGoldenFiles(t *testing.T) {
	s := sampleServices(t)
	compareGolden(t, "services.txt", render(t, s.WriteText))
	compareGolden(t, "handover.md", render(t, handOver(t, s, "billing", Flags{Config: "bridge.hcl"}).WriteMarkdown))
}

func TestAPageHasNoCommandThatCutoverWouldRefuse(t *testing.T) {
	page := render(t, handOver(t, sampleServices(t), "log", Flags{}).WriteText)
	if strings.Contains(page, "topicbridge cutover") || !strings.Contains(page, "is a stream") {
		t.Errorf("want the reason and no command:\n%s", page)
	}
}

func TestServicesShowHostileNamesAsText(t *testing.T) {
	all, code := servicesNamed(t, hostileNames...), regexp.MustCompile("(?s)\n```(hcl|sh)\n.*?\n```\n|`[^`\n]*`|</?code>")
	for _, name := range hostileNames {
		page := handOver(t, all, name, Flags{Config: name, Vhosts: []string{name}})
		for _, write := range []func(io.Writer) error{all.WriteText, page.WriteText, all.WriteMarkdown, page.WriteMarkdown} {
			if strings.ContainsFunc(render(t, write), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("%q: a control character is written", name)
			}
		}
		outsideCode := code.ReplaceAllString(render(t, page.WriteMarkdown), "")
		if strings.ContainsAny(outsideCode, "<>`|$@") || strings.Contains(outsideCode, "\n# ") {
			t.Errorf("%q becomes markup:\n%s", name, outsideCode)
		}
	}
}
