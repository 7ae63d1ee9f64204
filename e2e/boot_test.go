//go:build e2e

package e2e

import "testing"

func TestASpoolThatIsStartingIsWaitedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	meter := w.meterSEMP()
	whileBooting := func(requests int, args ...string) *process {
		release := w.sandbox.HoldSpool()
		defer release()
		before := len(meter.all())
		p := w.cli(args...)
		eventually(t, "it to ask again", func() bool { return p.hasExited() || len(meter.all())-before >= requests })
		return p
	}
	const once, longerThanForABusyBroker = 2, 7
	whileBooting(once, "apply", "--yes").expect(0)
	bridge := whileBooting(longerThanForABusyBroker, "run")
	bridge.awaitLog("msg=bridging", 1)
	w.publishNumbers(0, 10)
	w.assertMirrored(bridge)
}
