//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

// released returns the world as it is now, with commands run by the last release.
func (w *world) released() *world {
	w.t.Helper()
	old := w.with(w.rules)
	old.program = need.Release(w.t)
	return old
}

// releasedPlans counts the stored plans that have the last release's format.
func (w *world) releasedPlans() (count int) {
	w.t.Helper()
	for _, arguments := range w.exchangesNamed("topicbridge.plan.") {
		if fmt.Sprint(arguments["format_version"]) == "1" {
			count++
		}
	}
	return count
}

func (w *world) awaitReleasedPlans(want int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint(want, " plans in the released format"), func() bool { return w.releasedPlans() == want })
}

func TestAnUpgradedBacklogKeepsTheRoutingItHad(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	link := newProxy(t, w.sandbox.AMQPAddr())
	w.target = w.sandboxTarget(link.address, "")
	w.source = "prefetch = 50"
	w.bind("amq.topic", "a.*", "stays", nil)
	w.bind("amq.topic", "a.#", "leaves", nil)
	w.bind("amq.topic", "old", "leaves", nil)
	traffic := func(first int) {
		for _, key := range []string{"a.b", "old", "new"} {
			w.publish(numbered("amq.topic", key, first, 100)...)
		}
	}
	old := w.released().bridge()
	link.set(down)
	traffic(0)

	w.unbind("amq.topic", "a.#", "leaves")
	w.unbind("amq.topic", "old", "leaves")
	w.bind("amq.topic", "a.b", "joins", nil)
	w.bind("amq.topic", "new", "joins", nil)
	w.awaitReading("stays", 0)
	w.awaitReading("stays", 1) // the reading that saw the first may have begun too early
	traffic(1000)
	old.kill()
	if plans := w.releasedPlans(); plans < 2 {
		t.Fatalf("the release stored %d plans, so no marker is pending", plans)
	}

	link.set(fair)
	bridge := w.bridge()
	traffic(2000)
	w.awaitReleasedPlans(0)
	if total := w.assertMirrored(bridge); total != 900 {
		t.Errorf("RabbitMQ routed %d copies, and the test expects 900", total)
	}
	w.assertNothingParked()
}

// midMigration has a queue in each mode, all bound with the key "k", as the last
// release leaves them. The world's config has those modes.
func midMigration(t *testing.T) (w *world, old *process) {
	w = newWorld(t)
	for _, queue := range []string{"mirrored", "draining", "moved"} {
		w.bind("amq.direct", "k", queue, nil)
	}
	w.useExport()
	old = w.released().bridge()
	w.rules = inMode("draining", "drain") + inMode("moved", "moved")
	w.released().cli("cutover", "--yes", "--quiet", "50ms").expect(0)
	return w, old
}

var midMigrationStages = map[string]string{"mirrored": "mirrored", "draining": "draining", "moved": "moved"}

func TestUpgradedQueuesKeepTheirStages(t *testing.T) {
	t.Parallel()
	w, old := midMigration(t)
	w.publishNumbers(0, 20)
	for _, queue := range w.queues {
		w.awaitTwin(queue, 20)
	}
	old.stop()
	w.publishNumbers(20, 20)

	// Only what the release stored now knows the stages and the moved queue's binding.
	w.rules = ""
	w.source = ""
	w.assertStages(midMigrationStages)
	w.bridge()
	w.publishNumbers(40, 20)
	for _, queue := range w.queues {
		w.awaitTwin(queue, 60)
	}
	w.awaitReleasedPlans(0)
	w.assertStages(midMigrationStages)

	w.move("*", "mirror")
	w.publishNumbers(60, 1)
	for _, queue := range w.queues {
		w.assertSameBodies("queue "+queue, bodies(w.take(queue)), numbers(0, 61))
	}
	w.assertNothingParked()
}

func TestACutoverThatTheReleaseLeftHalfDoneIsFinished(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ from, to, killedAt string }{
		{"mirror", "moved", "discard the twin's copies"},
		{"mirror", "moved", "feed the twin from the tap"},
		{"mirror", "moved", "unbind the legacy queue"},
		{"moved", "mirror", "put what the twin holds back"},
	} {
		t.Run(c.killedAt, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.useExport()
			old := w.released()
			old.bridge().stop()
			old.move("q", c.from)
			w.publishNumbers(0, 50)
			if !old.startMove("q", c.to).killAt("step: q: "+c.killedAt, 1) {
				t.Fatal("the release took no such step")
			}
			w.publishNumbers(50, 50)

			w.bridge()
			w.move("q", c.to)
			w.publishNumbers(100, 50)
			consumer := roamingConsumer{w: w, queue: "q", had: map[string]bool{}}
			consumer.awaitAll(c.to, numbers(0, 150))
			w.cli("status").expect(0)
			w.assertNothingParked()
		})
	}
}

func TestAPairIsUpgradedUnderTraffic(t *testing.T) {
	t.Parallel()
	w, oldActive := midMigration(t)
	oldStandby := w.released().bridge()
	traffic := w.produce("amq.direct", "k", 5*time.Millisecond)
	traffic.awaitMore()

	oldStandby.stop()
	first := w.bridge()
	first.awaitLog("role=standby", 1)
	w.startMove("mirrored", "drain").expect(1)
	if journal := w.exchangesNamed("topicbridge.journal."); len(journal) > 0 {
		t.Fatal("the journal was begun while the release was active")
	}
	traffic.awaitMore()

	oldActive.stop()
	first.awaitLog("role=active", 1)
	second := w.bridge()
	second.awaitLog("role=standby", 1)
	traffic.awaitMore()
	sent := traffic.end()
	for _, queue := range w.queues {
		w.awaitTwin(queue, len(sent))
	}
	w.awaitReleasedPlans(0)
	second.stop()
	first.stop()
	for _, queue := range w.queues {
		w.assertSameBodies("the twin of "+queue, twinBodies(w.takeTwin(queue)), sent)
	}
	w.assertNothingParked()
	w.assertStages(midMigrationStages)
	if intervals := w.vhostStatus().BlindIntervals; len(intervals) > 0 {
		t.Errorf("the upgrade left blind intervals: %v", intervals)
	}
}

func TestTheReleaseRefusesAnUpgradedVhost(t *testing.T) {
	t.Parallel()
	w, old := midMigration(t)
	old.stop()
	bridge := w.bridge()
	w.awaitReleasedPlans(0)
	bridge.stop()

	sent := w.publishNumbers(0, 20)
	stale := w.with("").released()
	stale.cli("run", "--apply").expect(1, "format")
	stale.startMove("mirrored", "drain").expect(1, "format")

	bridge = w.bridge()
	for _, queue := range w.queues {
		w.assertOnce(queue, sent)
	}
	w.assertStages(midMigrationStages)
	bridge.stop()
}

func TestABackupOfTheReleasesPlanIsIgnoredAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.released().bridge().stop()
	backup := w.export()
	bridge := w.bridge()
	w.bind("amq.direct", "k", "new", nil)
	w.awaitPlanned("new")
	w.startMove("q", "drain").expect(0)
	w.awaitReleasedPlans(0)
	bridge.stop()

	w.api(http.MethodPost, "definitions", "", backup)
	if w.releasedPlans() == 0 {
		t.Fatal("the backup has no plan of the release")
	}
	sent := w.publishNumbers(0, 100)
	w.released().cli("run", "--apply").expect(1, "format")
	bridge = w.bridge()
	w.assertOnce("new", sent)
	w.assertFedOnce(bridge, "q", sent)
	w.assertStages(map[string]string{"q": "draining", "new": "mirrored"})
	w.assertNothingParked()
}
