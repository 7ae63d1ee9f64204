//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestABridgeThatSkipsAMovedQueueTakesNothingFromIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "orders", nil)
	w.bind("amq.direct", "other", "other", nil)
	w.useExport()
	active := w.bridge()
	w.move("orders", "moved")
	skipping := w.with(inMode("orders", "skip"))

	standby := skipping.bridge()
	standby.stop()
	w.assertOnce("orders", w.publishNumbers(0, 100))
	standby.expect(0, "role=standby")
	w.cli("status").expect(0)

	successor := skipping.bridge()
	active.stop()
	successor.awaitLog("role=active", 1)
	successor.awaitLog("topicbridge cutover", 1)
	skipping.reload(successor)
	w.assertOnce("orders", w.publishNumbers(100, 100), successor)
	w.assertStages(map[string]string{"orders": "moved", "other": "mirrored"})
}

func TestAStandbyThatMissedACutoverDoesNotUndoIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.queue("other", nil)
	active := w.bridge()
	remote := w.with("")
	management := proxyURL(t, &remote.managementURL)
	standby := remote.bridge()

	management.set(stalled)
	w.bind("amq.direct", "changed", "other", nil) // so that the standby will have a plan to store
	w.move("q", "drain")
	active.stop()
	sent := w.publishNumbers(0, 50)
	management.set(fair)
	w.awaitReading("other", 0)

	w.assertFedOnce(standby, "q", slices.Concat(sent, w.publishNumbers(50, 50)))
	w.assertStages(map[string]string{"q": "draining", "other": "mirrored"})
}

// elsewhere returns the same vhost with another target.
func (w *world) elsewhere() *world {
	other := w.with(w.rules)
	other.startSandbox()
	return other
}

func TestABridgeWithAnotherTargetIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	other := w.elsewhere()
	first := w.bridge()
	other.cli("run", "--apply").expect(1, "retarget")

	first.stop()
	w.publishNumbers(0, 50)
	other.cli("run", "--apply").expect(1, "retarget")
	other.startMove("q", "drain").expect(1, "retarget")
	if other.twinExists("q") {
		t.Error("the other target was provisioned")
	}
	w.assertMirrored(w.bridge())
}

func TestRetargetHandsAVhostToAnotherTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	other := w.elsewhere()
	bridge := w.bridge()
	other.cli("retarget", "--yes").expect(1, "bridge")
	bridge.stop()

	w.publishNumbers(0, 20)
	other.cli("retarget", "--yes").expect(0)
	w.cli("run", "--apply").expect(1, "retarget")
	bridge = other.bridge()
	w.publishNumbers(20, 20)
	other.assertMirrored(bridge)
	if stray := w.twinDepth("q"); stray != 0 {
		t.Errorf("the former target got %d messages", stray)
	}
}

func TestRetargetNeedsForceWhileATwinHoldsOriginals(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge().stop()
	w.move("q", "moved")
	other := w.elsewhere()
	other.cli("retarget", "--yes").expect(1, `"q"`, "--force")
	other.cli("run", "--apply").expect(1, "retarget")

	other.cli("retarget", "--yes", "--force").expect(0)
	sent := w.publishNumbers(0, 20)
	other.assertOnce("q", sent, other.bridge())
	other.assertStages(map[string]string{"q": "moved"})
}

func TestABridgeWithoutManagementWorksUntilACutover(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	plain := w.with("")
	plain.managementURL = ""
	bridge := plain.bridge()
	w.publishNumbers(0, 20)
	w.awaitTwin("q", 20)
	bridge.stop()
	w.publishNumbers(20, 20)
	w.assertMirrored(plain.bridge())
	plain.startMove("q", "drain").expect(1, "management")

	w.move("q", "drain")
	sent := w.publishNumbers(40, 20)
	refused := plain.cli("run", "--apply").expect(1, "management")
	if strings.Contains(refused.output(), "msg=bridging") || len(w.boundKeys(tapQueue)) > 0 || len(w.twinSubscriptions("q")) > 0 {
		t.Error("the refused bridge began to mirror the draining queue")
	}
	w.assertFedOnce(w.bridge(), "q", sent)
}
