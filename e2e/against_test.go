//go:build e2e

package e2e

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

type changeWitness struct {
	probe.Probe
	DeadLetterOf string `json:"dead_letter_of"`
}

// gets sends the witness, and reports whether it reached the queue.
func (w *world) gets(queue string, witness *changeWitness) bool {
	w.t.Helper()
	if witness.DeadLetterOf == "" {
		w.publish(message{witness.Exchange, witness.RoutingKey, amqp.Publishing{Headers: amqp.Table(witness.Headers)}})
	} else {
		w.publish(text("", witness.DeadLetterOf, "expires at once"))
		eventually(w.t, "the dead letter", func() bool { return w.depth("failures")+w.depth("archive") > 0 })
	}
	got := w.depth(queue) > 0
	for _, name := range w.queues {
		_, err := w.channel.QueuePurge(name, false)
		check(w.t, err)
	}
	return got
}

func TestRabbitMQBearsOutTheWitnessesOfAChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("orders", "topic", amqp.Table{"alternate-exchange": "unclaimed"})
	w.exchange("documents", "headers", nil)
	check(t, w.channel.ExchangeDeclare("unclaimed", "fanout", true, false, true, false, nil))
	check(t, w.channel.ExchangeDeclare("dlx", "direct", true, false, true, false, nil))
	w.bind("unclaimed", "", "unsorted", nil)
	w.queue("work", amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": "failed"})
	w.queue("failures", nil)
	w.queue("archive", nil)

	type binding struct {
		exchange, key, queue string
		arguments            amqp.Table
	}
	old := []binding{{"orders", "order.created.*", "billing", nil}, {"documents", "", "print", amqp.Table{"pages": 1}}, {"dlx", "failed", "failures", nil}, {"amq.topic", "a.#", "audit", nil}}
	changed := []binding{{"orders", "order.create.*", "billing", nil}, {"documents", "", "print", amqp.Table{"pages": "1"}}, {"dlx", "failed", "archive", nil}, {"amq.topic", "a.#.#", "audit", nil}}
	replace := func(these, with []binding) {
		for _, b := range these {
			check(t, w.channel.QueueUnbind(b.queue, b.key, b.exchange, b.arguments))
		}
		for _, b := range with {
			w.bind(b.exchange, b.key, b.queue, b.arguments)
		}
	}
	replace(nil, old)
	export := w.writeFile("old.json", w.export())
	replace(old, changed)
	_, err := w.channel.QueueDeclare("", false, false, true, false, nil) // in no export, and so not added
	check(t, err)

	type queue struct {
		Name, Change string
		Gains, Loses *changeWitness
	}
	output := w.cli("verify", "--against", export, "--format", "json").expect(2).stdout.String()
	queues := decode[struct{ Vhosts []struct{ Queues []queue } }](t, []byte(output)).Vhosts[0].Queues
	var changes []string
	for _, q := range queues {
		changes = append(changes, q.Name+" "+q.Change)
	}
	want := []string{"archive gains", "audit unchanged", "billing gains_and_loses", "failures loses", "print gains_and_loses", "unsorted gains_and_loses", "work unchanged"}
	if !slices.Equal(changes, want) {
		t.Fatalf("got %q, want %q", changes, want)
	}

	sendWitnesses := func(afterChange bool) {
		for _, q := range queues {
			if q.Gains != nil && w.gets(q.Name, q.Gains) != afterChange {
				t.Errorf("%s does not gain %+v", q.Name, q.Gains)
			}
			if q.Loses != nil && w.gets(q.Name, q.Loses) == afterChange {
				t.Errorf("%s does not lose %+v", q.Name, q.Loses)
			}
		}
	}
	sendWitnesses(true)
	replace(changed, old)
	sendWitnesses(false)
	w.cli("verify", "--against", export).expect(0)
}
