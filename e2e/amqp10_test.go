//go:build e2e

package e2e

import (
	"reflect"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// amqp10Session is on RabbitMQ.
func (w *world) amqp10Session() *goamqp.Session {
	w.t.Helper()
	w.broker.NeedVersion(w.t, 4, 0) // for AMQP 1.0 without a plugin
	address, username, password := w.login()
	options := goamqp.ConnOptions{HostName: "vhost:" + w.vhost, SASLType: goamqp.SASLTypePlain(username, password)}
	_, session, err := dialAMQP10(w.t, address, options)
	check(w.t, err)
	return session
}

func (w *world) publishOverAMQP10(address string, messages ...*goamqp.Message) {
	w.t.Helper()
	sendAll(w.t, w.amqp10Session(), address, messages)
}

func (w *world) takeOverAMQP10(queue string, count int) []*goamqp.Message {
	w.t.Helper()
	receiver, err := w.amqp10Session().NewReceiver(w.t.Context(), "/queues/"+queue, nil)
	check(w.t, err)
	return accept(w.t, receiver, count)
}

func amqp10Samples() []*goamqp.Message {
	uuid := goamqp.UUID{0: 0xab, 15: 1}
	return []*goamqp.Message{
		{Value: "hello"},
		{Value: ""},
		{Value: strings.Repeat("é", 200)},
		{Value: goamqp.Symbol("symbol")},
		{Value: []byte{0xff, 0}},
		{Value: goamqp.Null{}},
		{Value: int32(-7)},
		{Value: map[string]any{"customer": uuid, "total": int64(7), "lines": []any{1.5, nil, map[any]any{int32(1): true}}}},
		{Value: []any{"list", uint64(1) << 63, time.UnixMilli(1_700_000_000_123)}},
		{Sequence: [][]any{{"first", int32(1)}, {true}}},
		{Value: "signed", Footer: goamqp.Annotations{"x-opt-signature": []byte{1, 2}}},
		{Sequence: [][]any{{"signed"}}, Footer: goamqp.Annotations{"x-opt-signature": "s"}},
		{Value: "ids", Properties: &goamqp.MessageProperties{MessageID: uuid, CorrelationID: uuid}},
		{
			Value:  `{"n":1}`,
			Header: &goamqp.MessageHeader{Durable: true, Priority: 7, TTL: time.Hour},
			Properties: &goamqp.MessageProperties{
				MessageID: "m-1", CorrelationID: "c-1", GroupID: new("group"), ContentType: new("application/json"),
				ContentEncoding: new("utf-8"), CreationTime: new(time.Unix(1_700_000_000, 0)),
			},
			ApplicationProperties: map[string]any{"text": "t", "yes": true, "byte": int8(-1), "int": int32(-32), "long": int64(64), "double": 0.1},
		},
	}
}

// assertAlike compares what AMQP 1.0 consumers got. The bridge adds application properties of its own.
func assertAlike(t testing.TB, where string, got, want []*goamqp.Message) {
	t.Helper()
	essence := func(m *goamqp.Message) []any {
		var p goamqp.MessageProperties
		if m.Properties != nil {
			p = *m.Properties
			p.To = nil
		}
		own := map[string]any{}
		for name, value := range m.ApplicationProperties {
			if !strings.HasPrefix(name, "amqp_") && !strings.HasPrefix(name, "x-") {
				own[name] = value
			}
		}
		return []any{m.Data, m.Value, m.Sequence, m.Footer, p, own, m.Header.Durable}
	}
	if len(got) != len(want) {
		t.Fatalf("%s has %d messages, want %d", where, len(got), len(want))
	}
	for i := range want {
		if got, want := essence(got[i]), essence(want[i]); !reflect.DeepEqual(got, want) {
			t.Errorf("%s, message %d:\ngot  %+v\nwant %+v", where, i, got, want)
		}
	}
}

func TestMessagesPublishedOverAMQP10ArriveAsTheyWereSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, queue := range []string{"mirrored", "rolled-back"} {
		w.bind("amq.direct", "k", queue, nil)
	}
	w.bind("amq.direct", "other", "replayed", nil)
	// The return path sees every copy, and must know each for the bridge's own.
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge()
	w.patchTwin("replayed", `{"maxMsgSize":1}`)
	samples := amqp10Samples()
	count := len(samples)
	w.publishOverAMQP10("/exchanges/amq.direct/k", samples...)
	w.publishOverAMQP10("/exchanges/amq.direct/other", samples...)

	want := w.takeOverAMQP10("mirrored", count)
	w.awaitTwin("mirrored", count)
	assertAlike(t, "the twin", w.takeTwin("mirrored"), want)

	eventually(t, "the parked messages", func() bool { return w.depth(parkedQueue) == count })
	w.patchTwin("replayed", `{"maxMsgSize":10000}`)
	w.cli("parked", "replay").expect(0)
	assertAlike(t, "the twin after a replay", w.takeTwin("replayed"), want)

	w.cutover(`queue "rolled-back" { mode = "drain" }`).expect(0)
	w.awaitTwin("rolled-back", count)
	w.cutover(`queue "rolled-back" { mode = "mirror" }`).expect(0)
	assertAlike(t, "the queue after a rollback", w.takeOverAMQP10("rolled-back", count), want)
	if returned := w.depth("mirrored"); returned != 0 {
		t.Errorf("%d of the bridge's own copies came back", returned)
	}
}

// The docs list what RabbitMQ's conversion leaves of each of these.
func TestWhatRabbitMQConvertsArrivesConverted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge()
	long := strings.Repeat("i", 300)
	w.publishOverAMQP10("/exchanges/amq.direct/k",
		&goamqp.Message{Value: "x", Properties: &goamqp.MessageProperties{MessageID: []byte{0xff}, CorrelationID: long, ReplyTo: new("/queues/q")}},
		&goamqp.Message{
			Data:   [][]byte{[]byte("two "), []byte("sections")},
			Footer: goamqp.Annotations{"x-opt-signature": "s"},
			Properties: &goamqp.MessageProperties{
				MessageID: uint64(7), CorrelationID: goamqp.UUID{15: 1}, Subject: new("subject"), GroupID: new("group"), CreationTime: new(time.UnixMilli(1_700_000_000_123)),
			},
			Annotations:           goamqp.Annotations{"x-opt-tenant": "acme"},
			ApplicationProperties: map[string]any{"ulong": uint64(5), "symbol": goamqp.Symbol("s")},
		})
	w.publish(message{"amq.direct", "k", amqp.Publishing{Type: "amqp-1.0", Body: []byte("\x00Sw\xa1\x09cut")}})
	w.awaitTwin("q", 3)
	twin := w.takeTwin("q")
	typed, converted, posing := twin[0], twin[1], twin[2]
	for what, c := range map[string]struct{ got, want any }{
		"binary id":         {typed.Properties.MessageID, []byte{0xff}},
		"long id":           {typed.Properties.CorrelationID, long},
		"reply-to":          {typed.Properties.ReplyTo, new("q")},
		"data sections":     {converted.Data, [][]byte{[]byte("two sections")}},
		"footer after data": {len(converted.Footer), 0},
		"ulong id":          {converted.Properties.MessageID, "7"},
		"uuid id with data": {converted.Properties.CorrelationID, "urn:uuid:00000000-0000-0000-0000-000000000001"},
		"subject":           {converted.Properties.Subject, (*string)(nil)},
		"group id":          {converted.ApplicationProperties["amqp_app_id"], "group"},
		"creation time":     {converted.Properties.CreationTime.UnixMilli(), int64(1_700_000_000_000)},
		"annotation":        {converted.ApplicationProperties["x-opt-tenant"], "acme"},
		"ulong":             {converted.ApplicationProperties["ulong"], int64(5)},
		"symbol":            {converted.ApplicationProperties["symbol"], "s"},
		"no sections":       {posing.Data, [][]byte{[]byte("\x00Sw\xa1\x09cut")}},
		"its type":          {posing.Properties.Subject, new("amqp-1.0")},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s: got %#v, want %#v", what, c.got, c.want)
		}
	}
}
