//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	overflowOfQ = "topicbridge.overflow.q"
	isWaiting   = "the twin's copies wait on RabbitMQ"
	hasCaughtUp = "the twin has caught up"
)

// withNeighbours binds "q" and "beside" to one key, and "elsewhere" to another.
func withNeighbours(t *testing.T) *world {
	w := newWorld(t)
	w.source = fmt.Sprint("prefetch = ", faultPrefetch)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.direct", "k", "beside", nil)
	w.bind("amq.direct", "other", "elsewhere", nil)
	return w
}

// overflowQ fills the twin of "q", and returns once count copies have had to wait.
func (w *world) overflowQ(bridge *process, count int) (sent []string) {
	w.t.Helper()
	w.fillTwin("q")
	sent = w.publishNumbers(0, count)
	bridge.awaitLog(isWaiting, 1)
	w.awaitTwin("beside", count)
	return sent
}

// takeBehindFiller returns what the twin of "q" has got since fillTwin.
func (w *world) takeBehindFiller(count int) []string {
	w.t.Helper()
	w.awaitTwin("q", count+1)
	return twinBodies(w.takeTwin("q"))[1:]
}

func TestAFullTwinCatchesUpInOrderWhileTheOthersGoOn(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	w.bind("amq.topic", "k", "q", nil) // for the stream
	get := w.listen()
	bridge := w.bridge()
	const count = 5 * faultPrefetch
	sent := w.overflowQ(bridge, count)
	w.publish(text("amq.direct", "other", "on another topic"))
	w.assertTwinHolds("elsewhere", "on another topic")
	w.assertTwinHolds("beside", sent...)

	w.awaitMetric(get, fmt.Sprintf(`waiting_messages\{queue="q",.*\} %d`, count))
	w.cli("status").expect(2, "waiting", "- q: ")
	w.cli("status", "--ready", "off").expect(2, `the twin of queue "q" has not caught up`)
	eventually(t, "status to count them all", func() bool {
		return slices.Equal(w.vhostStatus().Waiting, []waitingStatus{{"q", count}})
	})

	// It must rejoin although messages keep coming.
	s := &stream{world: w, sent: count}
	s.during(func() {
		w.enlargeTwin("q")
		bridge.awaitLog(hasCaughtUp, 1)
	})
	if got := w.takeBehindFiller(s.sent); !slices.Equal(got, numbers(0, s.sent)) {
		t.Errorf("the twin has %d of %d messages, or has them out of order", len(got), s.sent)
	}

	w.publishNumbers(0, 1)
	w.awaitTwin("q", 1)
	if to := sentTo(w.takeTwin("q")[0]); to != "topic://amq.direct/k" {
		t.Errorf("after rejoining, a message was sent to %s", to)
	}
	if w.depth(overflowOfQ) != -1 || len(w.vhostStatus().Waiting) > 0 {
		t.Error("the overflow queue is still there")
	}
	w.assertNothingParked()
}

func TestATwinThatIsReadSlowlyIsOvertakenWithinTheBound(t *testing.T) {
	t.Parallel()
	const prefetch, count = 10, 300
	w := withNeighbours(t)
	w.source = fmt.Sprint("prefetch = ", prefetch)
	bridge := w.bridge()
	w.patchTwin("q", `{"maxMsgSpoolUsage":1}`)
	messages := numbered("amq.direct", "k", 0, count)
	for i := range messages { // a small one fits where a large one has not
		messages[i].Headers = amqp.Table{"padding": strings.Repeat("x", i%7*15_000)}
	}
	w.publish(messages...)
	beside := w.collect("beside", count)
	assertBounds(t, "beside", beside, len(beside)-count, 0, prefetch)
	arrivals := w.collect("q", count)
	assertBounds(t, "q", arrivals, len(arrivals)-count, 0, count)
	for place, n := range arrivals {
		later := slices.DeleteFunc(slices.Clone(arrivals[:place]), func(earlier int) bool { return earlier < n })
		if len(later) >= 2*prefetch {
			t.Fatalf("message %d was overtaken by %d others", n, len(later))
		}
	}
	bridge.awaitLog(hasCaughtUp, 1)
	w.assertNothingParked()
}

func TestWaitingCopiesSurviveAKillAndKeepTheirPlace(t *testing.T) {
	t.Parallel()
	for _, management := range []bool{true, false} {
		t.Run(fmt.Sprint("management ", management), func(t *testing.T) {
			t.Parallel()
			w := withNeighbours(t)
			if !management {
				w.useExport()
				w.managementURL = ""
			}
			bridge := w.bridge()
			const count = 3 * faultPrefetch
			w.overflowQ(bridge, count)
			bridge.kill()
			w.cli("status").expect(2, "waiting")
			w.publishNumbers(count, count)
			w.enlargeTwin("q")

			bridge = w.bridge()
			bridge.awaitLog(hasCaughtUp, 1)
			w.awaitTwin("q", 2*count+1)
			var arrivals []int
			eventually(t, "every message", func() bool {
				arrivals = append(arrivals, numbersAmong(twinBodies(w.takeTwin("q")))...)
				return slices.Contains(arrivals, 2*count-1)
			})
			assertBounds(t, "q", arrivals, len(arrivals)-2*count, 1, 0)
			if distinct := slices.Compact(slices.Sorted(slices.Values(arrivals))); len(distinct) != 2*count {
				t.Errorf("%d of %d messages arrived", len(distinct), 2*count)
			}
		})
	}
}

func numbersAmong(bodies []string) (found []int) {
	for _, body := range bodies {
		var n int
		if _, err := fmt.Sscan(body[:min(len(body), 10)], &n); err == nil {
			found = append(found, n)
		}
	}
	return found
}

func TestUntapKeepsWaitingCopiesUnlessForced(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.overflowQ(bridge, 20)
	bridge.stop()
	w.awaitDepth(overflowOfQ, 20)
	w.cli("untap").expect(1, overflowOfQ+" holds 20 undelivered messages")
	w.awaitDepth(overflowOfQ, 20)
	w.cli("untap", "--force").expect(0, overflowOfQ)
	if left := w.exchangesNamed("topicbridge."); w.depth(overflowOfQ) != -1 || len(left) > 0 {
		t.Errorf("the overflow queue is left, or the exchanges %v", left)
	}
}

func TestACutoverFromMirrorDiscardsTheWaitingCopiesToo(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	sent := w.overflowQ(bridge, 3*faultPrefetch)
	w.move("beside", "drain") // another queue's trouble does not keep this one back
	w.move("q", "drain")
	w.assertFedOnce(bridge, "q", sent)
	w.assertNothingParked()
}

func TestGoingBackToMirrorTakesTheWaitingMessagesAlong(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.move("q", "moved")
	sent := w.overflowQ(bridge, 3*faultPrefetch)
	w.startMove("q", "skip", "--prune").expect(1, "has messages waiting on RabbitMQ")
	w.move("q", "mirror")
	if got := bodies(w.take("q")); len(got) == 0 || !slices.Equal(got[1:], sent) {
		t.Errorf("the legacy queue has %d messages, want the filler and %d in order", len(got), len(sent))
	}
	if depth := w.twinDepth("q"); depth != 0 {
		t.Errorf("%d messages are left in the twin", depth)
	}
}

func TestATargetThatTakesNothingJustHolds(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.fillTwin("elsewhere")
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxMsgSpoolUsage":1}`)
	sent := w.publishNumbers(0, 50)
	bridge.awaitLog("the Message VPN is full", 3)
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxMsgSpoolUsage":100}`)
	w.assertTwinHolds("q", sent...)
	if strings.Contains(bridge.output(), isWaiting) {
		t.Error("an overflow queue was made")
	}
}

func TestCompetingInstancesGoOnBesideAFullTwin(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	w.source += "\ncompeting_consumers = true"
	first := w.bridge()
	sent := w.overflowQ(first, 50)
	w.cli("status").expect(2, "waiting") // the bridge holds them all, and the statistics do not show that yet
	second := w.bridge()
	first.stop()
	w.enlargeTwin("q")
	w.assertSameBodies("the twin", w.takeBehindFiller(len(sent)), sent)
	second.awaitLog(hasCaughtUp, 1)
	eventually(t, "status to be content", func() bool { return w.cli("status").exitCode() == 0 })

	w.patchTwin("q", `{"ingressEnabled":false}`)
	again := w.publishNumbers(50, 5)
	second.awaitLog(isWaiting, 2)
	w.patchTwin("q", `{"ingressEnabled":true}`)
	w.assertOnce("q", again)
}

func TestADeletedOverflowQueueIsReportedAsAGap(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.overflowQ(bridge, 5)
	w.api(http.MethodDelete, "queues", "/"+overflowOfQ, "")
	bridge.awaitLog(`level=ERROR msg="GAP: the overflow queue`, 1)
	later := w.publishNumbers(5, 5)
	w.enlargeTwin("q")
	w.awaitEach("q", later)
}

func TestAnOverflowQueueThatABackupBringsBackGoesAgain(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.overflowQ(bridge, 5)
	backup := w.export()
	w.enlargeTwin("q")
	bridge.awaitLog(hasCaughtUp, 1)
	w.api(http.MethodPost, "definitions", "", backup)
	bridge.awaitLog(hasCaughtUp, 2)
	w.awaitDepth(overflowOfQ, -1)
}

func TestAQueueWithTheLongestNameCanOverflow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	name := strings.Repeat("é", 127)
	w.bind("amq.direct", "k", name, nil)
	bridge := w.bridge()
	type queues struct{ Data []struct{ QueueName string } }
	twin := decode[queues](t, w.semp(http.MethodGet, "/config/msgVpns/default/queues", "")).Data[0].QueueName
	w.patchTwin(twin, `{"ingressEnabled":false}`)
	sent := w.publishNumbers(0, 3)
	bridge.awaitLog(isWaiting, 1)
	bridge.stop()
	w.patchTwin(twin, `{"ingressEnabled":true}`)
	w.bridge()
	w.assertTwinHolds(twin, sent...)
}

func TestAFullTopicEndpointHoldsUpOnlyWhatItSelects(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	w.exchange("docs", "headers", nil)
	w.bind("docs", "", "a-pdf", amqp.Table{"format": "pdf"})
	w.bind("docs", "", "b-urgent", amqp.Table{"urgent": true})
	w.rules = `queue "*-*" { selector_by = "endpoint" }`
	bridge := w.bridge()
	const urgent = "/msgVpns/default/topicEndpoints/b-urgent"
	depth := func(endpoint string) int {
		type answer struct {
			Collections struct{ Msgs struct{ Count int } }
		}
		return decode[answer](t, w.semp(http.MethodGet, "/monitor/msgVpns/default/topicEndpoints/"+endpoint, "")).Collections.Msgs.Count
	}
	document := func(headers amqp.Table) message { return message{"docs", "", amqp.Publishing{Headers: headers}} }

	w.semp(http.MethodPatch, "/config"+urgent, `{"ingressEnabled":false}`)
	w.publish(document(amqp.Table{"format": "pdf", "urgent": true}), document(amqp.Table{"urgent": true}))
	bridge.awaitLog("in=topicbridge.overflow.b-urgent", 1)
	w.publish(slices.Repeat([]message{document(amqp.Table{"format": "pdf"})}, 2*faultPrefetch)...)
	w.assertTwinHolds("q", w.publishNumbers(0, 1)...)
	eventually(t, "what only the other selects", func() bool { return depth("a-pdf") == 2*faultPrefetch })

	w.semp(http.MethodPatch, "/config"+urgent, `{"ingressEnabled":true}`)
	bridge.awaitLog(hasCaughtUp, 1)
	if pdf, urgent := depth("a-pdf"), depth("b-urgent"); pdf != 2*faultPrefetch+1 || urgent != 2 {
		t.Errorf("the twins have %d and %d messages", pdf, urgent)
	}
	w.assertNothingParked()
}

func TestAPolicyThatComesLaterExpiresNoWaitingCopy(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	const count = faultPrefetch // the bridge holds these, so the next are at the head, where they expire
	sent := w.overflowQ(bridge, count)
	w.policy("late", `\.(q|beside)$`, 0, `{"message-ttl":100}`)
	bridge.awaitLog("a policy endangers", 1)
	sent = append(sent, w.publishNumbers(count, faultPrefetch)...)
	eventually(t, "copies to expire", func() bool { return w.depth(parkedQueue) > 0 })

	w.patchTwin("beside", `{"ingressEnabled":false}`)
	sent = append(sent, w.publishNumbers(len(sent), 1)...)
	bridge.awaitLog("cannot wait on RabbitMQ", 1)
	w.api(http.MethodDelete, "policies", "/late", "")
	w.patchTwin("beside", `{"ingressEnabled":true}`)
	w.enlargeTwin("q")
	w.awaitDepth(overflowOfQ, -1)
	w.cli("parked", "replay").expect(0)
	w.assertOnce("q", sent)
}

func TestWhatBeginsToWaitDuringAPruneReachesTheOrphan(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.move("q", "moved")
	bridge.stop()
	w.fillTwin("q")
	sent := w.publishNumbers(0, 20)
	w.startMove("q", "skip", "--prune").expect(0)
	w.rules = inMode("q", "skip")
	w.cli("status").expect(2, "waiting")
	w.enlargeTwin("q")
	w.bridge()
	if got := w.takeBehindFiller(len(sent)); !slices.Equal(got, sent) {
		t.Errorf("the orphan has %q", got)
	}
	w.assertNothingParked()
}
