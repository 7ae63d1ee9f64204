//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// problems runs status, and returns the codes of its problems, each with its queue if it has one.
func (w *world) problems() (codes []string) {
	w.t.Helper()
	p := w.cli("status", "--format", "json")
	exit := p.exitCode()
	if exit == 1 {
		w.t.Fatal("status failed")
	}
	for _, problem := range decode[struct{ Vhosts []vhostStatus }](w.t, []byte(p.stdout.String())).Vhosts[0].Problems {
		codes = append(codes, strings.TrimSpace(problem.Code+" "+problem.Queue))
	}
	if (exit == 2) != (len(codes) > 0) {
		w.t.Errorf("status exits %d with the problems %q", exit, codes)
	}
	return codes
}

func (w *world) assertProblems(want ...string) {
	w.t.Helper()
	if got := w.problems(); !slices.Equal(got, want) {
		w.t.Errorf("status has the problems %q, want %q", got, want)
	}
}

// awaitTable waits for status to print a line that matches each pattern, with any spacing.
func (w *world) awaitTable(exit int, rows ...string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("the rows %q", rows), func() bool {
		output := w.cli("status").expect(exit).output()
		return !slices.ContainsFunc(rows, func(row string) bool {
			return !regexp.MustCompile(`(?m)^ +` + strings.ReplaceAll(row, " ", " +") + `$`).MatchString(output)
		})
	})
}

// hold consumes from a RabbitMQ queue, and returns once it has a message, which it never acknowledges.
func (w *world) hold(queue string) {
	w.t.Helper()
	channel, err := w.conn.Channel()
	check(w.t, err)
	check(w.t, channel.Qos(1, 0, false))
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	check(w.t, err)
	<-deliveries
}

func TestStatusListsEachQueueOnBothBrokers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, queue := range []string{"mirrored", "gone", "left\x1b[2J"} {
		w.bind("amq.direct", "k", queue, nil)
	}
	w.bind("amq.direct", "k", "moving", nil)
	w.rules = inMode("left*", "skip") + `exchange "amq.fanout" { return = true }`
	get := w.listen()
	bridge := w.bridge()
	w.move("moving", "moved")
	w.deleteQueue("moving")
	w.publish(numbered("amq.direct", "k", 0, 3)...)
	w.hold("mirrored")
	_, session := w.nativeSession()
	for range 2 {
		_, err := session.NewReceiver(t.Context(), "queue://moving", &goamqp.ReceiverOptions{Credit: -1})
		check(t, err)
	}
	w.awaitMetric(get, `queue_copies_total\{queue="gone",.*way="subscription"\} 3`)
	w.awaitMetric(get, `queue_stage\{queue="moving",stage="moved",.*\} 1`)
	w.deleteQueue("gone")

	w.awaitOrphans(orphanStatus{Queue: "gone", Twin: "gone", Messages: 3})
	eventually(t, "the orphan's series to go", func() bool {
		_, served := get("/metrics")
		return strings.Contains(served, `queue="mirrored"`) && !strings.Contains(served, `queue="gone"`)
	})
	w.awaitMetric(get, `copies_total\{.*way="subscription"\} 9`)
	w.cli("apply", "--yes", "--prune").expect(0)
	w.awaitTable(0,
		"mirrored mirror mirrored 3 1 3 0",
		"moving moved moved - - 3 2",
		`left\\x1b\[2J skip skipped 3 0 - -`,
		"queues 1 mirrored, 1 moved, 1 skipped",
		"return topicbridge.return: 0 messages, 1 consumer",
		"- gone: 3 messages, 0 consumers")

	bridge.stop()
	w.assertProblems("no-bridge", "return-unread")
	w.cli("status").expect(2, "not flowing as planned", "no bridge consumes from the tap", "no bridge reads the return queue")
}

func TestStatusShowsWhatItCannotSeeAsUnseen(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	w.cli("apply", "--yes").expect(0)
	w.assertProblems("no-tap")

	w.managementURL = ""
	w.target = regexp.MustCompile(`semp \{.*\}`).ReplaceAllString(w.target, "")
	w.cli("run").awaitLog("msg=bridging", 1)
	w.publishNumbers(0, 2)
	w.hold("q")
	w.awaitTable(0, "q mirror mirrored unseen 1 unseen unseen")
	w.cli("status").expect(0, "No problem in what could be seen", "no management URL", "no SEMP")
	if q := w.vhostStatus().Queues[0]; q.RabbitMQ.Messages != nil || q.Twin.Messages != nil || q.Twin.Consumers != nil || q.Twin.Exists != nil {
		t.Errorf("the JSON has counts that nobody saw: %+v, %+v", q.RabbitMQ, *q.Twin)
	}
}

func TestStatusTellsOfTwinsThatStopMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, queue := range []string{"fine", "full", "mute", "shut"} {
		w.bind("amq.direct", queue, queue, nil)
	}
	w.pollInterval = "1h" // so that the bridge repairs nothing
	w.bridge()
	w.assertProblems()
	w.fillTwin("full")
	w.patchTwin("mute", `{"egressEnabled":false}`)
	w.patchTwin("shut", `{"ingressEnabled":false}`)
	w.assertProblems("target-differs", "full full", "egress-off mute", "ingress-off shut")

	w.target = strings.ReplaceAll(w.target, w.sandbox.SEMPAddr(), closedPort(t))
	w.assertProblems("unreachable")
	w.awaitTable(2, `fine mirror mirrored 0 \w+ unseen unseen`)
}

func TestStatusTellsOfABindingThatTheTapLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge().stop()
	w.unbind("amq.direct", "k", tapQueue)
	w.assertProblems("no-bridge", "tap-unbound")
	w.cli("status").expect(2, `the tap lacks the binding "k" from exchange "amq.direct"`)
}

func TestStatusTellsOfABridgeThatAloneCannotReachTheTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	operator := w.with("")
	link := newProxy(t, w.sandbox.AMQPAddr())
	w.target = w.sandboxTarget(link.address, "")
	bridge := w.bridge()

	link.set(down)
	w.publishNumbers(0, 1)
	eventually(t, "the bridge's notice", func() bool {
		return strings.Contains(string(w.api(http.MethodGet, "queues", "?columns=name", "")), "topicbridge.holding.")
	})
	operator.cli("status").expect(2, "the bridge is held up (tap: ", link.address)

	link.set(fair)
	w.awaitTwin("q", 1)
	eventually(t, "status to be content", func() bool { return len(operator.problems()) == 0 })
	w.assertMirrored(bridge)
}

func TestStatusTellsOfAQueueThatIsNotDrained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge().stop()
	w.move("q", "drain")
	w.publishNumbers(0, 2)
	w.assertProblems("no-bridge", "undrained q")

	w.bridge()
	w.awaitTwin("q", 2)
	_, err := w.channel.Consume("q", "", true, false, false, false, nil)
	check(t, err)
	eventually(t, "status to tell of the other consumer", func() bool {
		p := w.cli("status")
		return p.exitCode() == 2 && strings.Contains(p.output(), "queue q: the legacy queue has other consumers")
	})
}

func TestStatusRaisesNoAlarmForABusyBridge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("drained", amqp.Table{"x-queue-type": "quorum"})
	for _, queue := range []string{"mirrored", "drained", "moved"} {
		w.bind("amq.direct", "k", queue, nil)
	}
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge()
	w.move("drained", "drain")
	w.move("moved", "moved")
	traffic := w.produce("amq.direct", "k", time.Millisecond)
	for range 8 {
		w.publishNumbers(0, 100)
		w.assertProblems()
	}
	traffic.end()
}

func TestStatusOfManyQueuesTakesFewRequests(t *testing.T) {
	t.Parallel()
	w := largeWorld(t)
	semp, management := w.meterSEMP(), meterRequests(t, &w.managementURL)
	output := w.cli("status", "--quick").expect(2, "--quick leaves them out").output()
	if rows := strings.Count(output, " mirror  mirrored "); rows != *manyQueues {
		t.Errorf("the table has %d of %d queues", rows, *manyQueues)
	}
	toSEMP, toRabbitMQ := len(semp.all()), len(management.all())
	t.Logf("%d queues took %d SEMP requests, and %d to RabbitMQ", *manyQueues, toSEMP, toRabbitMQ)
	if pages := *manyQueues/100 + 1; toSEMP > 8+3*pages || toRabbitMQ > 35+2*pages {
		t.Error("that is too many")
	}
}
