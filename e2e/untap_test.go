//go:build e2e

package e2e

import "testing"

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

// forciblyUntapped has a moved queue whose twin holds one message, and no tap.
func forciblyUntapped(t *testing.T) *world {
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.queue("mirrored", nil) // so RabbitMQ is still needed
	w.useExport()
	bridge := w.bridge()
	w.move("q", "moved")
	w.publish(text("amq.direct", "k", "before"))
	w.awaitTwin("q", 1)
	bridge.stop()
	w.cli("untap").expect(1, "--ready off", "--force")
	w.cli("untap", "--force").expect(0)
	if w.depth(tapQueue) != -1 {
		t.Fatal("the tap is still there")
	}
	return w
}

func TestAfterAForcedUntapABridgeFeedsTheMovedTwinAgain(t *testing.T) {
	t.Parallel()
	w := forciblyUntapped(t)
	missed := w.publishTimed("amq.direct", "k", "missed")
	bridge := w.with("").bridge()
	w.publish(text("amq.direct", "k", "after"))
	w.assertTwinHolds("q", "before", "after")
	awaitBlindInterval(bridge, "q", missed)
}

func TestAfterAForcedUntapACutoverGoesBackToMirror(t *testing.T) {
	t.Parallel()
	w := forciblyUntapped(t)
	w.move("q", "mirror")
	w.publish(text("amq.direct", "k", "after"))
	w.assertSameBodies("the legacy queue", bodies(w.take("q")), []string{"before", "after"})
	w.bridge()
	w.assertTwinHolds("q", "after")
}

func TestUntapNeedsNoForceOnceRabbitMQMayBeSwitchedOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.useExport()
	bridge := w.bridge()
	w.publish(text("amq.direct", "k", "kept"))
	w.move("q", "moved")
	w.awaitReadyOff()
	bridge.stop()
	w.cli("untap").expect(0)

	w.connect()
	if w.depth(tapQueue) != -1 {
		t.Error("the tap is still there")
	}
	w.assertTwinHolds("q", "kept")
}
