//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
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
func growingBodies() (all [][]byte) {
	for _, run := range []struct{ count, size int }{{10, 10}, {8, 200_000}, {1, 1_500_000}, {10, 10}} {
		for range run.count {
			all = append(all, bytes.Repeat(fmt.Appendf(nil, "%10d", len(all)), run.size/10))
		}
	}
	return all
}

func (w *world) publishBodies(exchange, key string, all [][]byte) {
	w.t.Helper()
	messages := make([]message, len(all))
	for i, body := range all {
		messages[i] = text(exchange, key, string(body))
	}
	w.publish(messages...)
}

func assertBodies(t testing.TB, got []string, want [][]byte) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d messages, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != string(want[i]) {
			t.Fatalf("message %d is %.10q, of %d bytes", i, got[i], len(got[i]))
		}
	}
}

func TestAConsumerHoldsNoMoreThanItsShareOfMemory(t *testing.T) {
	t.Parallel()
	const maxMemory = 1 << 20
	w := newWorld(t)
	w.queue("q", amqp.Table{"x-queue-type": "quorum"})
	want := growingBodies()
	w.publishBodies("", "q", want)
	address, username, password := w.login()
	conn, err := tap.Dial(t.Context(), tap.Options{
		Vhost: w.vhost, Nodes: []tap.Node{{Address: address, Username: username, Password: password}}, MaxMemory: maxMemory,
	})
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
	assertBodies(t, got, want)
}

func TestAHeldDrainStarvesNoOtherFeedOfMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("held", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1})
	w.queue("drained", nil)
	w.bind("amq.direct", "k", "mirrored", nil)
	w.source, w.rules = smallMemory, "queue \"held\" { mode = \"drain\" }\nqueue \"drained\" { mode = \"drain\" }"
	bridge := w.bridge()
	w.semp(http.MethodPatch, "/config"+twinPath("held"), `{"maxMsgSpoolUsage":2}`)
	filler := bytes.Repeat([]byte("x"), 400_000)
	held := [][]byte{filler, filler, filler, filler, filler, filler, filler, filler, filler, filler}
	w.publishBodies("", "held", held)
	bridge.awaitLog("holding messages", 1)

	want := growingBodies()
	w.publishBodies("amq.direct", "k", want)
	w.publishBodies("", "drained", want)
	for _, queue := range []string{"mirrored", "drained"} {
		w.awaitTwin(queue, len(want))
		assertBodies(t, twinBodies(w.takeTwin(queue)), want)
	}

	w.semp(http.MethodPatch, "/config"+twinPath("held"), `{"maxMsgSpoolUsage":100}`)
	w.awaitTwin("held", len(held))
	bridge.stop()
	assertBodies(t, twinBodies(w.takeTwin("held")), held)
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
	assertBodies(t, twinBodies(w.takeTwin("q")), want)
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
		natives = append(natives, native(string(body), nil))
	}
	w.sendNatively("topic://amq.direct/k", natives...)
	eventually(t, "the returned messages", func() bool { return w.depth("q") == len(want) })
	assertBodies(t, bodies(w.take("q")), want)
	w.takeTwin("q")

	w.publishBodies("", "drained", want)
	w.awaitTwin("drained", len(want))
	w.cutover(`queue "drained" { mode = "mirror" }`).expect(0)
	assertBodies(t, bodies(w.take("drained")), want)

	w.semp(http.MethodPatch, "/config"+twinPath("q"), `{"maxMsgSize":1}`)
	w.publishBodies("amq.direct", "k", want)
	bridge.awaitLog("parked a message", len(want))
	w.semp(http.MethodPatch, "/config"+twinPath("q"), `{"maxMsgSize":10000000}`)
	w.cli("parked", "replay").expect(0)
	assertBodies(t, twinBodies(w.takeTwin("q")), want)

	// Behind a stray message a replay fetches one at a time, in an order of RabbitMQ's choosing.
	w.publish(text("", parkedQueue, "stray"))
	w.semp(http.MethodPatch, "/config"+twinPath("q"), `{"maxMsgSize":1}`)
	w.publishBodies("amq.direct", "k", want)
	bridge.awaitLog("parked a message", 2*len(want))
	w.semp(http.MethodPatch, "/config"+twinPath("q"), `{"maxMsgSize":10000000}`)
	w.cli("parked", "replay").expect(1, "1 still parked")
	assertBodies(t, slices.Sorted(slices.Values(twinBodies(w.takeTwin("q")))), want)
}
