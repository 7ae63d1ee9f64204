//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	catchAll        = "topicbridge.dead"
	expiredCatchAll = "topicbridge.expired"
)

// rejectFrom has a consumer reject the next message at an address of the target.
func (w *world) rejectFrom(address string, options *goamqp.ReceiverOptions) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	conn, session := w.nativeSession()
	defer conn.Close()
	receiver, err := session.NewReceiver(ctx, address, options)
	check(w.t, err)
	m, err := receiver.Receive(ctx, nil)
	check(w.t, err)
	check(w.t, receiver.RejectMessage(ctx, m, nil))
	check(w.t, session.Close(ctx))
}

// openCatchAll does what an operator does to read one.
func (w *world) openCatchAll(queue string) {
	w.t.Helper()
	w.assertAttribute(twinPath(queue), "permission", "no-access")
	w.patchTwin(queue, `{"permission":"consume"}`)
}

func deadLettersTo(queue string) amqp.Table {
	return amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
}

func TestNoTwinWithOriginalsDeletesWhatItsConsumerRejects(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	wait := deadLettersTo("retried")
	wait["x-message-ttl"] = 600_000
	w.queue("wait", wait)
	w.bind("amq.fanout", "", "one", nil)
	w.bind("amq.fanout", "", "two", nil)
	w.queue("dead", nil)
	w.queue("skipped", nil)
	twins := []struct {
		queue     string
		arguments amqp.Table
		keptIn    string
	}{
		{"plain", nil, catchAll},
		{"retried", deadLettersTo("wait"), catchAll},
		{"to-several", amqp.Table{"x-dead-letter-exchange": "amq.fanout"}, catchAll},
		{"to-nothing", deadLettersTo("no-such-queue"), catchAll},
		{"to-skipped", deadLettersTo("skipped"), catchAll},
		{"to-one", deadLettersTo("dead"), "dead"},
		{"short-lived", amqp.Table{"x-message-ttl": 600_000}, expiredCatchAll},
	}
	for _, twin := range twins {
		w.queue(twin.queue, twin.arguments)
		w.bind("amq.direct", twin.queue, twin.queue, nil)
	}
	w.rules = inMode("skipped", "skip")
	w.cli("apply", "--yes").expect(0)
	w.cli("run").awaitLog("msg=bridging", 1) // so the cutover alone provisions
	if w.twinExists(catchAll) || w.twinExists(expiredCatchAll) {
		t.Error("mirrors take endpoints for dead messages")
	}
	w.move("*", "drain")
	w.openCatchAll(catchAll)
	w.openCatchAll(expiredCatchAll)
	for _, twin := range twins {
		w.publish(text("amq.direct", twin.queue, twin.queue))
		w.rejectFrom("queue://"+twin.queue, nil)
		w.assertTwinHolds(twin.keptIn, twin.queue)
	}
	w.assertAttribute(twinPath("retried"), "redeliveryDelayEnabled", "false")
	w.assertAttribute(twinPath("dead"), "deadMsgQueue", catchAll)
	w.cli("apply", "--yes").expect(0, "No changes")
}

// withMirroredDeadLetters has a draining queue "q" that dead-letters to a mirrored one, "dead".
func withMirroredDeadLetters(t *testing.T) *world {
	w := newWorld(t)
	w.queue("q", deadLettersTo("dead"))
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "dead", "dead", nil)
	w.rules = inMode("q", "drain")
	return w
}

func TestRejectedMessagesStayOutOfAMirrorThatWillBeEmptied(t *testing.T) {
	t.Parallel()
	w := withMirroredDeadLetters(t)
	w.cli("apply", "--yes").expect(0)
	w.cli("run").awaitLog("msg=bridging", 1)
	w.publish(text("amq.direct", "k", "early"))
	w.rejectFrom("queue://q", nil)
	w.move("dead", "drain")
	w.publish(text("amq.direct", "k", "late"))
	w.rejectFrom("queue://q", nil)
	w.openCatchAll(catchAll)
	w.assertTwinHolds(catchAll, "early")
	w.assertTwinHolds("dead", "late")
}

func TestAKilledCutoverDoesNotDiscardWhatWasRejectedMeanwhile(t *testing.T) {
	t.Parallel()
	w := withMirroredDeadLetters(t)
	w.cli("apply", "--yes").expect(0)
	w.cli("run").awaitLog("msg=bridging", 1)
	var redirected atomic.Bool
	doomed := w.with(w.rules)
	doomed.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
		sandbox.ServeHTTP(rw, r)
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, twinPath("q")) {
			redirected.Store(true)
			<-r.Context().Done()
		}
	})
	cutover := doomed.startMove("dead", "drain")
	eventually(t, "the twin to get its dead message queue", redirected.Load)
	cutover.kill()

	w.publish(text("amq.direct", "k", "rejected"))
	w.rejectFrom("queue://q", nil)
	w.move("dead", "drain")
	if got := twinBodies(w.takeTwin("dead")); !slices.Equal(got, []string{"rejected"}) {
		t.Errorf("the dead message queue has %q", got)
	}
}

func TestAMirrorThatGetsRejectedMessagesIsNotDiscarded(t *testing.T) {
	t.Parallel()
	w := withMirroredDeadLetters(t)
	w.released().bridge().stop()
	w.cli("run").awaitLog("msg=bridging", 1)
	w.publish(text("amq.direct", "k", "rejected"))
	w.rejectFrom("queue://q", nil)

	w.startMove("dead", "drain").expect(1, `dead message queue of "q"`, "topicbridge apply")
	w.cli("apply", "--yes").expect(0)
	w.assertTwinHolds("dead", "rejected")
	w.move("dead", "drain")
}

func TestWhatExpiresDuringARollbackGoesBackToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("q", deadLettersTo("dead"))
	w.queue("dead", nil)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge()
	w.startMove("*", "drain").expect(0)
	var expired atomic.Int64
	w.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/monitor"+twinPath("q")) { // just before it is found empty
			m := native("expired", nil)
			m.Header = &goamqp.MessageHeader{Durable: true, TTL: time.Millisecond}
			w.sendNatively("queue://q", m)
			eventually(t, "it to expire", func() bool { return w.twinDepth("q") == 0 })
			expired.Add(1)
		}
		sandbox.ServeHTTP(rw, r)
	})
	w.startMove("*", "mirror").expect(0)
	if stranded := w.twinDepth("dead"); stranded > 0 || expired.Load() == 0 {
		t.Errorf("%d of %d dead messages are left in a mirror", stranded, expired.Load())
	}
}

func TestAnOrphanStaysWhileItIsADeadMessageQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("q", deadLettersTo("dead"))
	w.queue("dead", nil)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.startMove("*", "drain").expect(0)
	w.publish(text("amq.direct", "k", "rejected"))
	w.awaitTwin("q", 1)
	w.startMove("*", "skip", "--prune").expect(0)
	w.rules = inMode("*", "skip")
	removeOrphans := func() string { return w.cli("apply", "--yes", "--remove-orphans").expect(0).output() }
	eventually(t, "the orphans to be judged", func() bool { return !strings.Contains(removeOrphans(), "flushed") })
	bridge.stop() // its config would mirror them again

	w.rejectFrom("queue://q", nil)
	w.assertTwinHolds("dead", "rejected")
	removeOrphans()
	removeOrphans()
	w.assertQueuesOnTarget(catchAll)
}

func TestATopicEndpointKeepsWhatIsRejected(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.match", "", "q", amqp.Table{"format": "pdf"})
	w.useExport()
	w.rules = "queue \"q\" {\nmode = \"moved\"\nselector_by = \"endpoint\"\n}"
	w.bridge()
	w.publish(message{"amq.match", "", amqp.Publishing{Headers: amqp.Table{"format": "pdf"}, Body: []byte("unreadable")}})
	type endpoint struct {
		Data struct{ DestinationTopic, Selector string }
	}
	filter := decode[endpoint](t, w.semp(http.MethodGet, "/monitor/msgVpns/default/topicEndpoints/q", "")).Data
	w.rejectFrom("topic://"+filter.DestinationTopic, &goamqp.ReceiverOptions{
		Name: "q", SourceDurability: goamqp.DurabilityUnsettledState, SourceExpiryPolicy: goamqp.ExpiryPolicyNever,
		Filters: []goamqp.LinkFilter{goamqp.NewSelectorFilter(filter.Selector)},
	})
	w.openCatchAll(catchAll)
	w.assertTwinHolds(catchAll, "unreadable")
}

func TestAMirrorsExpiredCopiesPileUpNowhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.semp(http.MethodPost, "/config/msgVpns/default/queues", `{"queueName":"#DEAD_MSG_QUEUE","ingressEnabled":true}`)
	w.bind("amq.direct", "k", "mirrored", nil)
	w.bind("amq.direct", "k", "drained", nil)
	w.rules = inMode("drained", "drain") + `queue "*" { mirror_ttl = "1s" }`
	w.bridge()
	w.publish(text("amq.direct", "k", "copy"))
	type twin struct{ Data struct{ SpooledMsgCount int } }
	eventually(t, "the copy to come and expire", func() bool {
		came := decode[twin](t, w.semp(http.MethodGet, "/monitor"+twinPath("mirrored"), "")).Data.SpooledMsgCount == 1
		return came && w.twinDepth("mirrored") == 0
	})
	if theirs, ours := w.twinDepth("#DEAD_MSG_QUEUE"), w.twinDepth(catchAll); theirs+ours > 0 {
		t.Errorf("the default dead message queue has %d messages, and the catch-all %d", theirs, ours)
	}
}

func TestTheLastReleasesTwinsStartAndGetADeadMessageQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = inMode("q", "drain")
	w.released().bridge().stop()
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxEndpointCount":1}`)
	for _, args := range [][]string{{"run"}, {"run", "--apply"}} { // the second finds no room
		bridge := w.cli(args...)
		bridge.awaitLog("may delete what their consumers reject", 1)
		w.publish(text("amq.direct", "k", "flows"))
		w.assertTwinHolds("q", "flows")
		bridge.stop()
	}

	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxEndpointCount":2}`)
	w.bridge()
	w.publish(text("amq.direct", "k", "rejected"))
	w.rejectFrom("queue://q", nil)
	w.openCatchAll(catchAll)
	w.assertTwinHolds(catchAll, "rejected")

	w.semp(http.MethodDelete, "/config"+twinPath(catchAll), "")
	eventually(t, "the catch-all to be put back", func() bool { return slices.Contains(w.listed("queues", "queueName"), catchAll) })
}
