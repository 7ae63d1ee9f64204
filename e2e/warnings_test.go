//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"
)

var warningLine = regexp.MustCompile(`level=(WARN|ERROR) .*`)

func (p *process) assertNoWarningTwice(t *testing.T) {
	t.Helper()
	seen := map[string]int{}
	for _, line := range warningLine.FindAllString(p.stderr.String(), -1) {
		seen[line]++
	}
	for line, times := range seen {
		if times > 1 {
			t.Errorf("logged %d times: %s", times, line)
		}
	}
}

func TestUnchangedWarningsAreNotRepeated(t *testing.T) {
	t.Parallel()
	const (
		wrong   = `queue "q" { subscriptions = ["x/a", "x/wrong"] }` + "\n"
		differs = "finding=differs"
		due     = "keep their present mode"
		drift   = "drift: RabbitMQ differs"
		surplus = "the target differs from the plan"
	)
	w := newWorld(t)
	w.exchange("x", "direct", nil)
	w.bind("x", "a", "q", nil)
	w.bind("x", "b", "other", nil)
	w.useExport()
	w.rules = wrong
	w.cli("apply", "--yes").expect(0)
	get := w.listen()
	link := proxyURL(t, &w.sourceURL)
	bridge := w.cli("run")
	bridge.awaitLog(differs, 1)

	w.rules = wrong + inMode("other", "drain")
	w.reload(bridge)
	w.bind("x", "unplanned", "q", nil)
	w.unsubscribeTwin("q", "x/a")
	for _, warning := range []string{due, drift, surplus} {
		bridge.awaitLog(warning, 1)
	}

	t.Log("reloads and a lost connection change nothing")
	w.reload(bridge)
	link.set(down)
	w.awaitMetric(get, `reconnects_total\{.*\} ([4-9]|\d\d+)`)
	link.set(fair)
	bridge.awaitLog("msg=bridging", 2)
	w.reload(bridge)
	w.patchTwin("other", `{"maxTtl":3600}`) // once the metric counts this, the target has been read again
	w.awaitMetric(get, `target_changes\{.*\} 2`)
	bridge.assertNoWarningTwice(t)

	t.Log("a warning that went away is logged when it comes back")
	w.rules = ""
	w.reload(bridge)
	w.rules = wrong + inMode("other", "drain")
	w.reload(bridge)
	bridge.awaitLog(differs, 2)
	bridge.awaitLog(due, 2)

	t.Log("and so is one whose facts have changed")
	before := strings.Count(bridge.stderr.String(), drift)
	w.bind("x", "unplanned too", "q", nil)
	bridge.awaitLog(drift, before+1)
}

func TestAnOutageOfTheTargetIsOneWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	link := newProxy(t, w.sandbox.AMQPAddr())
	w.target = w.sandboxTarget(link.address, "")
	get := w.listen()
	bridge := w.bridge()
	link.set(down)
	w.publish(text("amq.direct", "k", "held"))
	w.awaitMetric(get, `retries_total\{.*\} ([5-9]|\d\d+)`)
	link.set(fair)
	w.assertTwinHolds("q", "held")
	bridge.assertNoWarningTwice(t)
	bridge.awaitLog(`level=WARN msg="holding messages"`, 1)
}
