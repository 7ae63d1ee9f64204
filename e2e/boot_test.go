//go:build e2e

package e2e

import "testing"

func TestASpoolThatIsStartingIsWaitedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	meter := w.meterSEMP()
	// whileBooting lets a command be turned away more often than a busy broker may do that.
	whileBooting := func(args ...string) *process {
		const moreThanABusyBrokersTurns = 7
		defer w.sandbox.HoldSpool()()
		before := len(meter.all())
		p := w.cli(args...)
		eventually(t, "it to ask again", func() bool { return p.hasExited() || len(meter.all())-before >= moreThanABusyBrokersTurns })
		return p
	}
	whileBooting("apply", "--yes").expect(0)
	bridge := whileBooting("run")
	bridge.awaitLog("msg=bridging", 1)
	w.publishNumbers(0, 10)
	w.assertMirrored(bridge)
}
