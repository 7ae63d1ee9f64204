//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// retryLoop has messages waiting in "wait" for their next attempt in "work".
// Their time is up only when the test says so.
func retryLoop(t *testing.T, waiting int) *world {
	w := newWorld(t)
	w.queue("work", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "wait"})
	w.queue("wait", amqp.Table{"x-message-ttl": 600_000, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"})
	w.bind("amq.direct", "k", "work", nil)
	w.useExport()
	w.publishNumbers(0, waiting)
	w.deadLetter("work", waiting)
	w.awaitDepth("wait", waiting)
	return w
}

func (w *world) deadLetter(queue string, count int) {
	w.t.Helper()
	for i := range count {
		d, found, err := w.channel.Get(queue, false)
		check(w.t, err)
		if !found {
			w.t.Fatalf("queue %s had %d of its %d messages", queue, i, count)
		}
		check(w.t, d.Reject(false))
	}
}

func TestRetriesThatWaitDuringADrainComeBack(t *testing.T) {
	t.Parallel()
	w := retryLoop(t, 30)
	bridge := w.bridge()
	w.move("*", "drain")
	w.publish(text("amq.direct", "k", "the drains have begun"))
	w.assertTwinHolds("work", "the drains have begun")

	w.deadLetter("wait", 30)
	w.assertFedOnce(bridge, "work", numbers(0, 30))
	if stranded := w.twinDepth("wait"); stranded != 0 {
		t.Errorf("%d retries are stranded in the wait queue's twin", stranded)
	}
}

func TestARetryLoopNeedsRabbitMQUntilItIsEmpty(t *testing.T) {
	t.Parallel()
	w := retryLoop(t, 30)
	bridge := w.bridge()
	w.move("*", "moved")
	w.cli("status", "--ready", "off").expect(2, `"wait" holds 30`)

	w.deadLetter("wait", 30)
	w.awaitReadyOff()
	w.assertOnce("work", numbers(0, 30), bridge)
	if stranded := w.twinDepth("wait"); stranded != 0 {
		t.Errorf("%d retries are stranded in the wait queue's twin", stranded)
	}
}

// The Rascal library retries so: it forwards a message under a key that starts
// with its queue's name, and names the delay queue only in CC.
func TestARetryThatReachesItsDelayQueueByCCComesBack(t *testing.T) {
	t.Parallel()
	for _, drained := range []string{"delay:short", "*"} {
		t.Run("draining "+drained, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			for _, exchange := range []string{"events", "delay", "retry"} {
				w.exchange(exchange, "topic", nil)
			}
			w.queue("delay:short", amqp.Table{"x-message-ttl": 1500, "x-dead-letter-exchange": "retry"})
			w.bind("delay", "delay.short", "delay:short", nil)
			w.bind("events", "invoice.#", "billing:send", nil)
			w.bind("retry", "billing:send.#", "billing:send", nil)
			bridge := w.bridge()
			w.move(drained, "drain")

			retry := text("delay", "billing:send.invoice.due", "retry")
			retry.Headers = amqp.Table{"CC": []any{"delay.short"}}
			w.publish(retry)
			w.assertOnce("billing:send", []string{"retry"}, bridge)
			if drained != "*" {
				w.assertSameBodies("the mirrored legacy queue", bodies(w.take("billing:send")), []string{"retry"})
			}
			if plan := w.cli("plan").expect(0).output(); strings.Contains(plan, "dead-letters-dropped") {
				t.Errorf("the plan takes the retries for dropped:\n%s", plan)
			}
		})
	}
}

const (
	deliveryLimit = 3
	heldBack      = 6
)

// drainWithALimit starts a bridge that drains the quorum queue "q", which
// allows each message only a few deliveries.
func (w *world) drainWithALimit() *process {
	w.t.Helper()
	w.queue("q", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deliveryLimit})
	w.bind("amq.direct", "k", "q", nil)
	w.rules = inMode("q", "drain")
	return w.bridge()
}

// drainIntoAFullTwin returns once such a drain is holding messages.
func (w *world) drainIntoAFullTwin() (bridge *process, sent []string) {
	w.t.Helper()
	bridge = w.drainWithALimit()
	w.fillTwin("q")
	sent = w.publishNumbers(0, heldBack)
	bridge.awaitLog("is full", 1)
	return bridge, sent
}

func TestOtherQueuesChangesDoNotDisturbADrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("other", nil)
	bridge, sent := w.drainIntoAFullTwin()
	for n := range 2 * deliveryLimit {
		key := w.awaitReading("other", n)
		eventually(t, "the new plan to take effect", func() bool {
			w.publish(text("amq.direct", key, key))
			return strings.Contains(fmt.Sprint(twinBodies(w.takeTwin("other"))), key)
		})
		w.awaitDepth("q", 0) // a drain that began again holds them by now
	}
	w.enlargeTwin("q")
	w.assertFedOnce(bridge, "q", sent)
	w.assertNothingParked()
}

func TestReconnectionsUseUpNoDeliveryLimitUnannounced(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	source := proxyURL(t, &w.sourceURL)
	bridge, sent := w.drainIntoAFullTwin()
	for cuts := 1; cuts <= deliveryLimit+2; cuts++ {
		w.awaitDepth("q", 0)
		if cuts == deliveryLimit+1 { // one more would drop them
			w.awaitDepth(parkedQueue, heldBack)
		}
		connected := strings.Count(bridge.output(), "role=active")
		source.set(down)
		source.set(fair)
		bridge.awaitLog("role=active", connected+1)
	}
	bridge.awaitLog("delivery limit", 1)

	w.enlargeTwin("q")
	w.cli("parked", "replay").expect(0)
	w.assertFedOnce(bridge, "q", sent)
}

func TestAStalledTargetUsesUpNoDeliveryLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	link := newFramedProxy(t, w.sandbox.AMQPAddr(), true)
	w.target = w.sandboxTarget(link.address, `timeout = "1s"`)
	relent := withholdCredit(link)
	bridge := w.drainWithALimit()
	sent := w.publishNumbers(0, heldBack)
	bridge.awaitLog("no credit", 1)
	before := link.connections()
	eventually(t, "more attempts than the limit allows", func() bool {
		return link.connections() > before+deliveryLimit
	})
	relent()
	w.awaitEach("q", sent, bridge) // an answer later than the timeout may repeat one
	w.assertNothingParked()
}
