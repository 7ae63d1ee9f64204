//go:build e2e

package e2e

import (
	"slices"
	"testing"
)

func (w *world) awaitOrphans(want ...orphanStatus) {
	w.t.Helper()
	eventually(w.t, "status to list the orphans", func() bool { return slices.Equal(w.vhostStatus().Orphans, want) })
}

func TestADeletedQueuesTwinIsAnOrphanAcrossRestarts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ withFile, whileRunning bool }{
		"deleted under a bridge":      {false, true},
		"deleted while no bridge ran": {false, false},
		"still in the definitions":    {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.bind("amq.direct", "k", "gone", nil)
			w.bind("amq.direct", "its own", "gone", nil)
			if c.withFile {
				w.useExport()
			}
			bridge := w.bridge()
			w.publishNumbers(0, 3)
			w.awaitTwin("gone", 3)
			if c.whileRunning {
				w.deleteQueue("gone")
				w.awaitTapBinding("its own", false)
				bridge.stop()
			} else {
				bridge.stop()
				w.deleteQueue("gone")
			}

			for restart := range 2 {
				bridge = w.bridge()
				w.awaitTapBinding("its own", false)
				w.publishNumbers(100*(restart+1), 20)
				w.assertMirrored(bridge)
				if depth := w.twinDepth("gone"); depth != 3 {
					t.Fatalf("the orphan has grown from 3 messages to %d", depth)
				}
			}
			w.awaitOrphans(orphanStatus{Queue: "gone", Twin: "gone", Messages: 3})
			status := w.cli("status")
			status.expect(status.exitCode(), "orphan", "gone")

			w.cli("apply", "--yes", "--prune").expect(0)
			if !w.twinExists("gone") {
				t.Fatal("the orphan was removed unasked")
			}
			w.cli("apply", "--yes", "--remove-orphans").expect(0)
			if w.twinExists("gone") {
				t.Error("the orphan is still there")
			}
			w.awaitOrphans()
		})
	}
}

func TestAnOrphanWithAConsumerOrOriginalsIsNotRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "drained", nil)
	w.bind("amq.direct", "read", "read", nil)
	w.bind("amq.direct", "other", "other", nil)
	bridge := w.bridge()
	w.startMove("drained", "drain").expect(0)
	before := w.publishNumbers(0, 3)
	w.awaitTwin("drained", 3)
	_, session := w.nativeSession()
	_, err := session.NewReceiver(t.Context(), "queue://read", nil)
	check(t, err)
	w.deleteQueue("drained")
	w.deleteQueue("read")
	w.awaitTapBinding("read", false)
	w.awaitOrphans(
		orphanStatus{Queue: "drained", Twin: "drained", Messages: 3},
		orphanStatus{Queue: "read", Twin: "read", Consumers: 1},
	)

	w.cli("apply", "--yes", "--remove-orphans").exitCode()
	if !w.twinExists("drained") || !w.twinExists("read") {
		t.Fatal("an orphan that is in use was removed")
	}

	// The queue comes back with its old stage, though the config says mirror.
	w.bind("amq.direct", "k", "drained", nil)
	after := w.publishNumbers(3, 3)
	w.assertFedOnce(bridge, "drained", slices.Concat(before, after))
	w.assertStages(map[string]string{"drained": "draining", "other": "mirrored"})
}
