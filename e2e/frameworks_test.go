//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var expiring = amqp.Table{"x-expires": int32(1_800_000)}

// startProcesses declares what a Celery worker, an oslo.messaging server, a MassTransit bus and an
// anonymous Spring consumer do, each with names of its own.
func (w *world) startProcesses() (queues []string, stop func()) {
	w.t.Helper()
	random := rand.Text()
	hex := fmt.Sprintf("%x", random[:16])
	bus := "host_app_bus_" + strings.NewReplacer("0", "y", "2", "b").Replace(hex[:26])
	declare := func(name, exchange string, autoDelete bool, arguments amqp.Table) {
		_, err := w.channel.QueueDeclare(name, true, autoDelete, false, false, arguments)
		check(w.t, err)
		if exchange != "" {
			check(w.t, w.channel.ExchangeDeclare(exchange, "fanout", false, true, false, false, nil))
			check(w.t, w.channel.QueueBind(name, "", exchange, false, nil))
		}
		queues = append(queues, name)
	}
	declare("w"+random+"@h.celery.pidbox", "celery.pidbox", true, expiring)
	declare("compute_fanout_"+hex, "compute_fanout", false, expiring)
	declare("reply_"+hex, "", false, expiring)
	declare(bus, bus, true, expiring)
	check(w.t, w.channel.ExchangeBind(bus, "k", "amq.direct", false, nil))
	anonymous := "orders.anonymous." + random[:22]
	declare(anonymous, "", true, nil)
	check(w.t, w.channel.QueueBind(anonymous, "k", "amq.direct", false, nil))
	return queues, func() {
		for _, name := range queues {
			_, err := w.channel.QueueDelete(name, false, false, false)
			check(w.t, err)
		}
	}
}

func TestPerProcessQueuesComeAndGoUnnoticed(t *testing.T) {
	t.Parallel()
	for name, withFile := range map[string]bool{"following the broker": false, "with definitions": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "reply_orders", nil)
			first, stopFirst := w.startProcesses()
			if withFile {
				w.useExport()
			}
			bridge := w.bridge()
			w.publishNumbers(0, 5)
			stopFirst()
			w.cli("status", "--format", "json").expect(0, `"drift": []`)

			second, _ := w.startProcesses()
			w.publishNumbers(5, 5)
			w.cli("apply", "--yes").expect(0)
			w.cli("status", "--format", "json").expect(0, `"drift": []`, `"matches_plan": true`)
			w.assertMirrored(bridge)
			w.assertStages(map[string]string{"reply_orders": "mirrored"})
			w.awaitOrphans()
			for _, queue := range slices.Concat(first, second) {
				if w.twinExists(queue) {
					t.Errorf("%s has a twin", queue)
				}
			}
			w.cli("status", "--ready", "off").expect(2, "of a process that uses Celery, is still bound")
		})
	}
}

func TestPerProcessQueuesThatTheReleaseTwinnedLoseNothing(t *testing.T) {
	t.Parallel()
	const mirrored, drained = "w1@h.celery.pidbox", "w2@h.celery.pidbox"
	w := newWorld(t)
	for _, queue := range []string{mirrored, drained} {
		w.queue(queue, expiring)
		w.bind("amq.direct", "k", queue, nil)
	}
	old := w.released().bridge()
	w.released().move(drained, "drain")
	w.publishNumbers(0, 10)
	w.awaitTwin(mirrored, 10)
	w.awaitTwin(drained, 10)
	old.stop()

	// The config gives neither a mode.
	w.bridge()
	w.awaitOrphans(orphanStatus{Queue: mirrored, Twin: mirrored, Messages: 10})
	w.awaitTapBinding("k", false)
	w.publishNumbers(10, 10)
	w.awaitTwin(drained, 20)
	w.cli("cutover", "--yes", "--quiet", "50ms").expect(0)
	for _, queue := range w.queues {
		w.assertSameBodies("queue "+queue, bodies(w.take(queue)), numbers(0, 20))
	}
}
