//go:build e2e

package e2e

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestNoYesWhileAReplacedTwinIsLeft(t *testing.T) {
	t.Parallel()
	const (
		returned   = `exchange "docs" { return = true }` + "\n"
		byEndpoint = `queue "q" { selector_by = "endpoint" }`
	)
	for name, c := range map[string]struct{ before, after, kind, collection string }{
		"by a queue":          {byEndpoint, "", "topic endpoint", "topicEndpoints"},
		"by a topic endpoint": {"", byEndpoint, "queue", "queues"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.exchange("docs", "headers", nil)
			w.bind("docs", "", "q", amqp.Table{"format": "pdf"})
			w.rules = c.before
			w.bridge().stop()
			w.rules = returned + c.after
			w.bridge()
			left := c.kind + ` "q" is left from an earlier twin`
			w.cli("status", "--ready", "docs").expect(2, left)
			w.readyOff().expect(2, left)
			w.configure("DELETE /" + c.collection + "/q")
			w.cli("status", "--ready", "docs").expect(0)
		})
	}
}

func TestATwinDoesNotFallBackOnSomebodysQueue(t *testing.T) {
	t.Parallel()
	const occupied = `"ledger" is on the target already`
	w := newWorld(t)
	w.bind("amq.direct", "k", "ledger", nil)
	w.configure(`POST /queues {"queueName":"ledger","ingressEnabled":true,"egressEnabled":true,"permission":"consume"}`)
	w.sendNatively("queue://ledger", native("the only one", nil))
	w.rules = `queue "ledger" { twin = "legacy.ledger" }`
	bridge := w.bridge()
	w.rules = ""
	w.reload(bridge)
	w.publish(text("amq.direct", "k", "original"))
	w.with(inMode("ledger", "drain")).cli("cutover", "--yes").expect(0, occupied)
	w.assertTwinHolds("ledger", "the only one")
	w.assertTwinHolds("legacy.ledger", "original")
}

func TestATwinFallsBackOnANameThatApplyHasPrepared(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.rules = `queue "q" { twin = "ledger" }`
	bridge := w.bridge()
	w.rules = ""
	w.cli("apply", "--yes").expect(0)
	w.sendNatively("queue://q", native("early", nil))
	w.reload(bridge)
	eventually(t, "the old twin to be unsubscribed", func() bool { return len(w.twinSubscriptions("ledger")) == 0 })
	w.publish(text("amq.direct", "k", "copy"))
	w.assertTwinHolds("q", "early", "copy")
}
