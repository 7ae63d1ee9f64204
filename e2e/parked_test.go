//go:build e2e

package e2e

import (
	"bytes"
	"math"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestReplaySendsOnlyWhatIsOwed(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	bridge := s.bridge()
	limit := func(queue, size string) {
		s.patchTwin(queue, `{"maxMsgSize":`+size+`}`)
	}
	limit("q", "5000")
	limit("direct", "5000")
	m := s.richMessage()
	m.Body = bytes.Repeat([]byte("x"), 10_000)
	s.publish(m)
	bridge.awaitLog("parked a message", 1)
	s.cli("parked", "list").expect(0, "owed to  q, direct", "too large", "1 parked message")
	s.cli("parked", "replay").expect(1, "1 still parked")

	s.cutover(`queue "q" { mode = "drain" }`).expect(1, "is owed parked messages")
	s.rules += "\nqueue \"q\" { mode = \"mirror\" }"

	limit("direct", "50000")
	s.cli("parked", "replay").expect(1, "1 still parked")
	s.cli("parked", "list", "--format", "json").expect(0, "\"owed\": [\n        \"q\"\n")
	limit("q", "50000")
	s.cli("parked", "replay").expect(0, "replayed 1 message")
	s.cli("parked", "list").expect(0, "0 parked messages")

	original := s.peek("q", 1)[0]
	for _, queue := range []string{"q", "direct"} {
		if depth := s.twinDepth(queue); depth != 1 {
			t.Fatalf("the twin of %s has %d copies", queue, depth)
		}
		assertSameMessage(t, s.restoreTwin(queue, 1)[0], original)
	}
}

func TestATTLThatRunsOutInTheTapParksTheMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "a.*", "q", nil)
	w.bind("amq.topic", "copy", "copied", nil)
	w.bridge().stop()
	m := text("amq.topic", "a.b", "short-lived")
	m.Expiration, m.Headers = "50", amqp.Table{"CC": []any{"copy"}}
	w.publish(m)
	eventually(t, "the expired message", func() bool { return w.depth(parkedQueue) == 1 })
	w.cli("parked", "list").expect(0, `key "a.b"`, "expired")

	for _, queue := range w.queues { // or the twins would expire it before the test reads it
		w.patchTwin(queue, `{"respectTtlEnabled":false}`)
	}
	w.cli("parked", "replay").expect(0, "replayed 1 message")
	for _, queue := range w.queues {
		if got := w.restoreTwin(queue, 1)[0]; got.Expiration != "50" || got.RoutingKey != "a.b" || len(got.Headers) != 1 {
			t.Errorf("%s got %+v", queue, got)
		}
	}
}

func TestAwkwardMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.fanout", "", "q", nil)
	w.bridge()
	death := amqp.Table{"count": int64(2), "queue": "a", "time": time.Unix(5, 0), "routing-keys": []any{"k", "cc"}, "inner": amqp.Table{}}
	messages := []amqp.Publishing{
		{},
		{Body: []byte{0}, DeliveryMode: amqp.Transient},
		{Body: bytes.Repeat([]byte{0xfe}, 16<<20), ContentType: "text/plain"},
		{Body: []byte("\x1f\x8b"), ContentType: "application/json", ContentEncoding: "gzip"},
		{Headers: amqp.Table{"x-death": []any{death, death}}},
		{Headers: amqp.Table{"x-death": "a plain string"}},
		{Headers: amqp.Table{"huge": -math.MaxFloat64, "decimal": amqp.Decimal{Scale: 255, Value: -1}, "empty": "", "past": time.Unix(-1, 0)}},
		{Expiration: "4294967297", Priority: 255, Timestamp: time.Unix(1_700_000_000_000, 0)},
		{Headers: amqp.Table{"n\xffme": "v\xfflue"}, MessageId: "\xff", CorrelationId: "\xfe", Type: "\xfd", AppId: "\xfc", ReplyTo: "amq.rabbitmq.x*"},
	}
	for _, m := range messages {
		w.publish(message{"amq.fanout", "k\xff", m})
	}
	got := w.restoreTwin("q", len(messages))
	for _, want := range w.peek("q", len(messages)) {
		for i, candidate := range got { // on RabbitMQ 4 the one with a priority may overtake
			if candidate.Priority == want.Priority {
				assertSameMessage(t, candidate, want)
				got = append(got[:i], got[i+1:]...)
				break
			}
		}
	}
	if len(got) != 0 {
		t.Errorf("%d messages have no original", len(got))
	}
}

// Such a message is delivered at once or not at all, so it may cross or be parked.
func TestAnExpirationOfZeroIsNotLostOnTheWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.fanout", "", "q", nil)
	w.bridge()
	w.patchTwin("q", `{"respectTtlEnabled":false}`)
	m := text("amq.fanout", "", "now")
	m.Expiration = "0"
	w.publish(m)
	eventually(t, "the message", func() bool { return w.twinDepth("q")+w.depth(parkedQueue) == 1 })
	w.cli("parked", "replay").expect(0)
	if got := w.takeTwin("q")[0]; got.Header.TTL != time.Millisecond || got.ApplicationProperties["amqp_expiration"] != "0" {
		t.Errorf("got %+v, %v", got.Header, got.ApplicationProperties)
	}
}
