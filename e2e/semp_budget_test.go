//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var manyQueues = flag.Int("queues", 150, "how many queues the tests that count SEMP requests have")

// largeWorld has the queues q0, q1, …, each bound to amq.direct by its name, and their twins. Its tap is there.
func largeWorld(t *testing.T) *world {
	type item struct {
		Name            string `json:"name,omitempty"`
		Durable         bool   `json:"durable,omitempty"`
		Source          string `json:"source,omitempty"`
		Destination     string `json:"destination,omitempty"`
		DestinationType string `json:"destination_type,omitempty"`
		RoutingKey      string `json:"routing_key,omitempty"`

		AutoDelete bool     `json:"auto_delete"`
		Arguments  struct{} `json:"arguments"`
	}
	definitions := map[string][]item{}
	for i := range *manyQueues {
		name := fmt.Sprint("q", i)
		definitions["queues"] = append(definitions["queues"], item{Name: name, Durable: true})
		definitions["bindings"] = append(definitions["bindings"], item{Source: "amq.direct", Destination: name, DestinationType: "queue", RoutingKey: name})
	}
	text, err := json.Marshal(definitions)
	check(t, err)
	w := newWorld(t)
	w.api(http.MethodPost, "definitions", "", string(text))
	w.semp(http.MethodPatch, "/config/msgVpns/default", fmt.Sprintf(`{"maxEndpointCount":%d}`, *manyQueues+10))
	w.pollInterval = "1h" // the target's regular reading is no part of these counts
	w.bridge().stop()
	return w
}

// meterSEMP counts the requests of the commands that start from now on.
func (w *world) meterSEMP() *requestMeter {
	address := "http://admin:semp-secret@" + w.sandbox.SEMPAddr()
	meter := meterRequests(w.t, &address)
	w.target = regexp.MustCompile(`semp \{.*\}`).ReplaceAllLiteralString(w.target, fmt.Sprintf("semp { url = %q }", address))
	return meter
}

// holdBackSubscriptions fails the readings of all twins' subscriptions but those given, until it is told to stop.
func holdBackSubscriptions(meter *requestMeter, except ...string) (release func()) {
	passes := regexp.MustCompile(`/queues/(` + strings.Join(except, "|") + `)/subscriptions$`)
	meter.setIntercept(func(r *http.Request) bool {
		return !strings.HasSuffix(r.URL.Path, "/subscriptions") || passes.MatchString(r.URL.Path)
	})
	return func() { meter.setIntercept(func(*http.Request) bool { return true }) }
}

func TestARestartDeliversBeforeEveryTwinIsChecked(t *testing.T) {
	t.Parallel()
	w := largeWorld(t)
	// By topic, the first would miss its message in silence, and the second would get it.
	w.unsubscribeTwin("q1", "amq.direct/q1")
	w.subscribeTwin("q2", "amq.direct/q1")
	w.publish(text("amq.direct", "q1", "backlog"))
	meter := w.meterSEMP()
	release := holdBackSubscriptions(meter)
	bridge := w.bridge()
	w.assertTwinHolds("q1", "backlog")
	requests := len(meter.all())
	t.Logf("%d SEMP requests before the first delivery to one of %d twins", requests, *manyQueues)
	if requests >= 100 || w.twinDepth("q2") != 0 {
		t.Errorf("it took %d requests, and the other twin has %d messages", requests, w.twinDepth("q2"))
	}

	release()
	bridge.awaitLog(`msg="the twins' subscriptions are checked`, 1)
	eventually(t, "the topics to be used again", func() bool {
		w.publish(text("amq.direct", "q3", "later"))
		w.awaitTwin("q3", 1)
		return sentTo(w.takeTwin("q3")[0]) == "topic://amq.direct/q3"
	})
	if subscriptions := w.twinSubscriptions("q1"); len(subscriptions) != 1 {
		t.Errorf("the twin has the subscriptions %q", subscriptions)
	}
}

func TestARestartKeepsNoTopicFromItsListener(t *testing.T) {
	t.Parallel()
	w := largeWorld(t)
	w.addListener("amq.direct/q1")
	w.publish(text("amq.direct", "q0", "unheard"), text("amq.direct", "q1", "heard"))
	release := holdBackSubscriptions(w.meterSEMP(), "listener")
	bridge := w.bridge()
	w.assertTwinHolds("q0", "unheard")
	bridge.awaitLog("a message needs its topic", 1)
	release()
	w.assertTwinHolds("listener", "heard")
	w.assertTwinHolds("q1", "heard")
}

func TestARestartRepeatsNothingThatCameFromTheTarget(t *testing.T) {
	t.Parallel()
	w := largeWorld(t)
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge().stop()
	holdBackSubscriptions(w.meterSEMP(), "q1", returnTwin)
	w.sendNatively("topic://amq.direct/q1", native("from the target", nil))
	w.bridge()
	w.awaitDepth("q1", 1)
	w.publish(text("amq.direct", "q1", "from RabbitMQ"))
	w.assertTwinHolds("q1", "from the target", "from RabbitMQ")
}

func TestCuttingOneOfManyQueuesOverTakesFewRequests(t *testing.T) {
	t.Parallel()
	w := largeWorld(t)
	meter := w.meterSEMP()
	cutOver := func(queue, how string) {
		w.publish(text("amq.direct", queue, "backlog"))
		before := len(meter.all())
		w.move(queue, "moved")
		requests := len(meter.all()) - before
		t.Logf("%d SEMP requests to move one of %d queues, %s", requests, *manyQueues, how)
		if requests >= 100 {
			t.Errorf("it took %d requests %s", requests, how)
		}
		w.assertTwinHolds(queue, "backlog")
	}
	cutOver("q1", "with no bridge running")
	w.bridge().awaitLog(`msg="the twins' subscriptions are checked`, 1)
	cutOver("q2", "the running bridge's included")
}

func TestManyDrainsShareTheirConnections(t *testing.T) {
	t.Parallel()
	const drains = 100
	w := newWorld(t)
	for i := range drains {
		w.queue(fmt.Sprint("q", i), nil)
		w.publish(text("", fmt.Sprint("q", i), "backlog"))
	}
	source, target := proxyURL(t, &w.sourceURL), newProxy(t, w.sandbox.AMQPAddr())
	w.target, w.rules, w.pollInterval = w.sandboxTarget(target.address, ""), inMode("*", "drain"), "2s"
	w.bridge()
	for _, queue := range w.queues {
		w.awaitTwin(queue, 1)
	}
	t.Logf("%d connections to RabbitMQ and %d to the target, the closed included", source.connections(), target.connections())
	if made := source.connections() + target.connections(); made >= 15 { // HTTP takes a few more
		t.Errorf("%d drains made %d connections", drains, made)
	}

	target.set(down)
	target.set(fair)
	for _, queue := range w.queues {
		w.publish(text("", queue, "after the cut"))
	}
	for _, queue := range w.queues {
		w.awaitEach(queue, []string{"backlog", "after the cut"})
	}
}

func TestARestartTellsOfWhatAStartWouldRefuse(t *testing.T) {
	t.Parallel()
	w := largeWorld(t)
	w.subscribeTwin("q2", "#P2P/QUE/q1")
	w.cli("run").awaitLog("would copy what is sent by name", 1)
}

func TestANewPlanBringsItsConsumersSelector(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("docs", "headers", nil)
	w.bind("docs", "", "q", amqp.Table{"format": "pdf"})
	w.rules, w.pollInterval = `queue "q" { selector_by = "consumer" }`, "1h"
	bridge := w.bridge()
	w.bind("docs", "", "q", amqp.Table{"format": "zip"})
	w.reload(bridge)
	w.publish(document("zip", "zip"), document("pdf", "pdf"))
	w.assertOnce("q", []string{"zip", "pdf"}, bridge)
}
