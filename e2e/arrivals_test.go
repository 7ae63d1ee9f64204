//go:build e2e

package e2e

import (
	"slices"
	"testing"
)

// These check what has arrived, on either side.

// assertMirrored lets the bridge catch up and stops it. It then checks that each
// twin holds exactly what its queue holds, in order, and returns how many that was.
func (w *world) assertMirrored(bridge *process) (total int) {
	w.t.Helper()
	for _, queue := range w.queues {
		w.awaitTwin(queue, w.depth(queue))
	}
	bridge.stop()
	for _, left := range w.take(tapQueue) {
		if left.Type != "topicbridge.marker" {
			w.t.Fatalf("message %.20q is left in the tap", left.Body)
		}
	}
	for _, queue := range w.queues {
		want, got := bodies(w.take(queue)), twinBodies(w.takeTwin(queue))
		if !slices.Equal(got, want) {
			w.t.Errorf("queue %s has %d messages, its twin %d:\nRabbitMQ %.20q\ntwin     %.20q", queue, len(want), len(got), want[:min(20, len(want))], got[:min(20, len(got))])
		}
		total += len(want)
	}
	return total
}

func (w *world) assertTwinHolds(queue string, want ...string) {
	w.t.Helper()
	w.awaitTwin(queue, len(want))
	if got := twinBodies(w.takeTwin(queue)); !slices.Equal(got, want) {
		w.t.Errorf("the twin of %s has %q, want %q", queue, got, want)
	}
}

// awaitEach waits for each body to reach the twin, stops the bridges, and counts the repeats.
func (w *world) awaitEach(queue string, want []string, bridges ...*process) (duplicates int) {
	w.t.Helper()
	seen := map[string]bool{}
	collect := func() {
		for _, body := range twinBodies(w.takeTwin(queue)) {
			if seen[body] {
				duplicates++
			}
			seen[body] = true
		}
	}
	eventually(w.t, "every message in the twin of "+queue, func() bool {
		collect()
		return !slices.ContainsFunc(want, func(body string) bool { return !seen[body] })
	})
	for _, bridge := range bridges {
		bridge.stop()
	}
	collect()
	return duplicates
}

// assertOnce waits for each body to reach the twin, stops the bridges, and
// checks that none came twice.
func (w *world) assertOnce(queue string, want []string, bridges ...*process) {
	w.t.Helper()
	if duplicates := w.awaitEach(queue, want, bridges...); duplicates > 0 {
		w.t.Errorf("the twin of %s got %d duplicates of %d messages", queue, duplicates, len(want))
	}
}

func (w *world) assertSameBodies(where string, got, want []string) {
	w.t.Helper()
	got = slices.Sorted(slices.Values(got))
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		w.t.Errorf("%s has %d messages, want %d:\ngot  %.40q\nwant %.40q", where, len(got), len(want), got, want)
	}
}

func assertSequence(t testing.TB, where string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s has %.80q, of %d bytes, at %d, want %.80q", where, got[i], len(got[i]), i, want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s has %d messages, want %d", where, len(got), len(want))
	}
}

func (w *world) assertNothingParked() {
	w.t.Helper()
	if parked := w.depth(parkedQueue); parked != 0 {
		w.t.Errorf("%d messages are parked:\n%s", parked, tail(w.cli("parked", "list").expect(0).output()))
	}
}
