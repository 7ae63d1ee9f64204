//go:build e2e

package e2e

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// faultPrefetch bounds the duplicates of one fault in these tests.
const faultPrefetch = 100

// stream is numbered traffic to two queues: "q" by its topic and "direct" by name.
type stream struct {
	*world
	sent int
}

func newStream(w *world) *stream {
	w.source += "\nprefetch = " + strconv.Itoa(faultPrefetch)
	w.bind("amq.topic", "#", "q", nil)
	w.bind("amq.topic", "#", "direct", nil)
	w.rules += "\nqueue \"direct\" { max_subscriptions = 1 }"
	return &stream{world: w}
}

func (s *stream) send(count int) {
	s.t.Helper()
	s.publish(numbered("amq.topic", "k", s.sent, count)...)
	s.sent += count
}

// during keeps messages coming while the fault happens.
func (s *stream) during(fault func()) {
	var over atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for pace := time.Tick(40 * time.Millisecond); !over.Load(); <-pace {
			s.send(20)
		}
	}()
	defer func() {
		over.Store(true)
		<-done
	}()
	fault()
}

// awaitProgress waits until the twin has grown.
func (s *stream) awaitProgress() { s.awaitTwin("q", s.twinDepth("q")+1) }

// settle sends a last message, waits for all to arrive, and stops the bridge. It
// checks that none is missing or repeated beyond the bound, and that none is
// overtaken by more than slack others.
func (s *stream) settle(bridge *process, faults, slack int) {
	s.t.Helper()
	s.send(1)
	for _, queue := range []string{"q", "direct"} {
		arrivals := s.collect(queue, s.sent)
		assertBounds(s.t, queue, arrivals, len(arrivals)-s.sent, faults, slack)
	}
	bridge.stop()
	s.assertNothingParked()
}

func assertBounds(t testing.TB, queue string, arrivals []int, duplicates, faults, slack int) {
	t.Helper()
	t.Logf("%s: %d arrivals, %d of them duplicates", queue, len(arrivals), duplicates)
	if duplicates > faults*faultPrefetch {
		t.Errorf("%s: %d duplicates after %d faults", queue, duplicates, faults)
	}
	seen, highest := map[int]bool{}, 0
	for _, n := range arrivals {
		if !seen[n] && n < highest-slack {
			t.Fatalf("%s: message %d first arrived after message %d", queue, n, highest)
		}
		seen[n], highest = true, max(highest, n)
	}
}

// collect empties a twin until it has given count different numbers, and returns
// them all as they arrived.
func (w *world) collect(queue string, count int) (arrivals []int) {
	w.t.Helper()
	seen := map[int]bool{}
	eventually(w.t, "every message in "+queue, func() bool {
		for _, body := range twinBodies(w.takeTwin(queue)) {
			n, err := strconv.Atoi(body)
			check(w.t, err)
			arrivals, seen[n] = append(arrivals, n), true
		}
		return len(seen) == count
	})
	return arrivals
}
