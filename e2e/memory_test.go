//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside/tap"
)

const smallMemory = `max_memory = "1MiB"`

// growingBodies are small, then large, and then small again. One is larger than smallMemory.
func growingBodies() (all []string) {
	for _, run := range []struct{ count, size int }{{10, 10}, {8, 200_000}, {1, 1_500_000}, {10, 10}} {
		for range run.count {
			all = append(all, strings.Repeat(fmt.Sprintf("%10d", len(all)), run.size/10))
		}
	}
	return all
}

func (w *world) publishBodies(exchange, key string, all []string) {
	w.t.Helper()
	messages := make([]message, len(all))
	for i, body := range all {
		messages[i] = text(exchange, key, body)
	}
	w.publish(messages...)
}

func TestAConsumerHoldsNoMoreThanItsShareOfMemory(t *testing.T) {
	t.Parallel()
	const maxMemory = 1 << 20
	w := newWorld(t)
	w.queue("q", amqp.Table{"x-queue-type": "quorum"})
	want := growingBodies()
	w.publishBodies("", "q", want)
	options := w.tapOptions()
	options.MaxMemory = maxMemory
	conn, err := tap.Dial(t.Context(), options)
	check(t, err)
	defer conn.Close()
	consumer, err := conn.Consume(t.Context(), "q", 1000)
	check(t, err)
	eventually(t, "RabbitMQ to send all, and still to answer", func() bool {
		depth, err := conn.Inspect(t.Context(), "q")
		check(t, err)
		return depth.Ready == 0
	})

	var got []string
	for deliveries := consumer.Deliveries(); len(got) < len(want); {
		eventually(t, "a delivery", func() bool { return len(deliveries) > 0 })
		var last *tap.Delivery
		count, size := 0, 0
		for ; len(deliveries) > 0; count++ {
			last = <-deliveries
			size += len(last.Body)
			got = append(got, string(last.Body))
		}
		if count > 1 && size > maxMemory/2 {
			t.Errorf("it held %d bytes in %d messages", size, count)
		}
		check(t, consumer.AckThrough(t.Context(), last.Tag))
	}
	assertSequence(t, "what was consumed", got, want)
}

func TestAHeldDrainStarvesNoOtherFeedOfMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("held", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1})
	w.queue("drained", nil)
	w.bind("amq.direct", "k", "mirrored", nil)
	w.source, w.rules = smallMemory, "queue \"held\" { mode = \"drain\" }\nqueue \"drained\" { mode = \"drain\" }"
	bridge := w.bridge()
	w.patchTwin("held", `{"maxMsgSpoolUsage":2}`)
	filler := strings.Repeat("x", 400_000)
	held := []string{filler, filler, filler, filler, filler, filler, filler, filler, filler, filler}
	w.publishBodies("", "held", held)
	bridge.awaitLog("holding messages", 1)

	want := growingBodies()
	w.publishBodies("amq.direct", "k", want)
	w.publishBodies("", "drained", want)
	for _, queue := range []string{"mirrored", "drained"} {
		w.awaitTwin(queue, len(want))
		assertSequence(t, "the twin of "+queue, twinBodies(w.takeTwin(queue)), want)
	}

	w.enlargeTwin("held")
	w.awaitTwin("held", len(held))
	bridge.stop()
	assertSequence(t, "the twin of held", twinBodies(w.takeTwin("held")), held)
	if strings.Contains(bridge.output(), "delivery limit") || w.depth(parkedQueue) != 0 {
		t.Error("the stall used up deliveries")
	}
}

func TestWithoutATemporaryDirectoryTheBridgeWarnsAndGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = smallMemory
	w.bridge().stop()
	want := growingBodies()
	w.publishBodies("amq.direct", "k", want)
	cmd := w.command("run")
	cmd.Path, cmd.Args = "/usr/bin/env", append([]string{"env", "TMPDIR=" + filepath.Join(t.TempDir(), "missing")}, cmd.Args...)
	launch(t, cmd).awaitLog("exceeding max_memory", 1)
	w.awaitTwin("q", len(want))
	assertSequence(t, "the twin of q", twinBodies(w.takeTwin("q")), want)
}

func TestTheWaysBackAndAReplayKeepOrderInLittleMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.queue("drained", nil)
	w.source, w.rules = smallMemory, "exchange \"amq.direct\" { return = true }\nqueue \"drained\" { mode = \"drain\" }"
	bridge := w.bridge()
	want := growingBodies()

	var natives []*goamqp.Message
	for _, body := range want {
		natives = append(natives, native(body, nil))
	}
	w.sendNatively("topic://amq.direct/k", natives...)
	w.awaitDepth("q", len(want))
	assertSequence(t, "q", bodies(w.take("q")), want)
	w.takeTwin("q")

	w.publishBodies("", "drained", want)
	w.awaitTwin("drained", len(want))
	w.cutover(`queue "drained" { mode = "mirror" }`).expect(0)
	assertSequence(t, "drained", bodies(w.take("drained")), want)

	w.patchTwin("q", `{"maxMsgSize":1}`)
	w.publishBodies("amq.direct", "k", want)
	bridge.awaitLog("parked a message", len(want))
	w.patchTwin("q", `{"maxMsgSize":10000000}`)
	w.cli("parked", "replay").expect(0)
	assertSequence(t, "the twin of q", twinBodies(w.takeTwin("q")), want)

	// Behind a stray message a replay fetches one at a time, in an order of RabbitMQ's choosing.
	w.publish(text("", parkedQueue, "stray"))
	w.patchTwin("q", `{"maxMsgSize":1}`)
	w.publishBodies("amq.direct", "k", want)
	bridge.awaitLog("parked a message", 2*len(want))
	w.patchTwin("q", `{"maxMsgSize":10000000}`)
	w.cli("parked", "replay").expect(1, "1 still parked")
	assertSequence(t, "the twin of q", slices.Sorted(slices.Values(twinBodies(w.takeTwin("q")))), want)
}
