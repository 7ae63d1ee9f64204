//go:build e2e

package e2e

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/check/reconcile"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// These spend their time waiting for RabbitMQ's statistics, at their default pace, so they all wait together.
func TestReconcile(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"is exact in every stage":                   reconcileIsExactInEveryStage,
		"allows for flowing traffic":                reconcileAllowsForFlowingTraffic,
		"finds faults and their causes":             reconcileFindsFaults,
		"takes nothing that waits for arrived":      reconcileSeesBacklogs,
		"fails a bridge that holds its messages":    reconcileSeesAFrozenBridge,
		"allows for a moved queue bound again":      reconcileSeesAQueueBoundAgain,
		"says when it cannot tell":                  reconcileSaysWhenItCannotTell,
		"works without counters only by tracing":    reconcileWithoutCounters,
		"traces each stage, and names the faulty":   reconcileTraces,
		"reads a queue that only dead letters feed": reconcileBesideDeadLetters,
		"traces the twin, and not only its watcher": reconcileTracesDiscards,
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// reconcile returns once the window is open. It stays so until receipt closes it.
func (w *world) reconcile(args ...string) *process {
	w.t.Helper()
	p := w.cli(append([]string{"reconcile", "--for", "1h", "--format", "json"}, args...)...)
	p.awaitLog("the window is open", 1)
	return p
}

// assertReceipt closes the window. For each queue, want has how "verdict routed/taken" starts, and after "; " what a reason mentions.
func assertReceipt(p *process, want map[string]string) reconcile.Vhost {
	p.t.Helper()
	if !p.hasExited() {
		p.signal(os.Interrupt)
	}
	code := p.exitCode()
	receipt := decode[reconcile.Receipt](p.t, []byte(p.stdout.String()))
	if code == 2 == receipt.Passed || strings.Contains(p.output(), "-secret") {
		p.t.Errorf("exit code %d, passed %t, or a secret got out", code, receipt.Passed)
	}
	v := receipt.Vhosts[0]
	for _, q := range v.Queues {
		got := string(q.Verdict)
		if q.Routed != nil {
			got += fmt.Sprintf(" %d/%d", *q.Routed, *q.Taken)
		}
		start, mention, _ := strings.Cut(want[q.Name], "; ")
		if start == "" || !strings.HasPrefix(got, start) || !strings.Contains(strings.Join(q.Reasons, "\n"), mention) {
			p.t.Errorf("queue %s: %s, because %q; want %s", q.Name, got, q.Reasons, want[q.Name])
		}
	}
	if len(v.Queues) != len(want) {
		p.t.Errorf("the receipt has %d queues, want %d", len(v.Queues), len(want))
	}
	return v
}

// bindEach binds queues to amq.direct by their own names.
func (w *world) bindEach(queues ...string) {
	for _, queue := range queues {
		w.bind("amq.direct", queue, queue, nil)
	}
}

// feedEach returns once that many more messages have reached each twin.
func (w *world) feedEach(count int, queues ...string) {
	w.t.Helper()
	for _, queue := range queues {
		before := w.twinDepth(queue)
		w.publish(numbered("amq.direct", queue, before, count)...)
		w.awaitTwin(queue, before+count)
	}
}

func (w *world) awaitCounted(queue string, published int) {
	w.t.Helper()
	type answer struct {
		Stats struct{ Publish int } `json:"message_stats"`
	}
	eventually(w.t, "RabbitMQ to count", func() bool {
		time.Sleep(200 * time.Millisecond) // which spares the management API
		return decode[answer](w.t, w.api(http.MethodGet, "queues", "/"+queue, "")).Stats.Publish >= published
	})
}

func reconcileIsExactInEveryStage(t *testing.T) {
	w := newWorld(t)
	w.queue("quorum", amqp.Table{"x-queue-type": "quorum"})
	w.queue("rejecting", amqp.Table{"x-dead-letter-exchange": "amq.direct", "x-dead-letter-routing-key": "dead"})
	w.bindEach("mirrored", "quorum", "draining", "moved", "dead")
	w.bind("amq.topic", "#", "returned", nil)
	w.bind("amq.headers", "", "selected", amqp.Table{"a": "1"})
	w.rules = inMode("draining", "drain") + `exchange "amq.topic" { return = true }` + "\n" + `queue "selected" { selector_by = "endpoint" }` + "\n"
	w.bridge()
	w.move("moved", "drain")
	w.move("moved", "moved")
	w.actWith(mayConfigure, mayWrite, `^(topicbridge\..*|amq\.direct)$`)

	p := w.reconcile()
	selected := message{"amq.headers", "", amqp.Publishing{Headers: amqp.Table{"a": "1"}}}
	w.publish(selected, selected, text("amq.headers", "", "for nobody"))
	w.publish(text("", "draining", "by name"), text("", "moved", "by name"))
	w.sendNatively("topic://amq.topic/k", nativeNumbers(3)...)
	w.awaitTwin("draining", 1)
	w.awaitTwin("moved", 1)
	w.awaitDepth("returned", 3)
	w.feedEach(40, "mirrored", "quorum", "draining", "moved")
	assertReceipt(p, map[string]string{
		"mirrored": "exact 40/40", "quorum": "exact 40/40", "draining": "exact 41/41", "moved": "exact 41/41",
		"returned": "exact 3/3", "selected": "exact 2/2", "rejecting": "no-traffic 0/0", "dead": "no-traffic 0/0",
	})
	p.expect(1, "interrupted")
	if w.depth("mirrored") != 40 || w.twinDepth("mirrored") != 40 {
		t.Error("messages were taken")
	}
	eventually(t, "its queues and its exchange to go", func() bool {
		return !strings.Contains(string(w.api(http.MethodGet, "queues", "", ""))+string(w.api(http.MethodGet, "exchanges", "", "")), "topicbridge.reconcile")
	})
}

func reconcileAllowsForFlowingTraffic(t *testing.T) {
	w := newWorld(t)
	w.bindEach("mirrored", "idle\x1b")
	w.bind("amq.direct", "mirrored", "draining", nil)
	w.rules = inMode("draining", "drain")
	w.bridge()
	flow := w.produce("amq.direct", "mirrored", 20*time.Millisecond)
	defer flow.end()
	flow.awaitMore()
	asText := w.cli("reconcile", "--for", "10s")
	asJUnit := w.cli("reconcile", "--for", "1s", "--format", "junit", "--queue", "idle\x1b")
	w.cli("reconcile").expect(1, "--for 5m")
	w.cli("reconcile", "--for", "1s", "--queue", "nope").expect(1, `no twin for a queue "nope"`)

	asText.expect(0, "within tolerance of ±", `idle\x1b`, "PASS. Queues: 2 within tolerance, 1 no traffic.", "window ", "Message VPN default", "cancel out")
	var suites struct {
		Tests   int `xml:"tests,attr"`
		Skipped int `xml:"skipped,attr"`
	}
	check(t, xml.Unmarshal([]byte(asJUnit.expect(2, "Nothing was routed").stdout.String()), &suites))
	if suites.Tests != 2 || suites.Skipped != 1 {
		t.Errorf("JUnit has %+v", suites)
	}
}

func reconcileFindsFaults(t *testing.T) {
	w := newWorld(t)
	w.bindEach("celery", "unsubscribed", "doubled", "moved", "fine", "shovelled", "source", "federated")
	upstream := newWorld(t)
	upstream.queue("federated", nil)
	w.setParameter("federation-upstream", "up", fmt.Sprintf(`{"uri":%q}`, upstream.localURI()))
	w.policy("federate", "^federated$", 0, `{"federation-upstream":"up"}`)
	pulled, err := w.channel.Consume("federated", "", true, false, false, false, nil)
	check(t, err)
	w.pollInterval = "1h" // so that the bridge does not notice the subscriptions going
	w.rules = inMode("source", "skip") + inMode("moved", "moved")
	w.setParameter("shovel", "feeder", fmt.Sprintf(`{"src-uri":%[1]q,"src-queue":"source","dest-uri":%[1]q,"dest-queue":"shovelled"}`, w.localURI()))
	w.useExport()
	w.unbind("amq.direct", "moved", "moved")
	w.bindEach("late", "late-and-skipped")
	w.rules += inMode("*-skipped", "skip")
	w.bridge()

	p := w.reconcile()
	for _, queue := range []string{"unsubscribed", "moved"} {
		w.unsubscribeTwin(queue, "amq.direct/"+queue)
		w.publish(numbered("amq.direct", queue, 0, 7)...)
	}
	w.publish(numbered("", "celery", 0, 100)...)
	w.publish(numbered("amq.direct", "source", 0, 4)...)
	w.sendNatively("topic://amq.direct/doubled", nativeNumbers(20)...)
	w.feedEach(20, "doubled", "fine")
	w.awaitDepth("shovelled", 4)
	upstream.publish(text("", "federated", ""))
	select {
	case <-pulled:
	case <-time.After(patience):
		t.Fatal("federation brought nothing")
	}
	assertReceipt(p, map[string]string{
		"celery": "missing 100/0; default exchange", "shovelled": `missing 4/0; shovel "feeder"`, "doubled": "extra 20/40; publish on the target too",
		"unsubscribed": `missing 7/0; lacks subscription "amq.direct/unsubscribed"`, "moved": "missing 7/0; lacks subscription", "fine": "exact 20/20",
		"federated": "missing 1/0; is federated", "late": "cannot-tell; the definitions file lacks it",
	})
}

func reconcileSeesBacklogs(t *testing.T) {
	w := newWorld(t)
	w.bindEach("parked", "refusing", "stopped", "draining", "idle")
	w.rules = inMode("draining", "drain")
	bridge := w.bridge()
	p := w.reconcile()
	w.patchTwin("refusing", `{"ingressEnabled":false}`)
	w.publish(w.tooLargeFor("parked", "parked"))
	w.publish(numbered("amq.direct", "refusing", 0, 30)...)
	w.awaitDepth(parkedQueue, 1)
	w.feedEach(5, "stopped")
	bridge.stop()
	w.publish(slices.Concat(numbered("amq.direct", "stopped", 0, 9), numbered("", "draining", 0, 3))...)
	v := assertReceipt(p, map[string]string{
		"parked": "behind 1/0; parked held 1 more", "refusing": "behind 30/0; overflow.refusing held", "stopped": "behind 14/5; tap held",
		"draining": "behind 3/0; draining held 3", "idle": "no-traffic",
	})
	if v.Tap.AtEnd < 9 || v.Parked != (reconcile.Backlog{AtEnd: 1}) || len(v.Problems) != 2 {
		t.Errorf("tap %v, parked %v, problems %q", v.Tap, v.Parked, v.Problems)
	}
}

func reconcileSeesAFrozenBridge(t *testing.T) {
	w := newWorld(t)
	w.bindEach("q")
	bridge := w.bridge()
	w.feedEach(1, "q")
	w.awaitCounted("q", 1)
	p := w.reconcile()
	bridge.signal(syscall.SIGSTOP)
	w.publish(numbered("amq.direct", "q", 0, 5)...)
	assertReceipt(p, map[string]string{"q": "behind 5/0; tap held"})
}

func reconcileSeesAQueueBoundAgain(t *testing.T) {
	w := newWorld(t)
	w.bindEach("q")
	w.bridge()
	w.move("q", "moved")
	p := w.reconcile()
	w.bindEach("q")
	w.feedEach(5, "q")
	assertReceipt(p, map[string]string{"q": "cannot-tell; bound on RabbitMQ"})
}

func reconcileSaysWhenItCannotTell(t *testing.T) {
	w := newWorld(t)
	w.queue("expiring", amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "amq.direct", "x-dead-letter-routing-key": "dead"})
	w.bindEach("expiring", "dead", "redeclared", "cleared", "cut", "uncounted")
	w.bind("amq.headers", "", "selecting", amqp.Table{"a": "1"})
	w.rules = inMode("expiring", "skip") + `queue "selecting" { selector_by = "consumer" }` + "\n"
	w.bridge()
	w.feedEach(2, "redeclared", "cleared")
	p := w.reconcile()
	w.awaitCounted("redeclared", 2)

	w.deleteQueue("redeclared")
	_, err := w.channel.QueueDeclare("redeclared", true, false, false, false, nil)
	check(t, err)
	w.publish(numbered("", "redeclared", 0, 50)...)
	w.semp(http.MethodPut, "/action"+twinPath("cleared")+"/clearStats", "{}")
	w.feedEach(50, "cleared")
	w.publish(text("amq.direct", "expiring", ""), message{"amq.headers", "", amqp.Publishing{Headers: amqp.Table{"a": "1"}}})
	want := map[string]string{
		"dead": "cannot-tell 0/1; dead letters", "redeclared": "cannot-tell; RabbitMQ's counter was reset", "cleared": "cannot-tell; twin's counter was reset",
		"cut": "cannot-tell; stage changed to draining", "selecting": "cannot-tell 1/1; selector", "uncounted": "no-traffic",
	}
	if strings.HasPrefix(w.broker.Version, "4.") { // earlier ones pass AMQP 1.0 through a channel, which counts
		w.publishOverAMQP10("/exchanges/amq.direct/uncounted", native("over 1.0", nil))
		w.awaitTwin("uncounted", 1)
		want["uncounted"] = "cannot-tell 0/1; AMQP 1.0"
	}
	w.move("cut", "drain")
	assertReceipt(p, want)
}

func reconcileWithoutCounters(t *testing.T) {
	node := devbroker.StartFor(t, devbroker.Options{Config: "management.disable_stats = true"})
	w := newWorldOn(t, node)
	w.bindEach("q")
	w.bridge()
	w.cli("reconcile", "--for", "1s").expect(2, "CANNOT TELL", "counters are switched off")
	w.cli("reconcile", "--for", "1s", "--trace").expect(1, "rabbitmqctl trace_on")
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	p := w.reconcile("--trace")
	w.feedEach(3, "q")
	assertReceipt(p, map[string]string{"q": "exact 3/3"})

	p = w.reconcile("--trace")
	check(t, node.Kill())
	assertReceipt(p, map[string]string{"q": "cannot-tell; lost sight"})
	check(t, node.Restart(t.Context()))
}

func reconcileTraces(t *testing.T) {
	w := newWorld(t)
	w.bindEach("mirrored", "draining", "moved", "swapped", "flooded")
	w.bind("amq.headers", "", "selecting", amqp.Table{"a": "1"})
	w.bind("amq.headers", "", "beside", amqp.Table{"a": "2"})
	w.bind("amq.topic", "#", "returned", nil)
	w.rules = inMode("draining", "drain") + `exchange "amq.topic" { return = true }` + "\n" + `queue "selecting" { selector_by = "consumer" }` + "\n"
	w.bridge()
	w.move("moved", "drain")
	w.move("moved", "moved")
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	flow := w.produce("amq.direct", "mirrored", 20*time.Millisecond)
	defer flow.end()
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxMsgSpoolUsage":90}`) // so each watcher has room for 1 MB
	p := w.reconcile("--trace")

	// One is lost and one is doubled, which counters cannot show.
	lost, doubled := text("", "swapped", "body-secret"), text("amq.direct", "swapped", "body-secret")
	lost.MessageId, doubled.MessageId = "the-lost", "the-doubled"
	again := native("body-secret", nil)
	again.Properties = &goamqp.MessageProperties{MessageID: "the-doubled", To: new("topic://amq.direct/swapped")}
	w.publish(lost, doubled)
	w.sendNatively("topic://amq.direct/swapped", again)
	back := native("back", nil)
	back.Properties = &goamqp.MessageProperties{To: new("topic://amq.topic/k")}
	w.sendNatively("topic://amq.topic/k", back)
	w.sendNatively("topic://amq.direct/moved", native("from a moved producer", nil))
	for _, a := range []string{"1", "2"} {
		w.publish(message{"amq.headers", "", amqp.Publishing{Headers: amqp.Table{"a": a}, Body: []byte(a)}})
	}
	if strings.HasPrefix(w.broker.Version, "4.") { // the twin shows these in another encoding
		w.publishOverAMQP10("/exchanges/amq.direct/mirrored", amqp10Samples()...)
	}
	w.feedEach(10, "draining", "moved")
	flow.awaitMore()

	p.signal(syscall.SIGSTOP)
	w.publish(slices.Repeat([]message{text("amq.direct", "flooded", strings.Repeat("x", 300<<10))}, 6)...)
	w.awaitTwin("flooded", 6)
	p.signal(syscall.SIGCONT)

	v := assertReceipt(p, map[string]string{
		"mirrored": "exact", "draining": "exact 10/10", "moved": "exact 10/11; producers on the target", "selecting": "exact 1/1", "beside": "exact 1/1",
		"returned": "exact 1/1", "swapped": "missing 2/2; default exchange", "flooded": "cannot-tell; dropped",
	})
	var named []string
	for _, q := range v.Queues {
		for _, m := range q.Messages {
			named = append(named, fmt.Sprint(m.MessageID, " ", m.Routed, m.Taken))
		}
	}
	slices.Sort(named)
	assertSequence(t, "the receipt", named, []string{"the-doubled 1 2", "the-lost 1 0"})
	if left := w.scratchQueues(); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func reconcileTracesDiscards(t *testing.T) {
	w := newWorld(t)
	queues := []string{"fine", "full", "shut", "unsubscribed"}
	w.bindEach(queues...)
	w.pollInterval = "1h" // so that the bridge repairs nothing
	w.bridge()
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	w.fillTwin("full")
	w.patchTwin("full", `{"rejectMsgToSenderOnDiscardBehavior":"never"}`)
	w.patchTwin("shut", `{"rejectMsgToSenderOnDiscardBehavior":"when-queue-enabled","ingressEnabled":false}`)

	p := w.reconcile("--trace")
	w.unsubscribeTwin("unsubscribed", "amq.direct/unsubscribed")
	for _, queue := range queues {
		w.publish(text("amq.direct", queue, strings.Repeat("x", 500)))
	}
	assertReceipt(p, map[string]string{
		"fine": "exact 1/1", "full": "missing 1/0; discarded", "shut": "missing 1/0; discarded", "unsubscribed": "missing 1/0; lacks subscription",
	})
}

// Such a queue has statistics, but none of publishes.
func reconcileBesideDeadLetters(t *testing.T) {
	w := newWorld(t)
	w.queue("expiring", amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	w.queue("dead", nil)
	w.bindEach("q")
	w.rules = inMode("expiring", "skip") + inMode("dead", "skip")
	w.bridge()
	w.publish(text("", "expiring", ""))
	w.hold("dead")
	p := w.reconcile()
	w.feedEach(3, "q")
	assertReceipt(p, map[string]string{"q": "exact 3/3"})
}
