//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestARequestOutlivesACutoverThatIsCutShort(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("work", nil)
	w.rules = repliesOn
	w.cli("apply", "--yes").expect(0)
	w.cli("run").awaitLog("msg=bridging", 1)

	// The first cutover fails before the return queue lets go of the twin, and the second just after.
	var removals atomic.Int32
	failing := w.with(w.rules)
	failing.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
		if r.Method != http.MethodDelete || !strings.Contains(r.URL.Path, returnTwin+"/subscriptions") {
			sandbox.ServeHTTP(rw, r)
			return
		}
		if removals.Add(1) > 1 {
			sandbox.ServeHTTP(httptest.NewRecorder(), r)
		}
		rw.WriteHeader(http.StatusBadRequest)
	})
	failing.startMove("work", "drain").expect(1)
	failing.startMove("work", "drain").expect(1)
	if left := w.twinSubscriptions(returnTwin); len(left) > 0 {
		t.Fatalf("the return queue subscribes to %q", left)
	}

	w.callFromTarget("").ask("queue://work", "id")
	w.move("work", "drain")
	if depth := w.twinDepth("work"); depth != 1 {
		t.Errorf("the twin holds %d requests, want 1", depth)
	}
}

func TestACallerAtATwinIsAnsweredThoughNoLegacyQueueIsDrained(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("work", nil)
	w.queue("adopted", nil)
	w.queue("deleted", nil)
	w.rules = repliesOn + inMode("adopted", "moved")
	bridge := w.bridge()
	call := func(twin string) amqp.Delivery {
		caller := w.callFromTarget("queue://" + twin)
		caller.ask("queue://work", twin)
		request := w.nextRequest("work")
		w.publish(legacyAnswer(request))
		caller.expect(twin)
		check(t, caller.conn.Close())
		return request
	}
	late := call("adopted")

	w.rules = repliesOn
	w.move("deleted", "moved")
	bridge.stop()
	w.deleteQueue("deleted")
	w.bridge()
	call("deleted")

	// That cutover has rolled the other queue back, and its mirrored twin would keep a reply from the caller.
	w.publish(legacyAnswer(late))
	w.awaitDepth(parkedQueue, 1)
	w.cli("parked", "replay").expect(0)
	if got := w.peek("adopted", 1)[0]; got.CorrelationID != "adopted" {
		t.Errorf("the legacy queue got %+v", got)
	}
}

func TestOnlyAReplyWhoseCallerOnTheTargetHasGoneIsDropped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("work", nil)
	w.queue("copied", nil)
	// At this prefetch no reply can wait for another attempt.
	w.source, w.rules = "prefetch = 1", repliesOn
	get := w.listen()
	w.bridgeUser("allow", "#P2P/QTMP/>") // so the target refuses every reply
	w.bridge()

	_, user, _ := w.login()
	staying, leaving := w.callFromTarget(""), w.callFromTarget("")
	var answers []message
	for _, caller := range []*targetCaller{staying, leaving} {
		caller.ask("queue://work", uint64(1))
		answer := legacyAnswer(w.nextRequest("work"))
		answer.UserId, answer.Headers = user, amqp.Table{"CC": []any{"copied"}}
		answers = append(answers, answer)
	}
	w.publish(answers...)
	w.awaitRepliesToTarget(get, "parked", 2)
	w.cli("parked", "replay").expect(1, "2 still parked")

	check(t, leaving.conn.Close())
	for _, queue := range w.forwardingQueues() {
		w.deleteQueue(queue)
	}
	w.configure(`PATCH /clientUsernames/bridge {"aclProfileName":"default"}`)
	w.cli("parked", "replay").expect(0, "dropped a reply whose caller has gone")
	staying.expect(uint64(1))
	if copies := w.depth("copied"); copies != len(answers) {
		t.Errorf("the queue that the replies name in CC has %d messages", copies)
	}
}

func TestAReplyIsParkedIfItsCallersLongNameCannotBeFound(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "server", nil)
	w.useExport()
	w.rules = repliesOn
	blind := w.with(w.rules)
	blind.managementURL = ""
	bridge := blind.bridge()

	long := strings.Repeat("long/", 50)
	callers := []*rabbitCaller{w.callerAt(long + "stays"), w.callerAt(long + "goes"), w.callerAt("short")}
	for _, c := range callers {
		c.call("k", "id")
	}
	requests := w.takeRequests("server", len(callers))
	bridge.stop()
	check(t, callers[1].conn.Close())
	w.answer(requests...)
	blind.bridge()
	callers[2].expect("id")
	w.awaitDepth(parkedQueue, 2)

	blind.cli("parked", "replay").expect(1, "2 still parked", "management")
	w.cli("parked", "replay").expect(0, "dropped a reply whose caller has gone")
	callers[0].expect("id")
}

func TestNoAddressIsGivenOutBeforeItsQueueIsThereOrLeftWithoutItsKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "server", nil)
	w.cli("apply", "--yes").expect(0)
	bridge := w.cli("run")
	bridge.awaitLog("msg=bridging", 1)

	w.rules = repliesOn
	w.hangUp(bridge)
	bridge.awaitLog("cannot reload", 1)
	w.cli("apply", "--yes").expect(0)
	w.reload(bridge)

	w.callerAt("").call("k", "id")
	requests := w.takeRequests("server", 1)
	bridge.stop()
	w.answer(requests...)
	w.cli("untap").expect(1, replyQueue+" on the target holds 1 message")
}

func TestNothingIsDrainedIntoATwinWithAMirrorsTTL(t *testing.T) {
	t.Parallel()
	for name, quota := range map[string]string{"unbounded": "", "bounded": "mirror_quota_mb = 10"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.queue("work", nil)
			w.target, w.rules = w.sandboxTarget(w.sandbox.AMQPAddr(), quota), repliesOn
			w.cli("apply", "--yes").expect(0)

			// With no journal yet, the queue's first stage is its mode.
			w.rules += inMode("work", "drain")
			w.cli("run").expect(1, "a mirror's TTL would expire messages")
			w.bridge()
			w.assertAttribute(twinPath("work"), "maxTtl", "0")
		})
	}
}
