//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	encoding "github.com/topicbridge/topicbridge/internal/goamqp"
	"github.com/topicbridge/topicbridge/internal/unconvertible"
)

// RabbitMQ closes the connection of any AMQP 0-9-1 consumer that comes to one of these.
func TestAMessageThatRabbitMQCannotConvertIsParkedAndStopsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "mirrored", nil)
	w.bind("amq.direct", "first", "hurried", nil)
	w.queue("drained", amqp.Table{"x-queue-type": "quorum"})
	w.bind("amq.direct", "other", "drained", nil)
	bridge := w.bridge()
	w.cutover(`queue "drained" { mode = "drain" }`).expect(0)
	bridge.stop()
	_, err := w.channel.QueuePurge(tapQueue, false) // nothing expires behind a marker that was given back
	check(t, err)

	uuid := goamqp.UUID{15: 1}
	messages := []*goamqp.Message{
		native("before", nil),
		{Value: "uuid", Properties: &goamqp.MessageProperties{MessageID: uuid}, ApplicationProperties: map[string]any{"tenant": uuid}},
		native("between", map[string]any{"ulong": uint64(1)}),
		{Data: [][]byte{[]byte("list")}, Annotations: goamqp.Annotations{"x-opt-list": []any{uint64(1)}}},
		native("after", nil),
	}
	expiring := native("expired", map[string]any{"tenant": uuid})
	expiring.Header = &goamqp.MessageHeader{TTL: 50 * time.Millisecond}
	w.publishOverAMQP10("/exchanges/amq.direct/first", expiring)
	eventually(t, "the expired message", func() bool { return w.depth(parkedQueue) == 1 })
	w.publishOverAMQP10("/exchanges/amq.direct/k", messages...)
	w.publishOverAMQP10("/queues/drained", messages...)
	bridge = w.cli("run")
	bridge.awaitLog("parked a message", 4)
	// Each close repeats what was in flight, and no repeat comes behind these.
	w.publish(text("amq.direct", "k", "last"), text("", "drained", "last"))
	for _, queue := range []string{"mirrored", "drained"} {
		var firstCopies []string
		eventually(t, "the sound messages of "+queue, func() bool {
			for _, body := range twinBodies(w.takeTwin(queue)) {
				if !slices.Contains(firstCopies, body) {
					firstCopies = append(firstCopies, body)
				}
			}
			return slices.Contains(firstCopies, "last")
		})
		assertSequence(t, queue, firstCopies, []string{"before", "between", "after", "last"})
	}

	w.cli("parked", "replay").expect(1, "run the command again")
	w.cli("parked", "list").expect(0, `key "first"`, "expired", "is a uuid")
	w.cli("parked", "replay").expect(0, "replayed 5 messages")
	for _, queue := range []string{"mirrored", "drained"} {
		twin := w.takeTwin(queue)
		i := slices.IndexFunc(twin, func(m *goamqp.Message) bool { return m.Value == "uuid" })
		if len(twin) != 2 || i < 0 || twin[i].Properties.MessageID != uuid || twin[i].ApplicationProperties["tenant"] != uuid.String() {
			t.Errorf("the twin of %s has %+v", queue, twin)
		}
	}
}

// takeUnconvertible runs a search of a queue that holds count messages, and returns what it took.
func (w *world) takeUnconvertible(queue string, count, window int, isLastChance func(int64) bool) (taken []*amqpside.Message) {
	w.t.Helper()
	w.awaitDepth(queue, count)
	search := unconvertible.Search{
		RabbitMQ: w.tapOptions(),
		Queue:    queue, Ready: count, Window: window, Lookahead: count, IsLastChance: isLastChance,
		Keep: func(_ context.Context, m *amqpside.Message, _ string) error {
			taken = append(taken, m)
			return nil
		},
	}
	check(w.t, search.Run(w.t.Context()))
	return taken
}

func TestASearchTakesWhatRabbitMQCannotConvertOrWouldDrop(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("q", amqp.Table{"x-queue-type": "quorum"})
	const char, decimal = "\x73\x00\x00\x00\xe9", "\x74\x22\x50\x00\x01"
	holding := func(body, encoded string) *goamqp.Message {
		return native(body, map[string]any{"p": encoding.Verbatim([]byte(encoded))})
	}
	large := bytes.Repeat([]byte("x"), 200_000)
	messages := []*goamqp.Message{
		holding("decimal", decimal),
		holding("char", char),
		holding("binary key", "\xc1\x05\x02\xa0\x01k\x41"),
		holding("array of chars", "\xe0\x06\x01"+char),
		native("ulong in a map", map[string]any{"p": map[string]any{"k": uint64(1)}}),
		{Value: encoding.Verbatim([]byte(decimal)), ApplicationProperties: map[string]any{"p": map[any]any{int32(1): true}}},
		native("long name", map[string]any{strings.Repeat("n", 256): goamqp.UUID{}}),
		{Data: [][]byte{large, large}, Annotations: goamqp.Annotations{"x-basic-type": int32(1)}},
		native("array", map[string]any{"p": []goamqp.Symbol{"s"}}),
	}
	w.publishOverAMQP10("/queues/q", messages...)

	if taken := w.takeUnconvertible("q", len(messages), 1, nil); len(taken) > 0 {
		t.Errorf("it read on after a window of sound messages, and took %d", len(taken))
	}
	var got [][]any
	for _, m := range w.takeUnconvertible("q", len(messages), 2, nil) {
		got = append(got, []any{string(m.Body), m.Type, m.Headers["p"]})
	}
	want := [][]any{
		{"char", "", "é"},
		{"array of chars", "", []any{"é"}},
		{"\x00Sw" + decimal, "amqp-1.0", amqpside.Table{"1": true}},
		{string(large) + string(large), "1", nil},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("took %.40q, want %.40q", got, want)
	}
	sound := []string{"decimal", "binary key", "ulong in a map", "long name", "array"}
	w.awaitDepth("q", len(sound))
	assertSequence(t, "what is left", bodies(w.take("q")), sound)

	w.queue("limited", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1})
	w.publish(text("", "limited", "sound"))
	for deliveries := range 2 {
		if taken := w.takeUnconvertible("limited", 1, 1, func(earlier int64) bool { return earlier >= 1 }); len(taken) != deliveries {
			t.Errorf("after %d deliveries it took %d messages", deliveries, len(taken))
		}
	}
}
