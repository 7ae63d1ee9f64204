//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// privateNode boots a broker that the test may stop.
func privateNode(t *testing.T) *devbroker.Broker {
	return devbroker.StartFor(t, devbroker.Options{Private: true, Log: os.Stderr})
}

// These faults strike a whole node, so they have one to themselves.
func TestFaultsOfRabbitMQItself(t *testing.T) {
	t.Parallel()
	node := privateNode(t)
	eval := func(t *testing.T, erlang string) {
		_, err := node.Ctl(t.Context(), "eval", erlang)
		check(t, err)
	}

	t.Run("memory alarm during shutdown", func(t *testing.T) {
		w := newWorldOn(t, node)
		w.bind("amq.topic", "#", "q", nil)
		w.bridge().stop()
		w.patchTwin("q", `{"maxMsgSize":1000}`)
		w.publish(text("amq.topic", "k", "before"), text("amq.topic", "k", string(make([]byte, 2000))), text("amq.topic", "k", "after"))
		eval(t, "vm_memory_monitor:set_vm_memory_high_watermark({absolute, 1}).")
		bridge := w.bridge() // it cannot park the second message
		w.awaitTwin("q", 1)
		bridge.stop()
		eval(t, "vm_memory_monitor:set_vm_memory_high_watermark(0.6).")

		bridge = w.bridge()
		w.awaitTwin("q", 2)
		// The queue's depth would not do: the blocked attempt may have arrived once the alarm cleared.
		bridge.awaitLog("parked a message", 1)
		bridge.stop()
		w.assertTwinHolds("q", "before", "after")
		if tapped, parked := w.depth(tapQueue), w.depth(parkedQueue); tapped != 0 || parked == 0 {
			t.Errorf("%d messages are left in the tap, and %d are parked", tapped, parked)
		}
	})

	t.Run("an outage longer than consumer_timeout", func(t *testing.T) {
		eval(t, "application:set_env(rabbit, consumer_timeout, 500), application:set_env(rabbit, channel_tick_interval, 100).")
		s := newStream(newWorldOn(t, node))
		link := newProxy(t, s.sandbox.AMQPAddr())
		s.target = s.sandboxTarget(link.address, "")
		bridge := s.bridge()
		link.set(down)
		s.send(300)
		bridge.awaitLog("delivery acknowledgement on channel", 2)
		eval(t, "application:set_env(rabbit, consumer_timeout, 1800000).")
		link.set(fair)
		s.settle(bridge, 2, 0)
	})

	// Last, because a node that has just restarted may refuse new quorum queues.
	t.Run("restart", func(t *testing.T) {
		s := newStream(newWorldOn(t, node))
		link := newProxy(t, s.sandbox.AMQPAddr())
		s.target = s.sandboxTarget(link.address, "")
		bridge := s.bridge()
		link.set(slow)
		s.send(3000)
		s.awaitTwin("q", 1)
		check(t, node.Stop(t.Context()))
		link.set(fair)
		check(t, node.Restart(t.Context()))
		s.connect()
		s.settle(bridge, 3, 0) // RabbitMQ may also forget acknowledgements that it had not yet written
	})
}
