//go:build e2e

package e2e

import (
	"net/http"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// withAlternate makes the direct exchange x, whose alternate feeds the queue q.
func (w *world) withAlternate() {
	w.exchange("rest", "fanout", nil)
	w.exchange("x", "direct", amqp.Table{"alternate-exchange": "rest"})
	w.bind("rest", "", "q", nil)
}

func TestAMovedQueuesNewBindingIsNotTakenForItsAlternate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withAlternate()
	bridge := w.bridge()
	w.move("q", "moved")
	w.cli("status", "--ready", "x").expect(0)
	w.bind("x", "new", "q", nil)
	w.publish(numbered("x", "new", 0, 20)...)
	w.cli("status", "--ready", "x").expect(2, "has a new binding")
	w.assertOnce("q", numbers(0, 20), bridge)
}

func TestWhatAReboundQueueGotWhileNoBridgeRanArrivesOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("x", "direct", nil)
	w.bind("x", "k", "q", nil)
	w.bridge().stop()
	w.move("q", "moved")
	backup := w.export()
	w.bind("x", "k", "q", nil)
	w.publish(numbered("x", "k", 0, 20)...)

	// Only the legacy queue gets these, and the backup hides that the tap had lost its binding.
	check(t, w.channel.ExchangeDelete("x", false, false))
	w.exchange("x", "direct", nil)
	w.bind("x", "k", "q", nil)
	w.publish(numbered("x", "k", 20, 20)...)
	w.api(http.MethodPost, "definitions", "", backup)
	w.publish(numbered("x", "k", 40, 20)...)

	bridge := w.bridge()
	w.awaitDepth("q", 0)
	w.assertOnce("q", numbers(0, 60), bridge)
}

func TestWhatADrainingQueueNoLongerGetsReachesTheAlternatesTwin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withAlternate()
	w.bind("x", "k", "draining", nil)
	w.bridge().stop()
	w.move("q", "moved")
	w.move("draining", "drain")
	w.unbind("x", "k", "draining")
	w.publish(numbered("x", "k", 0, 20)...)
	w.assertOnce("q", numbers(0, 20), w.bridge())
}

func TestASkippedQueueThatGoesBehindAnotherExchangeIsABlindInterval(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.withAlternate()
	w.exchange("in", "fanout", nil)
	check(t, w.channel.ExchangeBind("x", "", "in", false, nil))
	w.bind("in", "", "audit", nil)
	w.bind("x", "k", "skipped", nil)
	w.rules = inMode("skipped", "skip")
	w.bridge().stop()
	w.deleteQueue("skipped")
	w.bridge().awaitLog(`msg="blind interval" vhost=`+w.vhost+" queue=q ", 1)
}
