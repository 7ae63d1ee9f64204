package frameworks_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

const (
	hex    = "321496701a504da48833d59c7fbf35c0"
	random = "23143bca-8cdf-4ab4-ad31-ed060b1f04f9"
	hashed = "0f3a6d52-91be-3c07-8d44-5a1e2b7c9f10"
	newID  = "yryyyybcnymrnq7qbdqube68nb"
)

func TestAPerProcessQueueNeedsBothItsNameAndItsLifetime(t *testing.T) {
	for _, c := range []struct{ name, ifAutoDelete, ifExpiring string }{
		{"celeryev." + random, "celery", "celery"},
		{"w1@host.example.celery.pidbox", "celery", "celery"},
		{hashed + ".reply.celery.pidbox", "celery", "celery"},
		{hashed, "celery", ""},
		{"bcast." + random, "celery", ""},
		{"reply_" + hex, "oslo-messaging", "oslo-messaging"},
		{"reply_node1:nova-compute:1", "oslo-messaging", "oslo-messaging"},
		{"q-agent-notifier-port-update_fanout_" + hex, "oslo-messaging", "oslo-messaging"},
		{"compute_fanout_node1.example:nova-compute:12", "oslo-messaging", "oslo-messaging"},
		{"HOST_Orders_bus_" + newID, "masstransit", "masstransit"},
		{"HOST_Orders_endpoint_" + newID + "_skipped", "masstransit", "masstransit"},
		{"orders.anonymous.Xk3-a9QzR_2bT0cLmN4pQw", "spring-cloud-stream", ""},

		{"reply_orders", "", ""},
		{"reply_" + hex + "_archive", "", ""},
		{"reply_" + hex + "\n", "", ""},
		{"x_fanout_y", "", ""},
		{"compute_fanout", "", ""},
		{"celeryev.monitor", "", ""},
		{"celery", "", ""},
		{random, "", ""},
		{"crm_events_customerinformationupdated", "", ""}, // 26 letters of MassTransit's alphabet
		{"school_bus_arrivals", "", ""},
		{"tips.anonymous.inbox", "", ""},
	} {
		for want, q := range map[*string]amqpside.Queue{
			&c.ifAutoDelete: {AutoDelete: true},
			&c.ifExpiring:   {Durable: true, Type: amqpside.Quorum, Arguments: amqpside.Table{"x-expires": int64(1800000)}},
			new(string):     {Durable: true},
			new(string):     {},
		} {
			q.Name = c.name
			got := ""
			if f := frameworks.PerProcess(q); f != nil {
				got = f.ID
			}
			if got != *want || frameworks.Private(q) != (got != "") {
				t.Errorf("%+v is %q's, want %q's", q, got, *want)
			}
		}
	}
}

// describe names each framework with its queues. A "!" marks one that is fed by the default exchange.
func describe(found frameworks.Found) string {
	var parts []string
	for _, f := range found.Frameworks {
		part := f.ID + ":"
		for _, name := range slices.Sorted(maps.Keys(found.Queues)) {
			if m := found.Queues[name]; m.Framework == f {
				part += " " + name + map[bool]string{true: "!"}[m.ByDefaultExchange]
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestRecognise(t *testing.T) {
	const nsb = "topic nsb.v2.delay-delivery; "
	for _, c := range []struct{ topology, want string }{
		{"direct celery; celery celery -> celery; celery low -> low; direct mail; mail mail -> mail", "celery: celery! low! mail!"},
		{"fanout celery.pidbox; direct mail; mail mail -> mail; direct x; x q -> q", "celery: mail!"},
		{"topic celery; celery celery -> celery", "celery: celery"},
		{"topic nova; fanout compute_fanout; nova compute -> compute; nova compute.h1 -> compute.h1; nova other -> other", "oslo-messaging: compute compute.h1"},
		{fmt.Sprintf(`queue reply_%s {"x-expires":1}; fanout a_fanout; a_fanout a -> a_fanout`, hex), "oslo-messaging: a_fanout reply_" + hex},
		{nsb + "fanout Sales; Sales - -> Sales; nsb.v2.delay-delivery #.Sales => Sales; fanout Shop:Placed; Shop:Placed - => Sales; queue error", "nservicebus: Sales error"},
		{nsb + "nsb.v2.delay-delivery #.Sales -> Sales", "nservicebus: Sales!"},
		{"fanout Acme:Placed; fanout a; fanout a_error; Acme:Placed - => a; a - -> a; a_error - -> a_error", "masstransit: a a_error"},
		{"topic in; in in-0 -> in.g-0; in # -> in.audit; in # -> other", "spring-cloud-stream: in.audit in.g-0"},
		{"topic ns:retry; topic ns:delay; ns:retry ns:a:b.# -> ns:a:b; ns:delay delay.1m -> ns:delay:1m", "rascal: ns:a:b ns:delay:1m"},

		// People write these by hand.
		{"direct mail; mail mail -> mail", ""},
		{"topic x; fanout orders_fanout_x; x orders -> orders; x notifications.info -> notifications.info", ""},
		{"fanout a; a - -> a; fanout a_error; a_error - -> a_error; fanout orders:placed; orders:placed - => a; queue error; queue audit", ""},
		{"topic orders; orders # -> orders.audit; direct dlx; dlx orders.audit -> orders.audit.dlq", ""},
		{"topic retry; topic delay; retry jobs.# -> jobs; delay 1m -> delay:1m", ""},
	} {
		v := topotest.Parse(t, c.topology).Vhosts[0]
		for i, x := range v.Exchanges {
			v.Exchanges[i].AutoDelete = strings.HasSuffix(x.Name, "_fanout")
		}
		if got := describe(frameworks.Recognise(&v)); got != c.want {
			t.Errorf("%s\n got %q\nwant %q", c.topology, got, c.want)
		}
	}
}

func TestAnExchangeIsInertOnlyIfNoTwinCanDependOnIt(t *testing.T) {
	const own = "fanout own; fanout y; own - -> skipped; "
	for topology, want := range map[string]bool{
		own + "y - => own":    true,
		own + "own - -> twin": false,
		own + "own - => y":    false,
		own + `direct x {"alternate-exchange":"y"}; x k => own`: false,
		own + `direct x {"alternate-exchange":"own"}`:           false,
		`direct own {"alternate-exchange":"y"}; fanout y`:       false,
	} {
		v := &topotest.Parse(t, topology).Vhosts[0]
		policies, err := amqpside.NewResolver(v)
		if err != nil {
			t.Fatal(err)
		}
		isOwn := func(x amqpside.Exchange) bool { return x.Name == "own" }
		if got := frameworks.Inert(v, policies, isOwn, func(queue string) bool { return queue == "twin" })["own"]; got != want {
			t.Errorf("%s: got %v", topology, got)
		}
	}
}
