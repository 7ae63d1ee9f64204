//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// blindInterval is a time in which a twin may have missed messages. An open one has no To.
type blindInterval struct {
	Queue    string
	From, To time.Time
}

// timedMessage was routed at some moment between sent and confirmed.
type timedMessage struct {
	body            string
	sent, confirmed time.Time
}

func (w *world) publishTimed(exchange, key, body string) timedMessage {
	w.t.Helper()
	sent := time.Now()
	w.publish(text(exchange, key, body))
	return timedMessage{body, sent, time.Now()}
}

func covers(intervals []blindInterval, queue string, m timedMessage) bool {
	return slices.ContainsFunc(intervals, func(i blindInterval) bool {
		return i.Queue == queue && !i.From.After(m.confirmed) && !i.To.Before(m.sent)
	})
}

var closedIntervalLine = regexp.MustCompile(`level=WARN msg="blind interval".* queue=(\S+) from=(\S+) to=(\S+)`)

// loggedIntervals returns those that have ended.
func loggedIntervals(bridge *process) (intervals []blindInterval) {
	bridge.t.Helper()
	for _, match := range closedIntervalLine.FindAllStringSubmatch(bridge.stderr.String(), -1) {
		from, err := time.Parse(time.RFC3339Nano, match[2])
		check(bridge.t, err)
		to, err := time.Parse(time.RFC3339Nano, match[3])
		check(bridge.t, err)
		intervals = append(intervals, blindInterval{match[1], from, to})
	}
	return intervals
}

func awaitBlindInterval(bridge *process, queue string, missed timedMessage) {
	bridge.t.Helper()
	what := fmt.Sprintf("a blind interval of %s around %s", queue, missed.sent.Format(time.RFC3339Nano))
	eventually(bridge.t, what, func() bool { return covers(loggedIntervals(bridge), queue, missed) })
}

// missedUntilFed publishes to a key that a queue has just been bound with, until
// its twin is fed too. It returns the messages that the twin did not get.
func (w *world) missedUntilFed(queue, key string) []timedMessage {
	w.t.Helper()
	var sent []timedMessage
	eventually(w.t, "the twin of "+queue+" to be fed", func() bool {
		sent = append(sent, w.publishTimed("amq.direct", key, key+strconv.Itoa(len(sent))))
		return w.twinExists(queue) && w.twinDepth(queue) > 0
	})
	w.publish(text("amq.direct", key, "last"))
	var got []string
	eventually(w.t, "the last message in the twin of "+queue, func() bool {
		got = append(got, twinBodies(w.takeTwin(queue))...)
		return slices.Contains(got, "last")
	})
	return slices.DeleteFunc(sent, func(m timedMessage) bool { return slices.Contains(got, m.body) })
}

const followingEvents = `msg="following RabbitMQ's events"`

// bridgeOnEventsAlone starts a bridge that would not poll before the test is over.
func (w *world) bridgeOnEventsAlone() *process {
	w.t.Helper()
	w.pollInterval = "10m"
	bridge := w.bridge()
	bridge.awaitLog(followingEvents, 1)
	return bridge
}

// bridgeWithoutEvents starts a bridge whose user has no rights on the event exchange's vhost.
func (w *world) bridgeWithoutEvents() *process {
	w.t.Helper()
	w.pollInterval = "500ms"
	w.actWith(".*", ".*", ".*")
	return w.bridge()
}

func TestEveryCopyMissedForANewBindingIsInABlindInterval(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start  func(*world) *process
		events bool
	}{
		"by polling": {(*world).bridgeWithoutEvents, false},
		"by events":  {(*world).bridgeOnEventsAlone, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "tapped", "steady", nil)
			w.queue("known", nil)
			get := w.listen()
			bridge := c.start(w)

			missed := map[string][]timedMessage{}
			for _, b := range []struct{ queue, key string }{
				{"known", "untapped"}, {"known", "tapped"}, {"new", "fresh"}, {"newer", "tapped"},
			} {
				w.bind("amq.direct", b.key, b.queue, nil)
				missed[b.queue] = append(missed[b.queue], w.missedUntilFed(b.queue, b.key)...)
				w.takeTwin("known") // it shares a key with a later queue
			}
			for queue, messages := range missed {
				for _, m := range messages {
					awaitBlindInterval(bridge, queue, m)
				}
				w.awaitMetric(get, fmt.Sprintf(`blind_intervals_total\{queue=%q,vhost=%q\} [1-9]\d*`, queue, w.vhost))
			}
			eventually(t, "status to list the intervals", func() bool { return coversAll(w.vhostStatus().BlindIntervals, missed) })
			if slices.ContainsFunc(loggedIntervals(bridge), func(i blindInterval) bool { return i.Queue == "steady" }) {
				t.Error("a queue that missed nothing has a blind interval")
			}
			if following := strings.Contains(bridge.output(), followingEvents); following != c.events {
				t.Errorf("following events is %v", following)
			}

			w.unbind("amq.direct", "untapped", "known")
			eventually(t, "the stale subscription to go", func() bool {
				return slices.Equal(w.twinSubscriptions("known"), []string{"amq.direct/tapped"})
			})
			w.assertNothingParked()
		})
	}
}

func coversAll(intervals []blindInterval, missed map[string][]timedMessage) bool {
	for queue, messages := range missed {
		for _, m := range messages {
			if !covers(intervals, queue, m) {
				return false
			}
		}
	}
	return true
}

func TestEventsTellOfABindingThatNoReadingSaw(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	management := proxyURL(t, &w.managementURL)
	bridge := w.bridgeOnEventsAlone()

	management.set(stalled)
	w.bind("amq.direct", "brief", "q", nil)
	missed := w.publishTimed("amq.direct", "brief", "missed")
	w.unbind("amq.direct", "brief", "q")
	management.set(fair)
	awaitBlindInterval(bridge, "q", missed)
}

func TestDriftIsABlindIntervalUntilTheDefinitionsCatchUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	file := w.useExport()
	bridge := w.bridge()
	w.bind("amq.direct", "unplanned", "q", nil)
	first := w.publishTimed("amq.direct", "unplanned", "first")
	bridge.awaitLog(`msg="blind interval"`, 1)
	eventually(t, "status to list an open interval", func() bool {
		intervals := w.vhostStatus().BlindIntervals
		return len(intervals) == 1 && intervals[0].To.IsZero()
	})

	last := w.publishTimed("amq.direct", "unplanned", "last")
	w.exportTo(file)
	w.reload(bridge)
	awaitBlindInterval(bridge, "q", first)
	awaitBlindInterval(bridge, "q", last)
	w.publish(text("amq.direct", "unplanned", "planned"))
	w.assertTwinHolds("q", "planned")
}
