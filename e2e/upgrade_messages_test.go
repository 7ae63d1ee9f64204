//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

// obligeTheRelease puts a proxy before the target that answers as the release expects: with
// a cause in a refusal's text, and a prefix in a delivery's address. undo takes it out of the config.
func (w *world) obligeTheRelease(cause string) (undo func()) {
	link := newFramedProxy(w.t, w.sandbox.AMQPAddr(), true)
	rewrite := func(raw []byte) []byte {
		frame, err := wire.NewReader(bytes.NewReader(raw)).ReadFrame()
		if err != nil {
			return raw
		}
		if d, ok := frame.Body.(*wire.Disposition); ok && d.Error != nil {
			d.Error.Description += cause
			return wire.AppendFrame(nil, frame)
		}
		if transfer, ok := frame.Body.(*wire.Transfer); ok {
			transfer.Payload = withTopicPrefix(transfer.Payload)
			return wire.AppendFrame(nil, frame)
		}
		return raw
	}
	link.rewrite.Store(&rewrite)
	w.target = w.sandboxTarget(link.address, "")
	return func() { w.target = w.sandboxTarget(w.sandbox.AMQPAddr(), "") }
}

func withTopicPrefix(message []byte) []byte {
	envelope, err := wire.ReadEnvelope(message)
	if err != nil || !envelope.To.Kind.IsTopic() {
		return message
	}
	envelope.To.Name = "topic://" + envelope.To.Name
	prefixed, err := wire.Readdress(message, envelope.To, envelope.ReplyTo)
	if err != nil {
		return message
	}
	return prefixed
}

func TestWhatTheReleaseParkedIsReplayed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "large", "small", nil)
	w.bind("amq.direct", "brief", "patient", nil)
	w.bind("amq.direct", "refused", "full", nil)
	w.policy("full", "^full$", 0, `{"max-length":0,"overflow":"reject-publish"}`)
	w.rules = `exchange "amq.direct" { return = true }`
	undo := w.obligeTheRelease(": 400 Document Is Too Large")
	old := w.released().bridge()
	routed := w.tooLargeFor("small", "large")
	w.publish(routed)
	w.sendNatively("topic://amq.direct/refused", native("returning", nil))
	w.awaitDepth(parkedQueue, 2)
	// Messages expire only at the head of the tap, so nothing may be left there.
	w.publish(text("amq.direct", "brief", "first"))
	w.assertTwinHolds("patient", "first")
	old.stop()
	undo()
	expired := text("amq.direct", "brief", "expired")
	expired.Expiration = "50"
	w.publish(expired)
	w.awaitDepth(parkedQueue, 3)

	w.api(http.MethodDelete, "policies", "/full", "")
	bridge := w.bridge()
	w.awaitReleasedPlans(0)
	w.cli("parked", "list").expect(0, "owed to  small", "expired", "3 parked messages")
	w.patchTwin("small", `{"maxMsgSize":50000}`)
	w.patchTwin("patient", `{"respectTtlEnabled":false}`) // or it would expire before the test reads it
	w.cli("parked", "replay").expect(0, "replayed 3 messages")

	// Once this has been round, so has whatever the replay set off.
	w.publish(text("amq.direct", "brief", "last"))
	w.awaitTwin("patient", 2)
	eventually(t, "the return queue to empty", func() bool { return w.twinDepth(returnTwin) == 0 })
	bridge.stop()
	w.assertTwinHolds("small", string(routed.Body))
	w.assertTwinHolds("patient", "expired", "last")
	w.assertTwinHolds("full", "returning")
	w.assertSameBodies("the queue that refused", bodies(w.take("full")), []string{"returning"})
	w.assertSameBodies("the queue of the small twin", bodies(w.take("small")), []string{string(routed.Body)})
	w.assertNothingParked()
}

// sendNumbersNatively publishes on the target what the queue "q" is bound for.
func (w *world) sendNumbersNatively(first, count int) []string {
	w.t.Helper()
	sent := numbers(first, count)
	var messages []*goamqp.Message
	for _, body := range sent {
		messages = append(messages, native(body, map[string]any{"from": "the target"}))
	}
	w.sendNatively("topic://amq.direct/k", messages...)
	return sent
}

func TestWhatTheReleaseSentToTheTargetIsNotReturned(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = `exchange "amq.direct" { return = true }`
	w.released().cli("apply", "--yes").expect(0)
	old := w.released().cli("run") // with --apply it would switch the return queue on again
	old.awaitLog("msg=bridging", 1)
	w.patchTwin(returnTwin, `{"egressEnabled":false}`)
	marked := w.publishNumbers(0, 30)
	w.awaitTwin(returnTwin, 30)
	old.stop()
	unmarked := w.sendNumbersNatively(30, 30)
	w.patchTwin(returnTwin, `{"egressEnabled":true}`)

	w.assertBothSidesHold(w.bridge(), slices.Concat(marked, unmarked)...)
}

func TestWhatTheReleaseReturnedIsNotSentToTheTargetAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bind("amq.fanout", "", "obstacle", nil)
	const prefetch = 100
	w.source = fmt.Sprint("prefetch = ", prefetch)
	w.rules = `exchange "amq.direct" { return = true }`
	undo := w.obligeTheRelease("")
	old := w.released().bridge()
	w.fillTwin("obstacle")
	w.publish(numbered("amq.fanout", "", 0, prefetch)...) // they hold up the tap
	old.awaitLog("holding messages", 1)
	marked := w.sendNumbersNatively(0, 30)
	eventually(t, "the return queue to empty", func() bool { return w.twinDepth(returnTwin) == 0 })
	old.kill()
	undo()
	if waiting := w.depth(tapQueue); waiting < 30 {
		t.Fatalf("only %d returned messages wait in the tap", waiting)
	}
	unmarked := w.sendNumbersNatively(30, 30)
	w.enlargeTwin("obstacle")

	w.assertBothSidesHold(w.bridge(), slices.Concat(marked, unmarked)...)
	w.assertOnce("obstacle", numbers(0, prefetch))
}
