//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// peek reads count messages from a RabbitMQ queue, and leaves them there.
func (w *world) peek(queue string, count int) []*amqpside.Message {
	w.t.Helper()
	conn := w.dialTap()
	defer conn.Close()
	consumer, err := conn.Consume(w.t.Context(), queue, count)
	check(w.t, err)
	messages := make([]*amqpside.Message, count)
	for i := range messages {
		select {
		case d := <-consumer.Deliveries():
			messages[i] = &d.Message
		case <-time.After(patience):
			w.t.Fatalf("queue %s has %d messages, want %d", queue, i, count)
		}
	}
	return messages
}

// restoreTwin reads count messages from a twin and maps them back.
func (w *world) restoreTwin(queue string, count int) []*amqpside.Message {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	conn, err := amqp10.Dial(ctx, amqp10.Options{Nodes: []amqp10.Node{{Address: w.sandbox.AMQPAddr()}}})
	check(w.t, err)
	defer conn.Close()
	receiver, err := conn.NewReceiver(ctx, amqp10.Source{Name: queue}, 10)
	check(w.t, err)
	messages := make([]*amqpside.Message, count)
	for i := range messages {
		d, err := receiver.Receive(ctx)
		check(w.t, err)
		check(w.t, receiver.Accept(ctx, d))
		messages[i], err = mapper.Restore(d.Message)
		check(w.t, err)
	}
	return messages
}

func assertSameMessage(t testing.TB, got, want *amqpside.Message) {
	t.Helper()
	if !bytes.Equal(got.Body, want.Body) {
		t.Errorf("the body of %d bytes arrived as %d other bytes", len(want.Body), len(got.Body))
	}
	a, b := *got, *want
	if a.Body, b.Body = nil, nil; !reflect.DeepEqual(a, b) {
		t.Errorf("got  %#v\nwant %#v", a, b)
	}
}

func (w *world) richMessage() message {
	_, username, _ := w.login()
	return message{"amq.topic", "a.b", amqp.Publishing{
		ContentType: "application/json", ContentEncoding: "utf-8", DeliveryMode: amqp.Persistent, Priority: 3,
		CorrelationId: "c-1", ReplyTo: "replies", Expiration: "600000", MessageId: "m-1", Timestamp: time.Unix(1700000000, 0),
		Type: "order.created", UserId: username, AppId: "shop", Body: []byte(`{"n":1}`),
		Headers: amqp.Table{
			"text": "O'Brien", "yes": true, "int8": int8(-8), "int16": int16(-16), "int32": int32(-32), "int64": int64(math.MinInt64),
			"uint8": uint8(255), "uint16": uint16(65535), "uint32": uint32(math.MaxUint32), "float": float32(1.5), "double": 0.1,
			"decimal": amqp.Decimal{Scale: 2, Value: 314}, "time": time.Unix(1, 0), "void": nil,
			"bytes": []byte{0, 0xff}, "text bytes": []byte("abc"), "latin1": "caf\xe9",
			"array": []any{int32(1), "two", []any{}}, "table": amqp.Table{"nested": amqp.Table{"n": int64(1)}},
			"content-type": "mine", "amqp_exchange": "forged", "CC": []any{"other"},
		},
	}}
}

func TestEveryPropertyAndHeaderArrives(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	w.bind("amq.topic", "#", "raw", nil)
	w.bridge()
	w.publish(w.richMessage())
	assertSameMessage(t, w.restoreTwin("q", 1)[0], w.peek("q", 1)[0])

	raw := w.takeTwin("raw")[0]
	for name, want := range map[string]any{
		"amqp_exchange": "amq.topic", "amqp_routing_key": "a.b", "amqp_app_id": "shop", "amqp_h_amqp__exchange": "forged",
		"text": "O'Brien", "yes": true, "int32": int32(-32), "double": 0.1, "content-type": "mine", "amqp_h_content_2Dtype": "mine",
		"decimal": `{"amqp_type":"decimal","value":"314","scale":2}`,
	} {
		if got := raw.ApplicationProperties[name]; got != want {
			t.Errorf("property %s is %#v, want %#v", name, got, want)
		}
	}
	p := raw.Properties
	if sentTo(raw) != "topic://amq.topic/a/b" || *p.ReplyTo != "replies" || raw.Annotations["x-opt-jms-reply-to"] != int8(0) ||
		*p.Subject != "order.created" || p.MessageID != "m-1" ||
		*p.ContentType != "application/json" || raw.Header.TTL != 10*time.Minute || !raw.Header.Durable || raw.Header.Priority != 3 {
		t.Errorf("header %+v, properties %+v", raw.Header, p)
	}
}

func TestWhatCannotBeSentIsParkedWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "a.#", "q", nil)
	w.bind("amq.topic", "other", "copied", nil)
	bridge := w.bridge()
	w.patchTwin("q", `{"maxMsgSize":5000}`)
	large, hidden := w.richMessage(), text("amq.topic", "unbound", "by BCC")
	large.Body = bytes.Repeat([]byte("x"), 10_000)
	hidden.Headers = amqp.Table{"BCC": []any{"a"}}
	w.publish(large, hidden, text("amq.topic", "a", "after"))
	w.awaitTwin("q", 1)
	parked := w.peek(parkedQueue, 2)
	bridge.stop()
	// The large one is tried by name too, so the other may be parked first.
	slices.SortFunc(parked, func(a, b *amqpside.Message) int { return len(b.Body) - len(a.Body) })

	first, err := tap.OpenEnvelope(parked[0])
	check(t, err)
	assertSameMessage(t, &first.Message, w.peek("q", 1)[0])
	if !slices.Equal(first.Owed, []string{"q"}) || !strings.Contains(first.Reason, "too large") {
		t.Errorf("owed to %q because %q", first.Owed, first.Reason)
	}
	second, err := tap.OpenEnvelope(parked[1])
	check(t, err)
	if !strings.Contains(second.Reason, "no binding explains") {
		t.Errorf("parked because %q", second.Reason)
	}
	if got := twinBodies(w.takeTwin("q")); !slices.Equal(got, []string{"after"}) {
		t.Errorf("the twin holds %q", got)
	}
	if w.twinDepth("copied") != 1 || w.depth("copied") != 1 {
		t.Error("the copy that could be sent did not arrive exactly once")
	}
}

// rabbitAsTarget returns a second vhost that stands in for the target.
func rabbitAsTarget(t testing.TB) *world {
	t.Helper()
	rabbit.NeedVersion(t, 4, 0) // for these AMQP 1.0 addresses
	target := newWorld(t)
	target.exchange("topicbridge", "direct", nil)
	return target
}

func TestPublisherAgainstRabbitMQ(t *testing.T) {
	t.Parallel()
	w := rabbitAsTarget(t)
	w.bind("topicbridge", "news/é %2F/#", "by topic", nil)
	w.queue("a/b", nil)
	w.queue("full", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
	address, username, password := w.login()
	options := amqp10.Options{Dialect: amqp10.RabbitMQ, Nodes: []amqp10.Node{{Address: address, Username: username, Password: password, Vhost: w.vhost}}}
	publisher, err := amqp10.DialPublisher(t.Context(), options)
	check(t, err)
	defer publisher.Close()

	for _, c := range []struct {
		to      topicside.Destination
		size    int
		refused bool
		kind    topicside.RefusalKind
	}{
		{to: topicside.Destination{Name: "news/é %2F/#"}},
		{to: topicside.Destination{Name: "nobody"}, refused: true, kind: topicside.Unsubscribed},
		{to: topicside.Destination{Name: "full", Queue: true}, refused: true, kind: topicside.Transient},
		{to: topicside.Destination{Name: "a/b", Queue: true}, size: 17 << 20, refused: true, kind: topicside.Permanent},
		{to: topicside.Destination{Name: "a/b", Queue: true}, size: 1 << 20},
	} {
		receipt, err := publisher.Send(t.Context(), c.to, &topicside.Message{Durable: true, Body: make([]byte, c.size)})
		if err == nil {
			err = receipt.Wait(t.Context())
		}
		if refusal, ok := errors.AsType[*topicside.Refusal](err); (err != nil) != c.refused || c.refused && (!ok || refusal.Kind != c.kind) {
			t.Errorf("%v, %d bytes: got %#v", c.to, c.size, err)
		}
	}
	if w.depth("by topic") != 1 || w.depth("a/b") != 1 {
		t.Error("the accepted messages are not in their queues")
	}

	options.Nodes[0].Password = "wrong"
	if _, err := amqp10.DialPublisher(t.Context(), options); !errors.Is(err, amqp10.ErrRefused) {
		t.Errorf("with a wrong password: %v", err)
	}
}

func TestBridgeIntoRabbitMQHoldsWhatIsReleased(t *testing.T) {
	t.Parallel()
	target, w := rabbitAsTarget(t), newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.target = "target {\nurls = [\"" + rabbit.VhostURL(target.vhost) + "\"]\ndialect = \"rabbitmq\"\n}"
	bridge := w.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	w.publish(numbered("amq.direct", "k", 0, 1000)...)
	bridge.awaitLog("the target released it", 2)

	target.bind("topicbridge", "amq.direct/k", "q", nil)
	eventually(t, "the messages", func() bool { return target.depth("q") >= 1000 })
	bridge.stop()
	if got, want := bodies(target.take("q")), bodies(w.take("q")); !slices.Equal(got, want) {
		t.Errorf("the target has %d messages, or has them out of order", len(got))
	}
}
