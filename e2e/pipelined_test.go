//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// pipelinedBacklog is several windows long.
const pipelinedBacklog = 3500

var queueTypes = []string{"classic", "quorum"}

func nativeNumbers(count int) []*goamqp.Message {
	messages := make([]*goamqp.Message, count)
	for i := range messages {
		messages[i] = native(strconv.Itoa(i), nil)
	}
	return messages
}

func TestTheReturnPathKeepsTheOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, kind := range queueTypes {
		w.queue(kind, amqp.Table{"x-queue-type": kind})
		w.bind("amq.topic", "#", kind, nil)
	}
	w.rules = `exchange "amq.topic" { return = true }`
	w.bridge().stop()
	w.sendNatively("topic://amq.topic/k", nativeNumbers(pipelinedBacklog)...)
	bridge := w.bridge()
	eventually(t, "the return queue to empty", func() bool { return w.twinDepth(returnTwin) == 0 })
	w.awaitDepth(tapQueue, 0)
	bridge.stop()
	for _, queue := range queueTypes {
		assertSequence(t, queue, bodies(w.take(queue)), numbers(0, pipelinedBacklog))
		assertSequence(t, "the twin of "+queue, twinBodies(w.takeTwin(queue)), numbers(0, pipelinedBacklog))
	}
}

func TestARollbackKeepsTheOrder(t *testing.T) {
	t.Parallel()
	for _, kind := range queueTypes {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.queue("q", amqp.Table{"x-queue-type": kind})
			w.rules = inMode("q", "drain")
			w.bridge()
			w.publish(numbered("", "q", 0, pipelinedBacklog)...)
			w.awaitTwin("q", pipelinedBacklog)
			w.move("q", "mirror")
			assertSequence(t, "q", bodies(w.take("q")), numbers(0, pipelinedBacklog))
		})
	}
}

func TestARollbackReportsItsProgress(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("q", nil)
	w.rules = inMode("q", "drain")
	w.bridge()
	w.publish(numbered("", "q", 0, 10)...)
	w.awaitTwin("q", 10)
	w.policy("full", "^q$", 1, `{"max-length":4,"overflow":"reject-publish"}`)
	rollback := w.startMove("q", "mirror")
	rollback.awaitLog("4 messages are put back, and 6 left", 1)
	w.api(http.MethodDelete, "policies", "/full", "")
	rollback.expect(0)
	w.assertSameBodies("q", bodies(w.take("q")), numbers(0, 10))
}

// sealed is the message that parks e.
func sealed(e tap.Envelope) message { return stored(e.Seal(parkedQueue)) }

func stored(m *amqpside.Message) message {
	return message{"", parkedQueue, amqp.Publishing{DeliveryMode: m.DeliveryMode, Type: m.Type, Headers: amqp.Table(m.Headers), Body: m.Body}}
}

func owedToTwin(queue, body string) message {
	return sealed(tap.Envelope{Message: amqpside.Message{RoutingKey: queue, Body: []byte(body)}, Routed: true, Owed: []string{queue}})
}

func owedToRabbitMQ(exchange, key, body string) message {
	return sealed(tap.Envelope{Message: amqpside.Message{Exchange: exchange, RoutingKey: key, Body: []byte(body)}, Returning: true})
}

// newReplayWorld has a queue q with a twin, and no bridge running.
func newReplayWorld(t testing.TB, prefetch int) *world {
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = "prefetch = " + strconv.Itoa(prefetch)
	w.bridge().stop()
	return w
}

func TestAReplayKeepsTheOrderBothWays(t *testing.T) {
	t.Parallel()
	w := newReplayWorld(t, 1000)
	var parked []message
	for _, body := range numbers(0, pipelinedBacklog) {
		parked = append(parked, owedToTwin("q", body), owedToRabbitMQ("", "q", body))
	}
	w.publish(parked...)
	w.cli("parked", "replay").expect(0, fmt.Sprintf("replayed %d messages", len(parked)))
	assertSequence(t, "q", bodies(w.take("q")), numbers(0, pipelinedBacklog))
	assertSequence(t, "the twin", twinBodies(w.takeTwin("q")), numbers(0, pipelinedBacklog))
	w.cli("parked", "list").expect(0, "0 parked messages")
}

func TestAReplayTriesEachMessageOnceAndKeepsWhatFailsInOrder(t *testing.T) {
	t.Parallel()
	const rounds = 20
	w := newReplayWorld(t, 1000)
	var parked []message
	var noTwin, refused []string
	for _, n := range numbers(0, rounds) {
		noTwin = append(noTwin, "no twin "+n)
		refused = append(refused, "no exchange "+n, "invalid "+n)
		invalid := amqpside.Message{RoutingKey: "q", Body: []byte("invalid " + n)}
		invalid.Expiration = "never"
		parked = append(parked,
			owedToTwin("q", n), owedToTwin("gone", "no twin "+n),
			owedToRabbitMQ("", "q", n), owedToRabbitMQ("gone", "q", "no exchange "+n),
			sealed(tap.Envelope{Message: invalid, Returning: true, Reason: "PRECONDITION_FAILED - invalid expiration"}))
	}
	w.publish(parked...)
	w.cli("parked", "replay").expect(1, "replayed 40 messages, 60 still parked", "no exchange 'gone'", "invalid expiration")
	w.awaitDepth(parkedQueue, 3*rounds)
	w.cli("parked", "replay").expect(1, "replayed 0 messages, 60 still parked")
	w.awaitDepth(parkedQueue, 3*rounds)

	assertSequence(t, "q", bodies(w.take("q")), numbers(0, rounds))
	assertSequence(t, "the twin", twinBodies(w.takeTwin("q")), numbers(0, rounds))
	left := bodies(w.take(parkedQueue))
	for _, want := range [][]string{noTwin, refused} {
		got := slices.DeleteFunc(slices.Clone(left), func(body string) bool { return !slices.Contains(want, body) })
		assertSequence(t, "the parked queue", got, want)
	}
}

func TestAReplayGoesOnInOrderPastPartsAndUnreadableMessages(t *testing.T) {
	t.Parallel()
	const prefetch, count, inParts = 10, 100, 40
	w := newReplayWorld(t, prefetch)
	parked := []message{owedToTwin("gone", "no twin")}
	for i, body := range numbers(0, count) {
		if i != inParts {
			parked = append(parked, owedToTwin("q", body))
			continue
		}
		e := tap.Envelope{Message: amqpside.Message{Body: []byte(body)}, Routed: true, Owed: []string{"q"}}
		for _, part := range e.SealInParts(parkedQueue, 4) {
			parked = append(parked, stored(part))
		}
		for range 2 * prefetch {
			parked = append(parked, text("", parkedQueue, "unreadable"))
		}
	}
	w.publish(parked...)
	w.cli("parked", "replay").expect(1, "replayed 100 messages, 21 still parked")
	w.awaitDepth(parkedQueue, 2*prefetch+1)
	assertSequence(t, "the twin", twinBodies(w.takeTwin("q")), numbers(0, count))
}

func TestAReplayThatLosesTheTargetLeavesTheRestInOrder(t *testing.T) {
	t.Parallel()
	const count = 1000
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	link := newProxy(t, w.sandbox.AMQPAddr())
	w.source, w.target = "prefetch = 100", w.sandboxTarget(link.address, "")
	w.bridge().stop()
	var parked []message
	for _, body := range numbers(0, count) {
		parked = append(parked, owedToTwin("q", body))
	}
	w.publish(parked...)
	link.set(stalled)
	replay := w.cli("parked", "replay")
	replay.awaitLog(fmt.Sprintf("done=0 left=%d", count), 1)
	link.set(down)
	replay.expect(1, "replayed 0 messages, 1000 still parked")
	w.awaitDepth(parkedQueue, count)
	assertSequence(t, "the parked queue", bodies(w.take(parkedQueue)), numbers(0, count))
}

func TestAReplayKeepsWhatIsOwedToAQueueThatIsGone(t *testing.T) {
	t.Parallel()
	w := newReplayWorld(t, 1000)
	w.publish(owedToRabbitMQ("", "q", "first"), owedToRabbitMQ("", "gone", "kept"))
	w.cli("parked", "replay").expect(1, "replayed 1 message, 1 still parked", `its queue "gone" is not on RabbitMQ`)
	w.queue("gone", nil)
	w.cli("parked", "replay").expect(0, "replayed 1 message")
	w.awaitDepth("gone", 1)
}

func TestAReturnPathRunsThoughEveryQueueIsSkipped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = inMode("q", "skip") + `exchange "amq.direct" { return = true }`
	w.bridge()
	w.sendNatively("topic://amq.direct/k", native("returned", nil))
	w.awaitDepth("q", 1)
}
