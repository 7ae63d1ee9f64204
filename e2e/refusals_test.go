//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAMessageOverTheWholeQuotaIsParked(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"mirror", "drain"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := withNeighbours(t)
			w.rules = inMode("q", mode)
			bridge := w.bridge()
			w.patchTwin("q", `{"maxMsgSpoolUsage":1}`)
			w.publish(text("amq.direct", "k", strings.Repeat("x", 3<<20)))
			bridge.awaitLog("parked a message", 1)
			w.assertTwinHolds("q", w.publishNumbers(0, 5)...)
			w.awaitTwin("beside", 6)
			w.cli("parked", "list").expect(0, "owed to  q\n", "has a quota of 1048576 bytes", "1 parked message")

			w.enlargeTwin("q")
			w.cli("parked", "replay").expect(0, "replayed 1 message")
			if w.twinDepth("q") != 1 || w.twinDepth("beside") != 6 {
				t.Error("the message has not reached each twin once")
			}
		})
	}
}

func TestARefusalThatNothingExplainsIsBounded(t *testing.T) {
	t.Parallel()
	t.Run("without SEMP", func(t *testing.T) {
		t.Parallel()
		w := withNeighbours(t)
		w.cli("apply", "--yes").expect(0)
		w.target = regexp.MustCompile(`semp \{.*\}`).ReplaceAllString(w.target, "")
		bridge := w.cli("run")
		bridge.awaitLog("msg=bridging", 1)
		w.publish(w.tooLargeFor("q", "k"))
		bridge.awaitLog(isWaiting, 1)
		sent := w.publishNumbers(0, 5)
		w.awaitTwin("beside", 6)
		w.assertOnce("q", sent) // those in flight with the refused one may overtake it
		bridge.awaitLog("parked a message", 1)
		w.cli("parked", "list").expect(0, "SMF AD ack response error (amqp:not-allowed, info {})", "no SEMP is configured", "1 parked message")
	})
	t.Run("by an ACL", func(t *testing.T) {
		t.Parallel()
		w := withNeighbours(t)
		bridge := w.bridge()
		for _, topic := range []string{"amq.direct/k", "#P2P/QUE/q"} {
			w.semp(http.MethodPost, "/config/msgVpns/default/aclProfiles/default/publishTopicExceptions",
				fmt.Sprintf(`{"publishTopicExceptionSyntax":"smf","publishTopicException":%q}`, topic))
		}
		w.assertTwinHolds("beside", w.publishNumbers(0, 1)...)
		bridge.awaitLog("parked a message", 1)
		w.cli("parked", "list").expect(0, "owed to  q\n", "SEMP shows no cause;")
	})
}

func TestATwinThatHasGoneIsDiagnosed(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	s.pollInterval = "1h" // so that only the refusal tells of it
	s.cli("apply", "--yes").expect(0)
	bridge := s.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	s.send(1)
	s.awaitTwin("direct", 1)
	s.semp(http.MethodDelete, "/config"+twinPath("direct"), "")
	s.send(1)
	bridge.awaitLog("parked a message", 1)
	s.cli("parked", "list").expect(0, `twin "direct" does not exist`)
	s.assertTwinHolds("q", "0", "1")
}

func TestATopicThatNothingWantsMayBeRefused(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	w.rules = `exchange "amq.direct" { tap = ["spare"] }`
	bridge := w.bridge()
	w.semp(http.MethodPatch, "/config/msgVpns/default/clientProfiles/default", `{"rejectMsgToSenderOnNoSubscriptionMatchEnabled":true}`)
	w.publish(numbered("amq.direct", "spare", 0, 50)...)
	w.assertTwinHolds("q", w.publishNumbers(0, 1)...)
	bridge.stop()
	w.assertNothingParked()
}

func TestWhatAListenerRefusesIsParkedForIt(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	w.rules = `exchange "amq.direct" { tap = ["spare"] }`
	bridge := w.bridge()
	w.addListener("amq.direct/spare")
	w.patchTwin("listener", `{"ingressEnabled":false}`)
	w.publish(text("amq.direct", "spare", "for the listener"))
	w.assertTwinHolds("q", w.publishNumbers(0, 1)...)
	bridge.awaitLog("parked a message", 1)
	w.patchTwin("listener", `{"ingressEnabled":true}`)

	// The topic would now reach a twin whose queue never had the message.
	w.bind("amq.direct", "spare", "q", nil)
	eventually(t, "the new subscription", func() bool { return slices.Contains(w.twinSubscriptions("q"), "amq.direct/spare") })
	w.cli("parked", "replay").expect(1, "1 still parked", "owed only to its topic")
	w.unbind("amq.direct", "spare", "q")
	eventually(t, "the subscription to go", func() bool { return !slices.Contains(w.twinSubscriptions("q"), "amq.direct/spare") })
	w.cli("parked", "replay").expect(0)
	w.assertTwinHolds("listener", "for the listener")
}

func TestAListenerIsPassedOverOnlyForATwinThatRefuses(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.addListener("amq.direct/k")
	w.patchTwin("listener", `{"ingressEnabled":false}`)
	sent := w.publishNumbers(0, 20)
	bridge.awaitLog("a subscriber that is no twin", 2)
	w.patchTwin("listener", `{"ingressEnabled":true}`)
	for _, queue := range []string{"listener", "q", "beside"} {
		w.assertTwinHolds(queue, sent...)
	}

	w.patchTwin("q", `{"ingressEnabled":false}`)
	w.assertTwinHolds("beside", w.publishNumbers(20, 20)...)
}

// addListener makes a queue on the target that is no twin.
func (w *world) addListener(topic string) {
	w.t.Helper()
	w.semp(http.MethodPost, "/config/msgVpns/default/queues",
		`{"queueName":"listener","ingressEnabled":true,"egressEnabled":true,"permission":"consume","rejectMsgToSenderOnDiscardBehavior":"always"}`)
	w.subscribeTwin("listener", topic)
}

func TestALiveCheckAllowsForTopicsThatNothingWants(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	w.semp(http.MethodPatch, "/config/msgVpns/default/clientProfiles/default", `{"rejectMsgToSenderOnNoSubscriptionMatchEnabled":true}`)
	w.cli("verify", "--live").expect(0)
}
