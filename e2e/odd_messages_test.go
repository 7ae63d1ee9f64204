//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// nearlyAFrame is a header that fits RabbitMQ's default frame until RabbitMQ adds to it.
var nearlyAFrame = strings.Repeat("x", 131_025)

// rewriter publishes what the client library cannot write.
type rewriter struct {
	net.Conn
	from, to []byte
}

func (r rewriter) Write(p []byte) (int, error) {
	return r.Conn.Write(bytes.Replace(p, r.from, r.to, 1))
}

// publishAs sends a value under another field type, whose encoding has the same form.
func (w *world) publishAs(exchange, key string, value any, from, to string) {
	w.t.Helper()
	const name = "rewritten"
	conn, err := amqp.DialConfig(w.broker.VhostURL(w.vhost), amqp.Config{Dial: func(network, address string) (net.Conn, error) {
		socket, err := net.Dial(network, address)
		return rewriter{socket, []byte(name + from), []byte(name + to)}, err
	}})
	check(w.t, err)
	defer conn.Close()
	other := *w
	other.channel, err = conn.Channel()
	check(w.t, err)
	check(w.t, other.channel.Confirm(false))
	other.publish(withHeader(exchange, key, name, value))
}

func withHeader(exchange, key, name string, value any) message {
	m := text(exchange, key, "body")
	m.Headers = amqp.Table{name: value}
	return m
}

func nestedArrays(depth int) []any {
	value := []any{}
	for range depth {
		value = []any{value}
	}
	return value
}

// publishOdd returns the headers of the messages, each of which makes the client library hang up.
func (w *world) publishOdd(exchange, key string) []amqpside.Table {
	w.t.Helper()
	const deepest = 6000 // beyond encoding/json; a frame of nothing else takes RabbitMQ seconds
	wide := make([]any, 9000)
	w.publish(withHeader(exchange, key, "deep", nestedArrays(33)), withHeader(exchange, key, "wide", wide))
	w.publishAs(exchange, key, int64(-2), "l", "L")
	var encoded []byte
	for level := range deepest {
		size := 5 * (deepest - level - 1)
		encoded = append(encoded, 'A', 0, byte(size>>16), byte(size>>8), byte(size))
	}
	w.publishAs(exchange, key, encoded, "x", "A")
	return []amqpside.Table{{"deep": nestedArrays(33)}, {"wide": wide}, {"rewritten": int64(-2)}, {"rewritten": nestedArrays(deepest)}}
}

func (w *world) assertTwinHasHeaders(queue string, want []amqpside.Table) {
	w.t.Helper()
	for i, got := range w.restoreTwin(queue, len(want)) {
		if !reflect.DeepEqual(got.Headers, want[i]) || string(got.Body) != "body" {
			w.t.Errorf("message %d of %s is not whole", i, queue)
		}
	}
}

func TestOddHeadersCrossOnTheTapAndOnADrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "mirrored", nil)
	w.queue("drained", nil)
	w.rules = `queue "drained" { mode = "drain" }`
	bridge := w.bridge()
	w.assertTwinHasHeaders("mirrored", w.publishOdd("amq.direct", "k"))
	w.assertTwinHasHeaders("drained", w.publishOdd("", "drained"))
	bridge.stop()
	if w.depth(tapQueue)+w.depth(parkedQueue)+w.depth("drained") != 0 {
		t.Error("something is left on RabbitMQ")
	}
}

func TestOddHeadersAreParkedAndReplayed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.patchTwin("q", `{"maxMsgSize":1}`)
	want := w.publishOdd("amq.direct", "k")
	bridge.awaitLog("parked a message", len(want))
	bridge.stop()

	// RabbitMQ parks this one itself, and adds x-death to it.
	expiring := withHeader("amq.direct", "k", "h", nearlyAFrame)
	expiring.Expiration = "1"
	w.publish(expiring)
	want = append(want, amqpside.Table{"h": nearlyAFrame})
	eventually(t, "the expired message", func() bool { return w.depth(parkedQueue) == len(want) })
	w.patchTwin("q", `{"maxMsgSize":10000000,"respectTtlEnabled":false}`)
	w.cli("parked", "replay").expect(0, "replayed 5 messages")
	w.assertTwinHasHeaders("q", want)
}

func TestAHeaderThatOutgrowsItsFrameCrossesAndIsParkedOnTheWayBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("waiting", amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "amq.fanout"})
	w.bind("amq.fanout", "", "mirrored", nil)
	w.bind("amq.fanout", "", "drained", nil)
	w.rules = `queue "drained" { mode = "drain" }`
	w.bridge()
	w.publish(withHeader("", "waiting", "h", nearlyAFrame))
	assertSameMessage(t, w.restoreTwin("mirrored", 1)[0], w.peek("mirrored", 1)[0])

	w.publish(text("", "drained", "after"))
	w.awaitTwin("drained", 2)
	w.cutover(`queue "drained" { mode = "mirror" }`).expect(0)
	if got := bodies(w.take("drained")); len(got) != 1 || got[0] != "after" {
		t.Errorf("the legacy queue has %q", got)
	}
	w.cli("parked", "list").expect(0, "frame_max", "1 parked message")
	w.cli("parked", "replay").expect(1, "frame_max", "1 still parked")
	parked, err := tap.OpenEnvelope(w.peek(parkedQueue, 1)[0])
	check(t, err)
	if parked.Message.Headers["h"] != nearlyAFrame {
		t.Error("the parked message is not whole")
	}
}

func TestARedeliveryThatOutgrowsItsFrameCrosses(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.fanout", "", "q", nil)
	w.bridge().stop()
	w.publish(withHeader("amq.fanout", "", "h", nearlyAFrame+strings.Repeat("x", 12)))
	want := w.peek(tapQueue, 1)[0]
	w.bridge()
	assertSameMessage(t, w.restoreTwin("q", 1)[0], want)
}

func TestOddHeadersInAReturnAndInATrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	firehose, err := w.dialTap().OpenFirehose(t.Context())
	check(t, err)
	publisher := w.dialTap().NewPublisher()
	for _, value := range []any{nestedArrays(33), make([]any, 9000), nearlyAFrame} {
		m := &amqpside.Message{Exchange: "amq.direct", Headers: amqpside.Table{"h": value}}
		if err := publisher.Publish(t.Context(), m); !errors.Is(err, tap.ErrUnroutable) {
			t.Fatalf("publishing gave %v", err)
		}
		select {
		case d := <-firehose.Deliveries():
			if trace, _ := tap.ReadTrace(&d.Message); !reflect.DeepEqual(trace.Visible.Headers, m.Headers) {
				t.Error("the trace is not whole")
			}
		case <-time.After(patience):
			t.Fatal("no trace came")
		}
	}
}

func TestOddHeadersWaitInAnOverflowQueue(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.overflowQ(bridge, 1)
	want := w.publishOdd("amq.direct", "k")
	w.awaitTwin("beside", 1+len(want))
	w.enlargeTwin("q")
	bridge.awaitLog(hasCaughtUp, 1)
	w.awaitTwin("q", 2+len(want))
	w.receive(w.sandbox.AMQPAddr(), "queue://q", 2, goamqp.ReceiverOptions{}) // the filler, and the first to wait
	w.assertTwinHasHeaders("q", want)
}

func TestWhatOutgrowsRabbitMQsLimitsIsParkedInParts(t *testing.T) {
	t.Parallel()
	const limit = 100_000
	broker := devbroker.StartFor(t, devbroker.Options{Config: "max_message_size = 100000\nframe_max = 8192"})
	w := newWorldOn(t, broker)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = `exchange "amq.direct" { return = true }`
	bridge := w.bridge()
	w.patchTwin("q", `{"maxMsgSize":1000}`)

	// Its record is too large for a frame, and then for the body.
	m := withHeader("amq.direct", "k", "h", make([]any, 8000))
	m.Body = bytes.Repeat([]byte("0123456789"), limit/10)
	w.publish(m, withHeader("amq.direct", "k", "h", make([]any, 1000)))
	bridge.awaitLog("parked a message", 2)
	w.cli("parked", "replay").expect(1, "2 still parked")
	w.cli("parked", "list").expect(0, "100000 bytes", "2 parked messages")
	w.patchTwin("q", `{"maxMsgSize":10000000}`)
	w.cli("parked", "replay").expect(0, "replayed 2 messages")
	originals := w.peek("q", 2)
	for i, got := range w.restoreTwin("q", 2) {
		assertSameMessage(t, got, originals[i])
	}
	if depth := w.depth(parkedQueue); depth != 0 {
		t.Errorf("%d parts are left", depth)
	}

	w.sendNatively("topic://amq.direct/k", native(strings.Repeat("x", 3*limit), nil), native("after", nil))
	bridge.awaitLog("parked a message", 3)
	eventually(t, "the message behind it", func() bool { return w.depth("q") >= 3 })
	w.cli("parked", "list").expect(0, "300000 bytes", "1 parked message")

	// An overflow queue takes no parts, so what is too large for it is parked too.
	w.patchTwin("q", `{"maxMsgSpoolUsage":1}`)
	filler := text("amq.direct", "k", string(m.Body))
	for range 12 {
		w.publish(filler)
	}
	eventually(t, "a waiting copy", func() bool { return w.depth(overflowOfQ) >= 0 })
	w.publish(m)
	bridge.awaitLog("parked a message", 4)
	w.cli("parked", "list").expect(0, "100000 bytes", "2 parked messages")
}
