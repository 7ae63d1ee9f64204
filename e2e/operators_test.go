//go:build e2e

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTwoCutoversAtOnceKeepTheBacklog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge()
	w.publish(numbered("amq.direct", "k", 0, 200)...)
	w.awaitTwin("q", 200)
	first, second := w.cutover(`queue "q" { mode = "drain" }`), w.cutover("")
	eventually(t, "both cutovers to end", func() bool { return first.hasExited() && second.hasExited() })
	if !first.cmd.ProcessState.Success() && !second.cmd.ProcessState.Success() {
		t.Fatal("neither cutover succeeded")
	}
	if arrivals := w.collect("q", 200); len(arrivals) != 200 {
		t.Errorf("the twin had %d messages", len(arrivals))
	}
}

func TestACutoverThatWaitedAtItsPromptKeepsTheBacklog(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile, stage string
		code             int
	}{
		"nothing is left to do":    {"drain", "draining", 0},
		"other steps would be due": {"moved", "moved", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.useExport()
			bridge := w.bridge()
			sent := w.publishNumbers(0, 200)
			w.awaitTwin("q", 200)

			waiting, agree := w.with(inMode("q", "drain")).ask("cutover")
			w.move("q", c.meanwhile)
			w.awaitTwin("q", 200)
			agree()
			waiting.expect(c.code)
			w.assertOnce("q", sent, bridge)
			w.assertStages(map[string]string{"q": c.stage})
		})
	}
}

func TestApplyWithAnOlderConfigGoesByTheStage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	older := w.with(`queue "q" { mirror_ttl = "1s" }`)
	bridge := older.bridge()
	w.move("q", "drain")
	bridge.stop() // or it could mend what apply does

	older.cli("apply", "--yes", "--prune").expect(0)
	type twin struct{ Data struct{ MaxTTL int } }
	if ttl := decode[twin](t, w.semp(http.MethodGet, "/config"+twinPath("q"), "")).Data.MaxTTL; ttl != 0 {
		t.Errorf("the twin's originals expire after %d s", ttl)
	}
	if topics := w.twinSubscriptions("q"); len(topics) > 0 {
		t.Errorf("the draining twin subscribes to %q", topics)
	}
	sent := w.publishNumbers(0, 20)
	w.assertOnce("q", sent, older.bridge())
}

func TestARestoredBackupDoesNotBringItsPlanBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	backup := w.export()
	w.bind("amq.direct", "k", "new", nil)
	w.awaitPlanned("new")
	bridge.stop()

	w.api(http.MethodPost, "definitions", "", backup)
	sent := w.publishNumbers(0, 100)
	bridge = w.bridge()
	w.assertOnce("q", sent, bridge)
	w.assertSameBodies("the new queue's twin", twinBodies(w.takeTwin("new")), sent)
	w.assertNothingParked()
}

// awaitPlanned returns once a bridge that follows RabbitMQ routes by all the
// bindings that a mirrored queue has now. It leaves the queue and its twin empty.
func (w *world) awaitPlanned(queue string) {
	w.t.Helper()
	key := "probe-" + queue
	w.bind("amq.direct", key, queue, nil)
	eventually(w.t, "the twin of "+queue+" to be fed", func() bool {
		w.publish(text("amq.direct", key, "probe"))
		return w.twinExists(queue) && w.twinDepth(queue) > 0
	})
	w.publish(text("amq.direct", key, "last probe"))
	w.awaitEach(queue, []string{"last probe"})
	w.take(queue)
}

func TestARestoredBackupDoesNotBringItsStagesBack(t *testing.T) {
	t.Parallel()
	for mode, stage := range map[string]string{"drain": "draining", "moved": "moved"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			bridge := w.bridge()
			backup := w.export()
			w.startMove("q", mode).expect(0)
			bridge.stop()

			w.api(http.MethodPost, "definitions", "", backup)
			sent := w.publishNumbers(0, 100)
			bridge = w.bridge()
			w.assertFedOnce(bridge, "q", sent)
			w.assertNothingParked()
			w.assertStages(map[string]string{"q": stage})
		})
	}
}

func TestABackupRestoredOntoAnEmptyBrokerCostsATwinNoOriginals(t *testing.T) {
	t.Parallel()
	const refusal = `twin "q" counts as a mirror`
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = `queue "*" { mirror_ttl = "1s" }`
	bridge := w.bridge()
	backup := w.export()
	w.move("q", "moved")
	sent := w.publishNumbers(0, 10)
	w.awaitTwin("q", 10)
	bridge.stop()

	check(t, w.broker.DeleteVhost(t.Context(), w.vhost))
	check(t, w.broker.CreateVhost(t.Context(), w.vhost))
	w.api(http.MethodPost, "definitions", "", backup)
	w.connect()
	w.assertStages(map[string]string{"q": "mirrored"})

	w.cli("apply", "--yes").expect(1, refusal)
	w.bridge().awaitLog("a twin keeps its settings", 1)
	w.startMove("q", "moved").expect(1, refusal)
	if settings := string(w.semp(http.MethodGet, "/config"+twinPath("q"), "")); !strings.Contains(settings, `"maxTtl":0`) {
		t.Errorf("the originals would expire: %s", settings)
	}

	w.assertSameBodies("the twin", twinBodies(w.takeTwin("q")), sent)
	w.move("q", "moved")
}

func TestTheReturnPathStartsAtAReloadAfterACutover(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.fanout", "", "other", nil)
	bridge := w.bridge()
	w.rules = `exchange "amq.direct" { return = true }`
	w.cli("apply", "--yes").expect(0)
	w.move("other", "drain")
	w.reload(bridge)

	w.cli("status", "--ready", "amq.direct").expect(0, "Yes")
	w.sendNatively("topic://amq.direct/k", native("returned", nil))
	w.assertBothSidesHold(bridge, "returned")
}

func TestACutoverThatMayNotReadTheQueueChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.actWith(mayConfigure, mayWrite, mayRead)
	bridge := w.bridge()
	w.publishNumbers(0, 5)
	w.awaitTwin("q", 5)

	refused := w.startMove("q", "drain").expect(1, "access refused")
	if strings.Contains(refused.output(), "step:") {
		t.Error("the cutover took a step")
	}
	w.publishNumbers(5, 5)
	w.assertMirrored(bridge)
	w.assertStages(map[string]string{"q": "mirrored"})
}

func TestParkedCopiesAreNotReplayedToATwinThatMovedSince(t *testing.T) {
	t.Parallel()
	const count = 100
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "k", "stays", nil)
	w.useExport()
	bridge := w.bridge()
	// Messages expire only at the head of the tap, so no marker may be left there.
	w.publish(text("amq.direct", "k", "first"))
	w.assertMirrored(bridge)

	consumer, err := w.conn.Channel()
	check(t, err)
	deliveries, err := consumer.Consume("q", "", true, false, false, false, nil)
	check(t, err)
	messages := numbered("amq.direct", "k", 0, count)
	for i := range messages {
		messages[i].Expiration = "1000"
	}
	w.publish(messages...)
	w.awaitDepth(parkedQueue, count)
	<-deliveries
	check(t, consumer.Close())

	w.move("q", "moved")
	for _, queue := range w.queues { // or the twins would expire them before the test counts
		w.patchTwin(queue, `{"respectTtlEnabled":false}`)
	}
	w.cli("parked", "replay").expect(0)
	if again := w.twinDepth("q"); again != 0 {
		t.Errorf("%d messages would be processed twice", again)
	}
	w.assertSameBodies("the mirrored twin", twinBodies(w.takeTwin("stays")), numbers(0, count))
	w.assertNothingParked()
}

func TestACutoverThatLosesNothingRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "orders", nil)
	w.bind("amq.direct", "other", "bystander", nil)
	w.useExport()
	bridge := w.bridge()
	traffic := w.produce("amq.direct", "k", 10*time.Millisecond)
	var logs string
	for _, mode := range []string{"drain", "moved", "mirror", "moved"} {
		logs += w.startMove("orders", mode).expect(0).output()
	}
	w.awaitEach("orders", traffic.end())
	w.with(inMode("orders", "moved")).cli("status").expect(0)
	intervals := w.vhostStatus().BlindIntervals

	// Once it tells of real drift, the bridge has seen all that the cutovers did.
	w.bind("amq.direct", "unplanned", "bystander", nil)
	bridge.awaitLog("unplanned", 1)
	bridge.stop()
	for line := range strings.Lines(logs + bridge.output()) {
		if isAlarmAbout(line, "orders") {
			t.Errorf("a false alarm: %s", line)
		}
	}
	if len(intervals) > 0 {
		t.Errorf("status tells of blind intervals: %v", intervals)
	}
}

func isAlarmAbout(line, queue string) bool {
	mentions := func(text string) bool { return strings.Contains(line, text) }
	if slices.ContainsFunc([]string{"level=ERROR", "has not reached", "parked a message"}, mentions) {
		return true
	}
	return mentions(queue) && slices.ContainsFunc([]string{"drift", "blind interval", "bound again"}, mentions)
}
