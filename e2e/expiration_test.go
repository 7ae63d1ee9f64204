//go:build e2e

package e2e

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestMessagesThatWaitByTheirExpirationComeBackFromADrainingQueue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("later", "fanout", nil)
	w.queue("delay", amqp.Table{"x-dead-letter-exchange": "amq.direct"})
	w.bind("later", "", "delay", nil)
	w.bind("amq.direct", "a", "qa", nil)
	w.bind("amq.direct", "b", "qb", nil)
	w.bridge()
	w.cutover(`queue "*" { mode = "drain" }`).expect(0)
	for _, key := range []string{"a", "b"} {
		m := text("later", key, "for "+key)
		m.Expiration = "3000" // several of the drain's checks
		w.publish(m)
	}
	w.assertTwinHolds("qa", "for a")
	w.assertTwinHolds("qb", "for b")
	w.assertTwinHolds("delay")
}
