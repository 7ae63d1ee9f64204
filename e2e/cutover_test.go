//go:build e2e

package e2e

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

func (w *world) cutover(rules string) *process {
	w.rules += "\n" + rules
	return w.cli("cutover", "--yes", "--quiet", "1s")
}

func TestTheMovedConsumerGetsExactlyWhatWasNotAcknowledged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("wait", amqp.Table{"x-message-ttl": 600_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "q"})
	w.queue("q", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "wait"})
	w.exchange("hash", "x-consistent-hash", nil)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("hash", "1", "q", nil)
	bridge := w.bridge()
	w.publish(text("amq.direct", "k", "done"), text("amq.direct", "k", "retried"), text("amq.direct", "k", "unacknowledged"))
	w.awaitTwin("q", 3)

	old, err := w.conn.Channel()
	check(t, err)
	deliveries, err := old.Consume("q", "", false, false, false, false, nil)
	check(t, err)
	check(t, (<-deliveries).Ack(false))
	check(t, (<-deliveries).Reject(false))
	w.cutover(`queue "q" { mode = "drain" }`).expect(1, "still has consumers on RabbitMQ")
	check(t, old.Close())

	bridge.stop()
	bridge = w.bridge() // with the new config, it still waits for the cutover
	bridge.awaitLog("topicbridge cutover", 1)
	w.cli("cutover").expect(1, "discard the twin's copies", "--yes")
	w.cutover("").expect(0)
	w.cutover("").expect(0, "Nothing to do")
	hidden := text("amq.direct", "unbound", "by BCC")
	hidden.Headers = amqp.Table{"BCC": []any{"k"}}
	w.publish(text("", "q", "by name"), hidden, text("hash", "x", "by plugin"))
	w.awaitTwin("q", 4)
	retry, _, err := w.channel.Get("wait", false)
	check(t, err)
	check(t, retry.Reject(false)) // as if its time were up
	w.assertTwinHolds("q", "unacknowledged", "by name", "by BCC", "by plugin", "retried")
	type twin struct {
		Data struct{ DeadMsgQueue string }
	}
	if decode[twin](t, w.semp(http.MethodGet, "/config"+twinPath("q"), "")).Data.DeadMsgQueue != "topicbridge.dead" {
		t.Error("the twin lacks its real settings")
	}
	w.useExport()
	w.cutover(`queue "q" { mode = "moved" }`).expect(1, "must stay in drain mode")
}

func TestMovingWaitsForDefaultExchangeTrafficAndCanGoBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "cc", "other", nil)
	w.useExport()
	w.bridge().stop() // cutover bridges by itself if it must
	w.cutover(`queue "q" { mode = "drain" }`).expect(0)
	moving := w.cutover(`queue "q" { mode = "moved" }`)
	eventually(t, "the refusal", func() bool {
		w.publish(text("", "q", "by name"))
		return moving.hasExited()
	})
	moving.expect(1, "still gets messages by the default exchange")
	w.cutover("").expect(0)
	w.takeTwin("q")

	bridge := w.bridge()
	w.api(http.MethodDelete, "queues", "/q", "")
	m := w.richMessage()
	m.exchange, m.key, m.Headers["CC"] = "amq.direct", "k", []any{"other"}
	w.publish(m, text("amq.direct", "k", "second"))
	w.awaitTwin("q", 2)
	w.cutover(`queue "q" { mode = "mirror" }`).expect(0)
	w.publish(text("amq.direct", "k", "mirrored"))
	w.assertTwinHolds("q", "mirrored")
	if got := bodies(w.take("q")); !slices.Equal(got, []string{`{"n":1}`, "second", "mirrored"}) || w.depth("other") != 0 {
		t.Errorf("the legacy queue has %q, and its CC queue %d", got, w.depth("other"))
	}
	bridge.stop()
}

func TestACutoverIntoTheSandboxSaysSo(t *testing.T) {
	t.Parallel()
	const warning = "The target is the sandbox"
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge()
	w.startMove("q", "drain").expect(0, warning)
	w.startMove("q", "mirror").expect(0).assertSilentOn(warning)
}

func TestAnExclusiveQueueIsRefusedByName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, err := w.channel.QueueDeclare("mine", false, false, true, false, nil)
	check(t, err)
	check(t, w.channel.QueueBind("mine", "#", "amq.topic", false, nil))
	w.rules = `queue "*" { mode = "mirror" }`
	w.bridge()
	w.rules = `queue "*" { mode = "moved" }`
	w.cli("cutover", "--yes").expect(1, `queue "mine" is exclusive to another connection`, `mode = "skip"`)
}

func TestDrainingUnderFaults(t *testing.T) {
	t.Parallel()
	const count, kills = 4000, 3
	w := newWorld(t)
	w.queue("q", nil)
	link := newProxy(t, w.sandbox.AMQPAddr())
	w.source, w.target, w.rules = "prefetch = "+strconv.Itoa(faultPrefetch), w.sandboxTarget(link.address, ""), `queue "q" { mode = "drain" }`
	rival, err := w.conn.Channel()
	check(t, err)
	_, err = rival.Consume("q", "", false, false, false, false, nil)
	check(t, err)
	w.cli("run", "--apply").expect(1, "other consumers")
	check(t, rival.Close())

	w.publish(numbered("", "q", 0, count)...)
	link.set(slow)
	active := w.bridge()
	for range kills {
		active.awaitLog("msg=draining", 1)
		standby := w.bridge()
		w.awaitTwin("q", min(w.twinDepth("q")+1, count))
		link.set(down)
		link.set(slow)
		if log := standby.output(); strings.Contains(log, "msg=draining") {
			t.Fatalf("the standby drains:\n%s", log)
		}
		active.kill()
		active = standby
		if w.depth("q") == 0 {
			break
		}
	}
	link.set(fair)
	arrivals := w.collect("q", count)
	assertBounds(t, "q", arrivals, len(arrivals)-count, 2*kills, 0)
}

func TestReturnTopsUpAndNeverLoops(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("x", "topic", nil)
	w.bind("x", "#", "all", nil)
	w.bind("x", "#.end", "deep", nil)
	w.rules = `exchange "x" { return = true }`
	bridge := w.bridge()
	w.publish(text("x", "a", "from RabbitMQ"))
	w.awaitTwin("all", 1)
	bridged := w.takeTwin("all")[0]

	w.sendNatively("topic://x/a", native("copies the bridge's properties", bridged.ApplicationProperties))
	w.sendNatively("topic://x/a%2Fb/%/3/4/5/6/7/8/end", native("deep", map[string]any{"n": uint64(7)}))
	w.sendNatively("topic://x/a", native("refused", map[string]any{"CC": "no array"}))
	eventually(t, "the returned messages", func() bool { return w.depth("all") == 3 && w.depth(parkedQueue) == 1 })
	legacy := w.take("all")
	if last := legacy[2]; last.RoutingKey != "a/b..3.4.5.6.7.8.end" || last.Headers["n"] != int64(7) {
		t.Errorf("it came back with key %q and headers %v", last.RoutingKey, last.Headers)
	}
	echo := text("x", "a", "copies the returned headers")
	echo.Headers = legacy[1].Headers
	w.publish(echo)

	w.assertTwinHolds("deep", "deep")
	w.assertTwinHolds("all", "copies the bridge's properties", "deep", "refused", "copies the returned headers")
	eventually(t, "the return queue to empty", func() bool { return w.twinDepth("topicbridge.return") == 0 })
	if bridge.stop(); w.depth("all") != 1 || w.depth(tapQueue) != 0 || w.twinDepth("all") != 0 {
		t.Error("something went round again")
	}
}

func TestReturnUnderFaults(t *testing.T) {
	t.Parallel()
	const count = 600
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	w.source, w.rules = "prefetch = "+strconv.Itoa(faultPrefetch), `exchange "amq.topic" { return = true }`
	source := proxyURL(t, &w.sourceURL)
	w.bridge().stop()
	messages := make([]*goamqp.Message, count)
	for i := range messages {
		messages[i] = native(strconv.Itoa(i), nil)
	}
	w.sendNatively("topic://amq.topic/k", messages...)

	progress := func() {
		before := w.depth("q")
		eventually(t, "a returned message", func() bool { return w.depth("q") > min(before, count-1) })
	}
	bridge := w.bridge()
	progress()
	bridge.kill()
	bridge = w.bridge()
	progress()
	source.set(down)
	source.set(fair)
	eventually(t, "the return queue to empty", func() bool { return w.twinDepth("topicbridge.return") == 0 })
	bridge.stop()

	var arrivals []int
	for _, body := range bodies(w.take("q")) {
		n, err := strconv.Atoi(body)
		check(t, err)
		arrivals = append(arrivals, n)
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(arrivals)))); distinct != count || w.twinDepth("q") != count {
		t.Errorf("RabbitMQ has %d of the messages, and the twin %d copies", distinct, w.twinDepth("q"))
	}
	assertBounds(t, "q", arrivals, len(arrivals)-count, 2, 0)
}

func TestRequestAndReplyCrossBothWays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "old", "old-service", nil)
	w.bind("amq.direct", "new", "new-service", nil)
	w.queue("old-client?", nil)
	w.queue("new-client", nil)
	w.rules = "exchange \"amq.direct\" { return = true }\nqueue \"new-*\" { mode = \"drain\" }"
	w.bridge()

	request := text("amq.direct", "new", "question")
	request.ReplyTo, request.CorrelationId = "old-client?", "c-1"
	w.publish(request)
	w.awaitTwin("new-service", 1)
	asked := w.takeTwin("new-service")[0].Properties
	w.sendNatively(*asked.ReplyTo, &goamqp.Message{Value: "answer", Properties: &goamqp.MessageProperties{CorrelationID: asked.CorrelationID}})
	if reply := w.peek("old-client?", 1)[0]; string(reply.Body) != "answer" || reply.CorrelationID != "c-1" {
		t.Errorf("the old client got %+v", reply)
	}

	replyTo := "queue://new-client"
	w.sendNatively("topic://amq.direct/old", &goamqp.Message{Value: "question", Properties: &goamqp.MessageProperties{ReplyTo: &replyTo}})
	w.publish(text("", w.peek("old-service", 1)[0].ReplyTo, "answer"))
	w.assertTwinHolds("new-client", "answer")
}

func TestAMovedQueueKeepsItsBindingsWhateverIsReadLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	following := w.bridge()
	w.useExport()
	w.cutover(`queue "q" { mode = "moved" }`).expect(0)
	w.bind("amq.direct", "later", "other", nil)
	w.awaitTapBinding("later", true) // so it has read the topology without q's binding
	w.publish(text("amq.direct", "k", "followed"))
	w.assertTwinHolds("q", "followed")
	following.stop()

	w.api(http.MethodDelete, "queues", "/q", "")
	w.source = ""
	w.useExport()
	w.bridge()
	w.publish(text("amq.direct", "k", "exported again"))
	w.assertTwinHolds("q", "exported again")
}

func TestTurningReturnOnRepeatsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	unaware := w.bridge()
	w.rules = `exchange "amq.direct" { return = true }`
	w.cli("apply", "--yes").expect(0)
	w.publish(numbered("amq.direct", "k", 0, 5)...)
	w.awaitTwin("topicbridge.return", 5)
	unaware.stop()
	bridge := w.bridge()
	eventually(t, "the return queue to empty", func() bool { return w.twinDepth("topicbridge.return") == 0 })
	if w.assertMirrored(bridge) != 5 {
		t.Error("RabbitMQ got its own messages back")
	}
}

func TestWhatRabbitMQRejectsIsParkedAndReplayed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.policy("full", "^q$", 0, `{"max-length":1,"overflow":"reject-publish"}`)
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge()
	w.sendNatively("topic://amq.direct/k", native("fits", nil), native("does not", nil))
	eventually(t, "the parked message", func() bool { return w.depth(parkedQueue) == 1 })
	w.take("q")
	w.cli("parked", "replay").expect(0, "replayed 1 message")
	if got := bodies(w.take("q")); !slices.Equal(got, []string{"does not"}) {
		t.Errorf("the queue has %q", got)
	}
	w.assertTwinHolds("q", "fits", "does not")
}
