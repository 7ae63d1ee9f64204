//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// delayLevels is NServiceBus's delay in small. The key has a bit for each level, and a message
// waits in those whose bit is set. Levels 2 and 1 hold it for days, or until the test lets it go.
func delayLevels(t *testing.T) *world {
	const days = 3 * 24 * 60 * 60 * 1000
	w := newWorld(t)
	w.exchange("due", "topic", nil)
	w.exchange("sales", "fanout", nil)
	w.queue("sales", amqp.Table{"x-queue-type": "quorum"})
	w.bind("sales", "", "sales", nil)
	check(t, w.channel.ExchangeBind("sales", "*.*.*.sales", "due", false, nil))
	next := "due"
	for i, ttl := range []int{300, days, 2 * days} {
		level, skipped := fmt.Sprint("level-", i), strings.Repeat("*.", 2-i)
		w.exchange(level, "topic", nil)
		w.queue(level, amqp.Table{
			"x-queue-type": "quorum", "x-dead-letter-strategy": "at-least-once", "x-overflow": "reject-publish",
			"x-message-ttl": ttl, "x-dead-letter-exchange": next,
		})
		w.bind(level, skipped+"1.#", level, nil)
		check(t, w.channel.ExchangeBind(next, skipped+"0.#", level, false, nil))
		next = level
	}
	return w
}

// delay publishes a message with its bits for a body.
func (w *world) delay(bits ...string) {
	w.t.Helper()
	for _, key := range bits {
		w.publish(text("level-2", key+".sales", key))
	}
}

// endWait makes all that waits in a queue due.
func (w *world) endWait(queue string, waiting int) {
	w.t.Helper()
	w.awaitDepth(queue, waiting)
	w.deadLetter(queue, waiting)
}

func (w *world) assertNothingInTwins(queues ...string) {
	w.t.Helper()
	for _, queue := range queues {
		if held := w.twinDepth(queue); held > 0 {
			w.t.Errorf("the twin of delay queue %s holds %d messages", queue, held)
		}
	}
}

func TestDelayedMessagesArriveWhenDueThroughoutACutover(t *testing.T) {
	t.Parallel()
	w := delayLevels(t)
	bridge := w.bridge()
	w.delay("1.1.1", "1.0.0", "0.1.0")

	w.move("*", "drain")
	w.endWait("level-1", 1)
	w.assertTwinHolds("sales", "0.1.0")

	bridge.stop()
	unmanaged := w.with(w.rules)
	unmanaged.withoutSEMP()
	bridge = unmanaged.cli("run")
	bridge.awaitLog("a delay queue is not drained", 3)
	w.delay("0.0.1")
	w.assertTwinHolds("sales", "0.0.1")
	bridge.stop()

	if !w.startMove("*", "moved").killAt("step: sales: unbind", 1) {
		t.Fatal("the cutover was not killed")
	}
	w.startMove("*", "moved").expect(0, "only delay messages", "except for 3 queues")
	w.rules += inMode("*", "moved")
	w.delay("0.1.1", "0.0.1", "0.0.0")
	bridge = w.bridge()
	w.awaitTwin("sales", 2)
	w.assertSameBodies("the twin", twinBodies(w.takeTwin("sales")), []string{"0.0.1", "0.0.0"})
	w.assertNothingInTwins("level-0", "level-1", "level-2")
	w.cli("status").expect(0)
	w.cli("status", "--ready", "level-2").expect(2, "leads into a delay")
	w.cli("status", "--ready", "sales").expect(0)
	w.readyOff().expect(2, `"level-2" holds 2`, "only RabbitMQ delays")

	w.endWait("level-2", 2)
	w.assertTwinHolds("sales", "1.0.0")

	w.move("*", "mirror")
	w.endWait("level-1", 2)
	w.awaitDepth("sales", 2)
	w.assertSameBodies("the legacy queue", bodies(w.take("sales")), []string{"0.1.1", "1.1.1"})
	w.assertOnce("sales", []string{"0.1.1", "1.1.1"}, bridge)
	w.assertNothingParked()
}

// The queue has no TTL: each message says how long it is to wait.
func TestAQueueOfExpiringMessagesStaysBoundUntilItIsSignedOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("later", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"})
	w.bind("amq.direct", "later", "later", nil)
	w.bind("amq.direct", "k", "work", nil)
	// Its shape is also that of a work queue with two dead-letter queues.
	w.queue("unclear", amqp.Table{"x-dead-letter-exchange": "amq.fanout"})
	w.bind("amq.direct", "unclear", "unclear", nil)
	w.bind("amq.fanout", "", "one", nil)
	w.bind("amq.fanout", "", "two", nil)
	w.bridge()
	w.startMove("*", "moved").expect(0, "only delay messages", "Start their consumers")
	w.rules = inMode("*", "moved")

	for _, key := range []string{"later", "unclear"} {
		m := text("amq.direct", key, key)
		m.Expiration = "200"
		w.publish(m)
	}
	w.assertTwinHolds("work", "later")
	w.assertTwinHolds("two", "unclear")
	w.assertNothingInTwins("later", "unclear")

	w.rules += `queue "unclear" { delays = "no" }` + "\n"
	w.move("*", "moved")
	w.cli("status", "--ready", "amq.direct").expect(2, `a delay in queue "later"`)
	w.readyOff().expect(2, `only RabbitMQ delays messages in queue "later"`)
	w.deleteQueue("work")
	w.cli("status").expect(2, `queue "work" is gone from RabbitMQ`)

	w.rules += `queue "later" { delays = "replaced" }` + "\n"
	w.cli("status", "--ready", "amq.direct").expect(0)
	w.awaitReadyOff()
}

func TestSigningOffAQueueThatHasConsumersLetsNoProducerMove(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("jobs", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "failed"})
	w.queue("failed", nil)
	w.bind("amq.fanout", "", "jobs", nil)
	w.rules = `queue "*" { delays = "replaced" }`
	w.bridge()
	w.publish(text("amq.fanout", "", "job"))
	w.hold("jobs")
	w.cli("status", "--ready", "amq.fanout").expect(2, `"jobs" is in mirror mode`)
}

func TestADelayQueueThatWasMovedIsReportedAndCanGoBack(t *testing.T) {
	t.Parallel()
	w := delayLevels(t)
	w.rules = `queue "level-*" { delays = "no" }` + "\n"
	w.bridge()
	w.move("level-2", "drain")
	_, session := w.nativeSession()
	consumer, err := session.NewReceiver(t.Context(), "queue://level-2", nil)
	check(t, err)
	w.move("level-2", "moved")
	check(t, consumer.Close(t.Context()))
	w.delay("1.0.0")
	w.awaitTwin("level-2", 1)

	w.rules += `queue "level-*" { delays = "yes" }` + "\n"
	w.cli("status").expect(2, `delay queue "level-2" is moved`)
	w.move("level-2", "drain")
	w.delay("1.0.0")
	w.awaitDepth("level-2", 1)
}
