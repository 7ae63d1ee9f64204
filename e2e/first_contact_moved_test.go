//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// movedShop has a queue "billing" that only the journal has the bindings of. One of them needs the bridge.
func movedShop(t *testing.T) *world {
	w := shopWorld(t)
	w.bind("orders", "#.late", "billing", nil)
	w.bridge()
	w.move("billing", "moved")
	return w
}

func TestAMovedQueueIsPlannedWithTheBindingsItHad(t *testing.T) {
	t.Parallel()
	w := movedShop(t)
	checkAll := func() {
		w.cli("plan", "--format", "terraform").expect(0, `"billing"`, `subscription_topic = "orders/order/*"`)
		w.cli("route", "orders", "order.new").expect(0, "billing")
		w.cli("verify", "--require", "exact").expect(2, "billing: bridged")
		if plan := w.cli("plan").expect(0).output(); strings.Contains(plan, "default-exchange-only") {
			t.Errorf("the queue is taken for one without bindings:\n%s", plan)
		}
	}
	checkAll()
	w.deleteQueue("billing")
	checkAll()
}

func TestAURLAloneIsToldOfAMigrationUnderWay(t *testing.T) {
	t.Parallel()
	w := movedShop(t)
	byURL := func(args ...string) *process {
		return start(t, append(args, "--url", w.broker.ManagementURL, "--vhost", w.vhost)...)
	}
	const underWay = "queues are cut over already"
	byURL("status").expect(0, underWay, "-c FILE")
	byURL("route", "orders", "order.new").expect(0, underWay, "billing")
	byURL("init", "--output", "-").expect(1, underWay, "would take them back")

	w.move("billing", "mirror")
	byURL("init", "--output", "-").expect(0)
	if output := byURL("plan").expect(0).output(); strings.Contains(output, underWay) {
		t.Errorf("mirrors alone are warned of:\n%s", output)
	}
}
