//go:build e2e

package e2e

import (
	"testing"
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

func TestUntapIsRefusedWhileAQueueIsMoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	w.bridge().stop()
	w.cutover(`queue "q" { mode = "moved" }`).expect(0)
	w.publish(text("amq.direct", "k", "before"))
	w.cli("untap").expect(1, `"q"`, "--ready off")
	w.publish(text("amq.direct", "k", "after"))
	w.bridge()
	w.assertTwinHolds("q", "before", "after")
}
