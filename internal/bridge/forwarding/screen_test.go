package forwarding

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func addressOf(text string) Address {
	name, isTopic := strings.CutPrefix(text, "topic://")
	return AddressOf(&topicside.Message{ReplyTo: topicside.Destination{Name: name, Queue: !isTopic}})
}

func TestWhereRepliesMayGo(t *testing.T) {
	// The exchanges are planned apart, since in one plan their topics could be confused.
	planned := func(topology, exchange string) mapper.ExchangePlan {
		return *topotest.Plan(t, topotest.Parse(t, topology), mapper.VhostOptions{
			Naming:    mapper.Naming{Root: "shop"},
			Exchanges: map[string]mapper.ExchangeOptions{"docs": {TopicTemplate: "{header.format}/docs/{header.region}"}},
		}).Exchange(exchange)
	}
	p := &journal.Plan{VhostPlan: &mapper.VhostPlan{
		SharedRoot: "shop",
		Exchanges:  []mapper.ExchangePlan{planned("topic orders; orders # -> q", "orders"), planned("headers docs; docs - -> q", "docs")},
		Queues: []mapper.QueuePlan{
			{Name: "billing", Endpoint: "q.billing", Mode: mapper.Moved},
			{Name: "mirrored", Endpoint: "q.mirrored", Mode: mapper.Mirror},
			{Name: "skipped", Endpoint: "shop/skipped", Mode: mapper.Skip},
			{Name: "work", Endpoint: "shop/work", Mode: mapper.Mirror, Subscriptions: []string{"shop/by-hand/*"}},
		},
	}}
	p.Orphans = []journal.Orphan{{Twin: "shop/old"}}
	p.Stages = map[string]journal.Stage{"billing": journal.Moved}
	screen := NewScreen(p)
	for address, refusal := range map[string]string{
		"#P2P/QTMP/v:router/1":                     "",
		"topic://#P2P/TTMP/v:router/1":             "",
		"topic://#P2P/v:router/client/_":           "",
		"topic://shop/answers":                     "",
		"topic://" + p.ReplyTopic() + "/signed/q":  "",
		"shop/skipped":                             "",
		"topic://#P2P/topicbridge/reply/signed/q":  "the bridge's own",
		"shop/topicbridge.return":                  "the bridge's own",
		"topic://#P2P/QUE/shop/topicbridge.dead":   "the bridge's own",
		"topic://#P2P/QUE/shop/work":               "a twin",
		"shop/old":                                 "a twin",
		"topic://shop/orders":                      "of an exchange",
		"topic://shop/orders/new":                  "of an exchange",
		"topic://shop/by-hand/x":                   "or a twin",
		"topic://shop/pdf/docs/eu":                 "of an exchange",
		"q.billing":                                "",
		"q.mirrored":                               "a twin",
		"topic://q.billing":                        "root",
		"bank/work":                                "root",
		"topic://#P2P/QUE/bank/work":               "root",
		"topic://bank/orders":                      "root",
		"#DEAD_MSG_QUEUE":                          "starts with #",
		"#P2P/QUE/#P2P/QUE/shop/work":              "starts with #",
		"topic://#LOG/INFO":                        "reserved",
		"topic://#P2P/" + strings.Repeat("x", 250): "too long",
	} {
		err := screen.Check(addressOf(address))
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", address, err, refusal)
		}
	}
}

func TestOnlyItsOwnForwardingQueueSpeaksForAnAddress(t *testing.T) {
	a := Address{To: topicside.Destination{Name: topicside.TemporaryQueuePrefix + "v:router/1", Queue: true}, IDType: topicside.BinaryID}
	own, other := a.Queues(OfCommand)[1], topicAddress(1).Queues(OfBridge)[0]
	earlier := amqpside.Table{"queue": "retry"}
	deadLetter := func(exchange, key, queue string) *amqpside.Message {
		deaths := []any{amqpside.Table{"queue": queue, "original-expiration": "5"}, earlier}
		return &amqpside.Message{Exchange: exchange, RoutingKey: key, Headers: amqpside.Table{"x-death": deaths, "x-first-death-queue": "retry", "x-last-death-queue": queue}}
	}
	reply, genuine := Open(deadLetter(tap.Replies, a.Key(), own))
	want := amqpside.MarshalValue([]any{earlier})
	if m := reply.Message; !genuine || reply.Address != a || m.Expiration != "5" || len(m.Headers) != 2 || amqpside.MarshalValue(m.Headers["x-death"]) != want {
		t.Errorf("a genuine reply opens as %t, %+v", genuine, reply)
	}
	for _, m := range []*amqpside.Message{
		deadLetter("", a.Key(), own), deadLetter(tap.Replies, a.Key(), other), deadLetter(tap.Replies, "", own),
		deadLetter(tap.Replies, "t"+a.Key()[1:], own), {Exchange: tap.Replies, RoutingKey: a.Key()},
	} {
		if _, genuine := Open(m); genuine {
			t.Errorf("%+v passes for a reply", m)
		}
	}
}
