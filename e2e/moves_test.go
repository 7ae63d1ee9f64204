//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAQueueMovesAndComesBackWithNoDefinitions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.topic", "a.#", "q", nil)
	bridge := w.bridge()
	w.publish(text("amq.direct", "k", "backlog"))
	w.move("q", "moved")
	if keys := w.boundKeys("q"); len(keys) > 0 {
		t.Errorf("the legacy queue is still bound with %q", keys)
	}
	w.deleteQueue("q")
	bridge.stop()

	w.publish(text("amq.topic", "a.b", "while no bridge ran"))
	w.bridge()
	w.publish(text("amq.direct", "k", "moved"))
	w.awaitTwin("q", 3)
	w.cli("status").expect(0)

	w.move("q", "mirror")
	w.publish(text("amq.topic", "a.b", "mirrored"))
	w.assertTwinHolds("q", "mirrored")
	w.assertSameBodies("the legacy queue", bodies(w.take("q")), []string{"backlog", "while no bridge ran", "moved", "mirrored"})
	if keys := slices.Sorted(slices.Values(w.boundKeys("q"))); !slices.Equal(keys, []string{"a.#", "k"}) {
		t.Errorf("the legacy queue is bound with %q", keys)
	}
}

func TestSkippingAMovedQueueTakesPrune(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "other", "other", nil)
	w.bridge()
	w.move("q", "moved")
	w.startMove("q", "skip").expect(1, `"q"`, "--prune")
	w.publish(text("amq.direct", "k", "still fed"))
	w.awaitTwin("q", 1)

	w.startMove("q", "skip", "--prune").expect(0)
	w.awaitTapBinding("k", false)
	w.publish(text("amq.direct", "k", "given up"), text("amq.direct", "other", "last"))
	w.assertTwinHolds("other", "last")
	w.assertTwinHolds("q", "still fed")
	w.assertNothingParked()
}

func TestACutoverThatGivesUpSaysWhatItWaitedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "orders", nil)
	w.source = "prefetch = 5"
	bridge := w.bridge()
	w.move("orders", "drain")
	w.fillTwin("orders")
	sent := w.publishNumbers(0, 20)

	// On a busy machine the time can run out at an earlier step, so each attempt gets more.
	timeout := time.Second
	eventually(t, "a cutover to name the queue that it waited for", func() bool {
		timeout *= 2
		impatient := w.startMove("orders", "moved", "--timeout", timeout.String()).expect(1, "gave up")
		_, reason, _ := strings.Cut(impatient.stderr.String(), "gave up")
		return strings.Contains(reason, "orders")
	})
	w.enlargeTwin("orders")
	w.move("orders", "moved")
	w.assertFedOnce(bridge, "orders", sent)
}

// roamingConsumer remembers which messages of a queue it has had, on either side.
type roamingConsumer struct {
	w     *world
	queue string
	had   map[string]bool
}

// awaitAll consumes on the side that the mode calls for, until it has had every body.
func (c *roamingConsumer) awaitAll(mode string, want []string) {
	c.w.t.Helper()
	eventually(c.w.t, "every message to reach the consumer in mode "+mode, func() bool {
		for _, body := range c.take(mode) {
			c.had[body] = true
		}
		return !slices.ContainsFunc(want, func(body string) bool { return !c.had[body] })
	})
}

func (c *roamingConsumer) take(mode string) []string {
	if mode == "mirror" {
		return bodies(c.w.take(c.queue))
	}
	return twinBodies(c.w.takeTwin(c.queue))
}

func TestACutoverKilledAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	// Each attempt starts where the last one ended, and a round ends in mirror mode.
	// The first has the most steps, so it tells when all have been tried.
	round := []struct{ killed, then string }{
		{"moved", "mirror"},
		{"moved", "moved"},
		{"mirror", "moved"},
		{"mirror", "mirror"},
	}
	for name, firstStep := range map[string]int{"odd steps": 1, "even steps": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.bridge()
			traffic := w.produce("amq.direct", "k", 20*time.Millisecond)
			consumer := roamingConsumer{w: w, queue: "q", had: map[string]bool{}}

			// attempt reports false if the cutover has fewer steps.
			attempt := func(step int, killed, then string) bool {
				t.Logf("to %s, killed at step %d, then to %s", killed, step, then)
				traffic.awaitMore()
				doomed := w.startMove("q", killed)
				reached := doomed.killAt("step:", step)
				if !reached {
					doomed.expect(0)
				}
				traffic.awaitMore()
				w.move("q", then)
				consumer.awaitAll(then, numbers(0, traffic.count()))
				return reached
			}
			step := firstStep
			for ; attempt(step, round[0].killed, round[0].then); step += 2 {
				for _, next := range round[1:] {
					attempt(step, next.killed, next.then)
				}
			}
			if step == firstStep {
				t.Fatal("no cutover was killed")
			}
			consumer.awaitAll("mirror", traffic.end())
			w.assertNothingParked()
		})
	}
}
