//go:build e2e

package e2e

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

func TestMapAndSequenceBodiesSurviveTheWayBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = `exchange "amq.direct" { return = true }`
	w.bridge()
	sent := []*goamqp.Message{
		{Value: map[string]any{"customer": "content", "total": int64(7)}},
		{Sequence: [][]any{{"content", int32(1)}, {true}}},
		{Value: []any{"content", 1.5}},
	}
	w.sendNatively("topic://amq.direct/k", sent...)
	eventually(t, "the returned messages", func() bool { return w.depth("q") == len(sent) })
	for _, returned := range w.peek("q", len(sent)) {
		if !bytes.Contains(returned.Body, []byte("content")) {
			t.Errorf("RabbitMQ got the body %q", returned.Body)
		}
	}
	for _, mode := range []string{"drain", "mirror", "drain"} {
		w.cutover(`queue "q" { mode = "` + mode + `" }`).expect(0)
	}
	w.awaitTwin("q", len(sent))
	for i, got := range w.takeTwin("q") {
		if !reflect.DeepEqual(got.Value, sent[i].Value) || !reflect.DeepEqual(got.Sequence, sent[i].Sequence) {
			t.Errorf("message %d came back as %v %v %q", i, got.Value, got.Sequence, got.Data)
		}
	}
}

func TestABindingThatReplacesAnotherIsTappedBeforeTheFileHasIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "order.*", "q", nil)
	w.useExport()
	bridge := w.bridge()
	traffic := w.produce("amq.topic", "order.new", time.Millisecond)
	w.bind("amq.topic", "order.#", "q", nil)
	bridge.awaitLog("drift", 1)
	w.unbind("amq.topic", "order.*", "q")
	w.awaitTapBinding("order.*", false)
	traffic.awaitMore()
	traffic.end()
	w.assertMirrored(bridge)
}

func TestReplacingABindingUnderTrafficMissesNothing(t *testing.T) {
	t.Parallel()
	for name, withFile := range map[string]bool{"export and reload": true, "following RabbitMQ": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			old, next := "order.*", "order.#"
			w.bind("amq.topic", old, "q", nil)
			var file string
			if withFile {
				file = w.useExport()
			}
			bridge := w.bridge()
			traffic := w.produce("amq.topic", "order.new", time.Millisecond)
			for range 4 {
				traffic.awaitMore()
				w.bind("amq.topic", next, "q", nil)
				w.unbind("amq.topic", old, "q")
				if withFile {
					w.exportTo(file)
					w.reload(bridge)
				}
				w.awaitTapBinding(next, true)
				w.awaitTapBinding(old, false)
				old, next = next, old
			}
			traffic.awaitMore()
			traffic.end()
			w.publish(text("amq.topic", "order.new", "last"))
			w.assertMirrored(bridge)
			w.assertNothingParked()
		})
	}
}

// assertFedOnce checks that the twin of a draining or moved queue, bound with
// the key "k", gets each body once. It stops the bridge.
func (w *world) assertFedOnce(bridge *process, queue string, want []string) {
	w.t.Helper()
	want = slices.Concat(want, w.flushFeeds(queue))
	// Reading while messages arrive would put some into the twin's redelivery delay.
	w.awaitTwin(queue, len(want))
	w.assertOnce(queue, want, bridge)
}

// flushFeeds sends a message down each way to a draining or moved twin. A
// duplicate of an earlier message would arrive ahead of one of them.
func (w *world) flushFeeds(queue string) (bodies []string) {
	w.t.Helper()
	w.publish(text("amq.direct", "k", "last by key"), text("", queue, "last by name"))
	return []string{"last by key", "last by name"}
}

func TestAMovedQueueThatIsBoundAgainGetsEachMessageOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key      string
		withFile bool
	}{
		"the same key":                   {"k", false},
		"the same key, with definitions": {"k", true},
		"a new key":                      {"new", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			if c.withFile {
				w.useExport()
			}
			bridge := w.bridge()
			w.move("q", "moved")
			publish := func(first int) []string {
				w.publish(numbered("amq.direct", c.key, first, 25)...)
				w.publish(numbered("amq.direct", "k", first+25, 25)...)
				return numbers(first, 50)
			}

			w.bind("amq.direct", c.key, "q", nil)
			atOnce := publish(0)
			w.cli("status").expect(2, "bound again")
			if rebound := w.vhostStatus().Rebound; !slices.Equal(rebound, []string{"q"}) {
				t.Errorf("status names %q as bound again", rebound)
			}
			later := publish(50)
			w.assertFedOnce(bridge, "q", slices.Concat(atOnce, later))

			bridge = w.bridge()
			w.move("q", "moved")
			if keys := w.boundKeys("q"); len(keys) > 0 {
				t.Errorf("the cutover left the legacy queue bound with %q", keys)
			}
			w.cli("status").expect(0)
			w.assertFedOnce(bridge, "q", publish(100))
			w.assertNothingParked()
		})
	}
}

// assertBothSidesHold checks the queue "q" and its mirrored twin, after a
// message each way has flushed out whatever could still go round. The queue is
// bound to amq.direct, which returns, with the key "k". It stops the bridge.
func (w *world) assertBothSidesHold(bridge *process, want ...string) {
	w.t.Helper()
	awaitAll := func() {
		w.t.Helper()
		eventually(w.t, "every message in the legacy queue", func() bool { return w.depth("q") >= len(want) })
		w.awaitTwin("q", len(want))
		eventually(w.t, "the return queue to empty", func() bool { return w.twinDepth(returnTwin) == 0 })
	}
	want = slices.Clone(want)
	awaitAll()
	w.sendNatively("topic://amq.direct/k", native("last on the target", nil))
	want = append(want, "last on the target")
	awaitAll()
	w.publish(text("amq.direct", "k", "last on RabbitMQ"))
	want = append(want, "last on RabbitMQ")
	awaitAll()
	bridge.stop()
	w.assertSameBodies("the legacy queue", bodies(w.take("q")), want)
	w.assertSameBodies("the twin", twinBodies(w.takeTwin("q")), want)
	w.assertNothingParked()
}

func TestARepublishedMessageIsANewOne(t *testing.T) {
	t.Parallel()
	republishOnRabbitMQ := func(w *world, more map[string]any) {
		w.sendNatively("topic://amq.direct/k", native("order", nil))
		w.awaitDepth("q", 1)
		got := w.take("q")[0]
		w.takeTwin("q")
		again := amqp.Publishing{Headers: got.Headers, DeliveryMode: got.DeliveryMode, Priority: got.Priority, Body: got.Body}
		maps.Copy(again.Headers, more)
		w.publish(message{got.Exchange, got.RoutingKey, again})
	}
	republishOnTheTarget := func(w *world, more map[string]any) {
		w.publish(text("amq.direct", "k", "order"))
		w.awaitTwin("q", 1)
		got := w.takeTwin("q")[0]
		w.take("q")
		again := &goamqp.Message{Header: got.Header, Properties: got.Properties, ApplicationProperties: got.ApplicationProperties, Data: got.Data}
		maps.Copy(again.ApplicationProperties, more)
		w.sendNatively("topic://amq.direct/k", again)
	}
	attempt := map[string]any{"attempt": int64(2)}
	for name, c := range map[string]struct {
		republish func(*world, map[string]any)
		more      map[string]any
	}{
		"on RabbitMQ, with one more header":   {republishOnRabbitMQ, attempt},
		"on RabbitMQ, unchanged":              {republishOnRabbitMQ, nil},
		"on the target, with one more header": {republishOnTheTarget, attempt},
		"on the target, unchanged":            {republishOnTheTarget, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.rules = `exchange "amq.direct" { return = true }`
			bridge := w.bridge()
			c.republish(w, c.more)
			w.assertBothSidesHold(bridge, "order")
		})
	}
}

func TestADeletedQueuesTapBindingsGoThoughTheDefinitionsHaveThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("alternate", "fanout", nil)
	w.exchange("x", "direct", amqp.Table{"alternate-exchange": "alternate"})
	check(t, w.channel.ExchangeDeclare("fleeting", "direct", true, true, false, false, nil))
	w.bind("alternate", "", "unrouted", nil)
	for _, exchange := range []string{"x", "amq.direct", "fleeting"} {
		w.bind(exchange, "k", "q", nil)
	}
	w.useExport()
	bridge := w.bridge()
	w.deleteQueue("q")
	w.awaitTapBinding("k", false)

	w.publish(numbered("x", "k", 0, 20)...)
	returns := w.channel.NotifyReturn(make(chan amqp.Return, 1))
	confirm, err := w.channel.PublishWithDeferredConfirm("amq.direct", "k", true, false, amqp.Publishing{})
	check(t, err)
	confirm.Wait() // a return comes ahead of its confirm
	if len(returns) == 0 {
		t.Error("a mandatory message that no queue wants was not returned")
	}
	eventually(t, "the auto-delete exchange to go", func() bool { return len(w.exchangesNamed("fleeting")) == 0 })
	if got := w.assertMirrored(bridge); got != 20 {
		t.Errorf("the alternate's queue got %d of 20 messages", got)
	}
}

func TestExclusiveQueuesComingAndGoingParkNothingOfTheAlternates(t *testing.T) {
	t.Parallel()
	const rounds, batch = 4, 25
	w := newWorld(t)
	w.exchange("alternate", "fanout", nil)
	w.exchange("x", "direct", amqp.Table{"alternate-exchange": "alternate"})
	w.bind("alternate", "", "unrouted", nil)
	w.queue("bystander", nil)
	bridge := w.bridge()
	for round := range rounds {
		exclusive, err := w.channel.QueueDeclare("", false, true, true, false, nil)
		check(t, err)
		check(t, w.channel.QueueBind(exclusive.Name, "k", "x", false, nil))
		w.publish(text("x", "k", "before the bridge knows of the exclusive queue"))
		w.awaitReading("bystander", round)
		w.publish(text("x", "k", "for the exclusive queue"))
		w.deleteQueue(exclusive.Name)
		w.publish(numbered("x", "k", round*batch, batch)...)
	}
	eventually(t, "each message to be delivered or parked", func() bool {
		return w.twinDepth("unrouted")+w.depth(parkedQueue) >= rounds*batch
	})
	w.assertNothingParked()
	w.assertMirrored(bridge)
}
