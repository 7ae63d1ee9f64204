//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const ordersTemplate = `
	key   = "order.{verb}.{region}"
	topic = "acme/{region}/orders/{verb}"
`

// templatedWorld has a topic and a headers exchange, whose blocks also hold the settings.
func templatedWorld(t *testing.T, settings string) *world {
	t.Helper()
	w := newWorld(t)
	w.exchange("orders", "topic", nil)
	w.exchange("docs", "headers", nil)
	w.bind("orders", "#.eu", "europe", nil)
	w.bind("orders", "order.created.*", "created", nil)
	w.bind("docs", "", "summer", amqp.Table{"season": "été"})
	w.bind("docs", "", "short", amqp.Table{"pages": 1})
	w.rules = fmt.Sprintf("exchange \"orders\" {%s%s\n}\nexchange \"docs\" {\ntopic = \"acme/{header.season}/docs/{header.pages}\"\n%[2]s\n}\n", ordersTemplate, settings)
	return w
}

func (w *world) sendToTopic(topic, body string, properties map[string]any) {
	w.t.Helper()
	w.sendNatively("topic://"+topic, native(body, properties))
}

func TestTheReturnPathReadsTemplatedTopics(t *testing.T) {
	t.Parallel()
	w := templatedWorld(t, "return = true")
	bridge := w.bridge()
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	tracing := w.reconcile("--trace")
	w.sendToTopic("acme/eu/orders/created", "both", nil)
	w.sendToTopic("acme/-/docs/=1", "the topic decides", map[string]any{"season": "été", "pages": int16(1)})
	w.sendToTopic("acme/%C3%A9té/docs/1", "escaped", nil)
	w.sendToTopic("acme/été/docs/-", "unescaped", nil)
	w.awaitTwin("summer", 2)
	w.publish(text("orders", "order.paid.eu", "legacy"), text("orders", "off.eu", "by name"))
	w.awaitTwin("europe", 3)
	assertReceipt(tracing, map[string]string{"europe": "exact 3/3", "created": "exact 1/1", "summer": "exact 2/2", "short": "exact 1/1"})

	w.sendToTopic("acme/x.eu/orders/paid", "shifted", nil)
	w.awaitDepth(parkedQueue, 1)
	w.cli("parked", "replay").expect(1, "has a dot")
	w.cli("parked", "list").expect(0, "has a dot")
	if key := w.peek("created", 1)[0].RoutingKey; key != "order.created.eu" {
		t.Errorf("the key is %q", key)
	}
	headers := w.peek("short", 1)[0].Headers
	if _, present := headers["season"]; present || headers["pages"] != int16(1) {
		t.Errorf("the headers are %#v", headers)
	}
	w.awaitDepth("short", 1)
	w.awaitDepth("created", 1)
	w.assertMirrored(bridge)
}

func TestARollbackRestoresWhatTopicsTell(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "order.#", "q", nil)
	w.rules = "exchange \"amq.topic\" {\nkey = \"order.{verb}\"\ntopic = \"acme/{header.pages}/{verb}\"\n}"
	w.bridge()
	w.move("q", "moved")
	w.sendToTopic("acme/=3/paid", "native", nil)
	w.move("q", "mirror")
	want := amqp.Table{"pages": int64(3), "x-topicbridge-origin": []any{"amq.topic", "order.paid"}}
	if back := w.take("q"); len(back) != 1 || !reflect.DeepEqual(back[0].Headers, want) {
		t.Errorf("the queue has %+v", back)
	}
}

func TestABrokenPromiseIsDeliveredCountedAndHeldAgainstItsProducers(t *testing.T) {
	t.Parallel()
	w := templatedWorld(t, "")
	w.bind("orders", "#", "drained", nil)
	w.rules += inMode("drained", "drain")
	get := w.listen()
	bridge := w.bridge()
	audit := w.audit("--count", "4", "--format", "json")
	w.publish(text("orders", "order.created.eu", "kept"), text("orders", "order.created.west.eu", "long"),
		text("orders", "refund.created.eu", "other word"), text("orders", "", "empty"))
	assertAudited(t, audit.expect(2), map[string]string{
		"": "off-key-template:1:", "europe": "3 1 2 off-key-template:2:order.cr", "created": "1 1 0", "drained": "4 0 4", "summer": "0 0 0", "short": "0 0 0",
	})
	w.assertTwinHolds("europe", "kept", "long", "other word")
	w.assertTwinHolds("created", "kept")
	w.assertTwinHolds("drained", "kept", "long", "other word", "empty")
	w.assertNothingParked()
	// The tap carried two of them, and the drain three.
	w.awaitMetric(get, `broken_promises_total\{exchange="orders",.*\} 5`)

	const objection = `break the promise of exchange "orders"`
	eventually(t, "status to know", func() bool {
		return strings.Contains(w.cli("status", "--ready", "orders").expect(2).output(), objection)
	})
	w.cli("status", "--ready", "docs").expect(2).assertSilentOn("break the promise")
	seen := w.writeFile("audit.json", audit.stdout.String())
	w.cli("plan", "--traffic", seen).expect(0, "seen-broken-key", `break the key template of "orders"`)
	bridge.stop()
	bridge.expect(0, "routing_key=", "broken_promises=5")
}

func TestAuditHoldsCCAndBCCKeysToThePromise(t *testing.T) {
	t.Parallel()
	w := templatedWorld(t, "")
	audit := w.audit("--count", "2", "--format", "json")
	copied, blind := text("orders", "order.created.us", "cc"), text("orders", "order.paid.us", "bcc")
	copied.Headers, blind.Headers = amqp.Table{"CC": []any{"us"}}, amqp.Table{"BCC": []any{"eu"}}
	w.publish(copied, blind)
	assertAudited(t, audit.expect(2), map[string]string{
		"": "off-key-template:1:order.pa", "europe": "1 0 0 bcc:1:order.pa", "created": "1 1 0 off-key-template:1:order.cr", "summer": "0 0 0", "short": "0 0 0",
	})
	verdicts := w.cli("verify", "--traffic", w.writeFile("audit.json", audit.stdout.String()))
	verdicts.expect(2, "europe: bridged", `an audit saw keys break the key template of "orders"`).assertSilentOn("have the form")
}

func TestOffSaysNoWhileTheReturnPathMakesUpForABrokenPromise(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#.error", "q", nil)
	w.rules = "exchange \"amq.topic\" {\nkey = \"{app}.{level}\"\ntopic = \"logs/{key}\"\nreturn = true\n}\n" + inMode("q", "moved")
	w.useExport()
	w.bridge()
	w.sendToTopic("logs/shop/cart/error", "no subscription has three words", nil)
	w.awaitTwin("q", 1)
	const objection = `break the promise of exchange "amq.topic"`
	eventually(t, "status to know", func() bool { return strings.Contains(w.readyOff().expect(2).output(), objection) })
	w.cli("status", "--ready", "amq.topic").expect(0)
}

func TestOffSaysNoToATwinThatPilesUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.headers", "", "q", amqp.Table{"format": "pdf"})
	w.rules = `queue "q" { selector_by = "consumer" }` + "\n" + inMode("q", "moved")
	w.useExport()
	w.bridge()
	w.readyOff().expect(2, `twin "q" of queue "q" piles up`, "{header.NAME}")
	w.cli("status", "--ready", "amq.headers", "--format", "json").expect(2, "piles up")
}

func TestLiveCheckFollowsTemplates(t *testing.T) {
	t.Parallel()
	const topology = `topic orders; headers docs {"alternate-exchange":"rest"}; fanout rest; topic logs
		orders #.eu -> europe; orders *.*._x -> reserved; logs *.error -> errors; rest - -> leftovers
		docs - -> one {"pages":1}; docs - -> text {"pages":"1"}; docs - -> any {"x-match":"any","pages":1.5,"format":"-"}`
	w := liveWorld(t, topology, `
		exchange "orders" {
			key   = "order.{verb}.{region}"
			topic = "{region}/orders/{verb}"
		}
		exchange "docs" { topic = "acme/docs2/v1/{header.format}/{header.pages}" }
		exchange "rest" { topic = "acme/rest" }
		exchange "logs" { topic = "acme/logs/{key}" }
		queue "europe" { twin = "q.europe" }`)
	result := w.verifyLive(0, "--require", "exact")
	for _, q := range result.Vhosts[0].Queues {
		if q.Status != "passed" || q.OnTopic == 0 || q.Subscribed == 0 || q.Name == "europe" && q.ByName == 0 {
			t.Errorf("%+v", q)
		}
	}
	given := w.writeFile("messages.jsonl", `{"exchange":"orders","routing_key":"order.eu"}`)
	w.cli("verify", "--live", "--messages", given).expect(2, "FAIL  europe: exact; queue 1, twin 1", "its key breaks the exchange's promise")
	w.rules += "\n" + `queue "one" { subscriptions = ["acme/docs2/v1/*/1"] }`
	w.cli("verify", "--live").expect(2, "acme/docs2/v1/-/=1").assertSilentOn("WARN")
}

func TestLiveCheckSparesARealTwinOfAnyName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const twin = "topicbridge-verify-all"
	w.bind("amq.topic", "#", twin, nil)
	w.rules = "exchange \"amq.topic\" {\nkey = \"{a}.{b}\"\ntopic = \"{a}/orders/{b}\"\n}"
	w.cli("apply", "--yes").expect(0)
	w.verifyLive(0)
	w.subscribeTwin(twin, "*/*/orders/*")
	w.cli("verify", "--live").expect(1, `endpoint "`+twin+`" on the target would get the probes`)
	if depth := w.twinDepth(twin); depth != 0 {
		t.Errorf("the real twin got %d probes", depth)
	}
}
