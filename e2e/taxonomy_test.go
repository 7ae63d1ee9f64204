//go:build e2e

package e2e

import (
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// shopEvent is a message of configs/taxonomy.hcl, as producers write it before and after they move.
type shopEvent struct {
	name          string
	exchange, key string
	headers       amqp.Table
	topic         string // "" if its key breaks the promise
	queues        []string
}

var shopEvents = []shopEvent{
	{"paid", "orders", "order.paid.eu", nil, "acme/sales/eu/order/v1/paid", []string{"billing", "eu-compliance"}},
	{"refund", "orders", "refund.issued.us/ca", nil, "acme/sales/us%2Fca/refund/v1/issued", []string{"billing"}},
	{"created", "orders", "order.created.eu", nil, "acme/sales/eu/order/v1/created", []string{"eu-compliance"}},
	{"unwanted", "orders", "order.created.us", nil, "acme/sales/us/order/v1/created", nil},
	{"long key", "orders", "order.paid.rush.eu", nil, "", []string{"eu-compliance"}},
	{"short key", "orders", "refund.eu", nil, "", []string{"billing", "eu-compliance"}},
	{"contract", "documents", "", amqp.Table{"region": "eu", "format": "pdf", "signed": true}, "acme/documents/eu/pdf/=true", []string{"archive", "review"}},
	{"abroad", "documents", "", amqp.Table{"region": "us", "format": "pdf", "signed": true}, "acme/documents/us/pdf/=true", []string{"archive"}},
	{"only says so", "documents", "", amqp.Table{"format": "pdf", "signed": "true"}, "acme/documents/-/pdf/true", nil},
	{"scan", "documents", "", amqp.Table{"format": "scan"}, "acme/documents/-/scan/-", []string{"review"}},
}

var shopTwins = map[string]string{"archive": "archive", "billing": "q.sales.billing", "eu-compliance": "eu-compliance", "review": "review"}

// shop keeps account of what each of the example's queues is owed.
type shop struct {
	*world
	moved map[string]bool
	owed  map[string][]string  // bodies, by queue
	sent  map[string]shopEvent // by body
	// sloppy lets producers break the promise, after which status --ready keeps them from moving.
	sloppy bool
}

func newShop(t *testing.T) *shop {
	s := &shop{world: newWorldOn(t, privateNode(t)), moved: map[string]bool{}, owed: map[string][]string{}, sent: map[string]shopEvent{}}
	definitions, err := os.ReadFile("../configs/taxonomy.json")
	check(t, err)
	s.api(http.MethodPost, "definitions", "", strings.ReplaceAll(string(definitions), `"vhost": "/", `, ""))
	s.useExport()
	example, err := os.ReadFile("../configs/taxonomy.hcl")
	check(t, err)
	s.rules = regexp.MustCompile(`(?ms)^source \{.*?^\}`).ReplaceAllString(string(example), "")
	return s
}

// produce sends each event once. A producer on the target gives nothing but the topic.
func (s *shop) produce(from side, round string) {
	s.t.Helper()
	for _, event := range shopEvents {
		body := round + ": " + event.name
		switch {
		case event.topic == "" && (from == onTarget || !s.sloppy):
			continue
		case from == onRabbitMQ:
			m := text(event.exchange, event.key, body)
			m.Headers = event.headers
			s.publish(m)
		default:
			s.sendNatively("topic://"+event.topic, native(body, nil))
		}
		s.sent[body] = event
		for _, queue := range event.queues {
			s.owed[queue] = append(s.owed[queue], body)
		}
	}
}

// awaitDelivery waits until all that is owed is where consumers will look for it, and in the mirrors.
func (s *shop) awaitDelivery() {
	s.t.Helper()
	for queue, twin := range shopTwins {
		s.awaitTwin(twin, len(s.owed[queue]))
		if !s.moved[queue] {
			eventually(s.t, "messages in "+queue, func() bool { return s.depth(queue) >= len(s.owed[queue]) })
		}
	}
}

// consume empties every twin and mirrored queue, and requires of each just what it is owed.
func (s *shop) consume() {
	s.t.Helper()
	s.awaitDelivery()
	for queue := range shopTwins {
		s.consumeTwin(queue)
		if !s.moved[queue] {
			s.consumeLegacy(queue)
		}
	}
	clear(s.owed)
}

func (s *shop) consumeTwin(queue string) {
	s.t.Helper()
	messages := s.takeTwin(shopTwins[queue])
	s.assertOwed("the twin of "+queue, queue, twinBodies(messages))
	if s.moved[queue] {
		return // its backlog came by name
	}
	for _, m := range messages {
		if want := "topic://" + s.sent[string(m.GetData())].topic; sentTo(m) != want {
			s.t.Errorf("%q went to %s, want %s", m.GetData(), sentTo(m), want)
		}
	}
}

func (s *shop) consumeLegacy(queue string) {
	s.t.Helper()
	for _, d := range s.takeOwed(queue) {
		if event := s.sent[string(d.Body)]; d.Exchange != event.exchange || d.RoutingKey != event.key {
			s.t.Errorf("%q reached %s from %q with key %q", d.Body, queue, d.Exchange, d.RoutingKey)
		}
	}
}

// takeOwed empties a legacy queue, whose consumer must find the headers that it always did.
func (s *shop) takeOwed(queue string) []amqp.Delivery {
	s.t.Helper()
	deliveries := s.take(queue)
	s.assertOwed(queue, queue, bodies(deliveries))
	for _, d := range deliveries {
		maps.DeleteFunc(d.Headers, func(name string, _ any) bool { return strings.HasPrefix(name, "x-topicbridge-") })
		if !maps.Equal(d.Headers, s.sent[string(d.Body)].headers) {
			s.t.Errorf("%q reached %s with headers %v", d.Body, queue, d.Headers)
		}
	}
	return deliveries
}

func (s *shop) assertOwed(where, queue string, got []string) {
	s.t.Helper()
	want := slices.Sorted(slices.Values(s.owed[queue]))
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Fatalf("%s has\n%q, want\n%q", where, got, want)
	}
}

func (s *shop) cutOver(mode string, queues ...string) {
	s.t.Helper()
	for _, queue := range queues {
		s.rules += "\n" + inMode(queue, mode)
		s.moved[queue] = mode == "moved"
	}
	s.cli("cutover", "--yes", "--quiet", "50ms").expect(0)
}

func (s *shop) expectReady(code int, mentions ...string) {
	s.t.Helper()
	for _, exchange := range []string{"orders", "documents"} {
		s.cli("status", "--ready", exchange).expect(code, mentions...)
	}
}

func TestATaxonomyGoesFromMirrorToRabbitMQOff(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.cli("verify", "--require", "exact").expect(0)
	bridge := s.bridge()

	t.Log("mirror")
	s.produce(onRabbitMQ, "mirror")
	s.consume()
	s.expectReady(2, "lacks return = true")

	t.Log("producers move, and consumers stay")
	s.rules += "exchange \"orders\" { return = true }\nexchange \"documents\" { return = true }\n"
	s.cli("apply", "--yes").expect(0)
	s.reload(bridge)
	s.expectReady(0, "Yes")
	s.produce(onTarget, "returned")
	s.consume()

	t.Log("a consumer of each exchange moves, with a backlog")
	s.produce(onRabbitMQ, "backlog")
	s.produce(onTarget, "returned backlog")
	s.awaitDelivery()
	s.cutOver("moved", "billing", "review")
	s.produce(onRabbitMQ, "half moved")
	s.produce(onTarget, "half moved, returned")
	s.consume()
	s.cli("status", "--ready", "off").expect(2, `"archive" is in mirror mode`)

	t.Log("the headers queue goes back, with a backlog")
	s.produce(onRabbitMQ, "before the rollback")
	s.produce(onTarget, "before the rollback, native")
	s.awaitDelivery()
	s.cutOver("mirror", "review")
	s.takeOwed("review")
	delete(s.owed, "review")
	s.produce(onRabbitMQ, "rolled back")
	s.produce(onTarget, "rolled back, returned")
	s.consume()

	t.Log("all consumers move")
	s.cutOver("moved", "archive", "eu-compliance", "review")
	s.expectReady(0, "Yes")
	s.sloppy = true
	s.produce(onRabbitMQ, "the last from RabbitMQ")
	s.produce(onTarget, "moved")
	s.consume()
	s.switchOff(bridge)

	t.Log("RabbitMQ is off")
	s.produce(onTarget, "off")
	s.consume()
}

func (s *shop) switchOff(bridge *process) {
	s.t.Helper()
	for _, queue := range append(slices.Collect(maps.Keys(shopTwins)), parkedQueue) {
		if left := s.depth(queue); left > 0 {
			s.t.Errorf("%d messages are left in %s", left, queue)
		}
	}
	s.cli("status", "--ready", "off").expect(2, "is still connected")
	check(s.t, s.conn.Close())
	eventually(s.t, "leave to switch RabbitMQ off", func() bool { return s.cli("status", "--ready", "off").exitCode() == 0 })
	bridge.stop()
	s.cli("untap").expect(0)
	check(s.t, s.broker.Stop(s.t.Context()))
	s.switchedOff = true
}
