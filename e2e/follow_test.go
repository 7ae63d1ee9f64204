//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func (w *world) awaitTapBinding(key string, present bool) {
	w.t.Helper()
	eventually(w.t, "the tap's binding "+key, func() bool {
		return strings.Contains(string(w.api(http.MethodGet, "queues", "/"+tapQueue+"/bindings", "")), `"routing_key":"`+key+`"`) == present
	})
}

// listen adds a metrics address to the config, and returns a way to read it.
func (w *world) listen() func(path string) (status int, body string) {
	address := closedPort(w.t)
	w.rules += "\nlisten = \"" + address + "\""
	return func(path string) (int, string) {
		response, err := http.Get("http://" + address + path)
		if err != nil {
			return 0, ""
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(w.t, err)
		return response.StatusCode, string(body)
	}
}

func (w *world) awaitMetric(get func(string) (int, string), pattern string) {
	w.t.Helper()
	eventually(w.t, "the metric "+pattern, func() bool {
		_, body := get("/metrics")
		return regexp.MustCompile(`(?m)^topicbridge_` + pattern + `$`).MatchString(body)
	})
}

func TestABacklogKeepsTheRoutingItHad(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"target down", "bridge stopped", "bridge killed behind the marker"} {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t)
			link := newProxy(t, w.sandbox.AMQPAddr())
			w.target, w.source = w.sandboxTarget(link.address, ""), "prefetch = 50"
			w.bind("amq.topic", "a.*", "stays", nil)
			w.bind("amq.topic", "a.#", "leaves", nil)
			w.bind("amq.topic", "old", "leaves", nil)
			bridge := w.bridge()
			if link.set(down); how == "bridge stopped" {
				bridge.stop()
			}
			traffic := func(first int) {
				for _, key := range []string{"a.b", "old", "new"} {
					w.publish(numbered("amq.topic", key, first, 100)...)
				}
			}
			traffic(0)

			w.queue("joins", nil)
			check(t, w.channel.QueueUnbind("leaves", "a.#", "amq.topic", nil))
			check(t, w.channel.QueueUnbind("leaves", "old", "amq.topic", nil))
			w.bind("amq.topic", "a.b", "joins", nil)
			w.bind("amq.topic", "new", "joins", nil)
			if how == "bridge stopped" {
				bridge = w.bridge()
			}
			w.awaitTapBinding("new", true)
			w.awaitTapBinding("old", false)
			traffic(1000)
			if how == "bridge killed behind the marker" {
				bridge.kill()
				bridge = w.bridge()
			}
			link.set(fair)
			if w.assertMirrored(bridge) != 600 || w.depth(parkedQueue) != 0 {
				t.Error("RabbitMQ routed otherwise than the test expects, or something was parked")
			}
			w.bridge()
			eventually(t, "the journal to forget the old plans", func() bool {
				return strings.Count(string(w.api(http.MethodGet, "exchanges", "", "")), `"name":"topicbridge.journal.`) == 1
			})
		})
	}
}

func TestPrioritiesDoNotSlipPastAMarker(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.source = "prefetch = 5"
	w.bind("amq.direct", "k", "first", nil)
	w.bridge().stop()
	publish := func(priority uint8, count int) {
		messages := numbered("amq.direct", "k", 0, count)
		for i := range messages {
			messages[i].Priority = priority
		}
		w.publish(messages...)
	}
	publish(9, 300)
	publish(0, 20)
	w.bind("amq.direct", "k", "second", nil)
	bridge := w.bridge()
	publish(0, 7)
	publish(9, 3)
	w.awaitTwin("first", 330)
	if bridge.stop(); w.twinDepth("second") != 10 {
		t.Errorf("the new queue's twin has %d messages, want 10", w.twinDepth("second"))
	}
}

func TestWithoutApplyANewQueueIsParkedAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "a", "old", nil)
	w.cli("apply", "--yes").expect(0)
	bridge := w.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	w.bind("amq.direct", "b", "old", nil)
	w.bind("amq.direct", "b", "new", nil)
	w.bind("amq.direct", "last", "new", nil)
	w.awaitTapBinding("last", true)
	w.publish(text("amq.direct", "b", "for both"), text("amq.direct", "a", "for one"))
	w.awaitTwin("old", 2)
	eventually(t, "the parked copy", func() bool { return w.depth(parkedQueue) == 1 })
	bridge.awaitLog("the target differs from the plan", 1)
	w.cli("status").expect(2, "1 consumer", "parked  1 message", `create queue "new"`, "old: 2 messages")
}

func TestAVanishedTwinIsNoticed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.semp(http.MethodDelete, "/config"+twinPath("q"), "")
	bridge.awaitLog("provisioning the target", 2)
	w.publish(text("amq.direct", "k", "after"))
	eventually(t, "the twin", func() bool {
		return strings.Contains(string(w.semp(http.MethodGet, "/config/msgVpns/default/queues", "")), `"q"`)
	})
	w.assertMirrored(bridge)
}

func TestDriftReloadAndALostBinding(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("x", "direct", nil)
	w.bind("x", "a", "q", nil)
	export := func() []byte { return w.api(http.MethodGet, "definitions", "", "") }
	file := w.writeFile("definitions.json", string(export()))
	w.source = `definitions = "` + file + `"`
	get := w.listen()
	api := proxyURL(t, &w.managementURL)
	bridge := w.bridge()
	w.cli("status", "--format", "json").expect(0, `"drift": []`, `"matches_plan": true`)

	w.bind("x", "b", "q", nil)
	bridge.awaitLog("is on RabbitMQ, but not in the plan", 1)
	w.awaitMetric(get, `drift\{.*\} 1`)
	w.cli("status").expect(2, `binding "b" from "x" to "q"`)

	check(t, os.WriteFile(file, []byte("{"), 0o600))
	bridge.signal(syscall.SIGHUP)
	bridge.awaitLog("cannot reload", 1)
	api.set(down)
	bridge.awaitLog("cannot follow", 1)
	w.publish(text("x", "a", "by the last good plan"))
	w.awaitTwin("q", 1)
	api.set(fair)

	check(t, os.WriteFile(file, export(), 0o600))
	bridge.signal(syscall.SIGHUP)
	w.awaitTapBinding("b", true)
	w.awaitMetric(get, `drift\{.*\} 0`)

	check(t, w.channel.ExchangeDelete("x", false, false))
	w.exchange("x", "direct", amqp.Table{})
	w.bind("x", "b", "q", nil)
	w.awaitTapBinding("b", true)
	w.publish(text("x", "b", "by the restored binding"))
	w.assertMirrored(bridge)
}

func TestTheFirstBindingOfAVhostStartsItsBridge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bridge := w.cli("run", "--apply")
	bridge.awaitLog("nothing to bridge", 1)
	w.bind("amq.direct", "k", "q", nil)
	bridge.awaitLog("msg=bridging", 1)
	w.publish(text("amq.direct", "k", "first"))
	w.assertMirrored(bridge)
}
