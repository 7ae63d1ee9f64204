//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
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

func TestShovelsAndFederationAreComparedWithTheBroker(t *testing.T) {
	t.Parallel()
	w, upstream := newWorld(t), newWorld(t)
	w.exchange("orders", "topic", amqp.Table{"alternate-exchange": "amq.fanout"})
	w.bind("amq.fanout", "", "unsorted", nil)
	w.exchange("federated", "topic", nil)
	w.bind("federated", "a", "downstream", nil)
	setUpstream := func(exchange string) {
		w.setParameter("federation-upstream", "up", fmt.Sprintf(`{"uri":%q,"exchange":%q,"max-hops":2}`, upstream.localURI(), exchange))
	}
	setUpstream("amq.topic")
	w.setParameter("federation-upstream-set", "set", `[{"upstream":"up","exchange":"amq.topic"}]`)
	w.policy("federate", "^federated$", 0, `{"federation-upstream-set":"set"}`)
	first := w.writeFile("first.json", w.export())
	w.cli("verify", "--against", first).expect(0)

	w.queue("shipped", nil)
	w.setParameter("shovel", "out", fmt.Sprintf(
		`{"src-uri":%q,"src-exchange":"orders","src-exchange-key":"eu","src-delete-after":1000000,"dest-uri":%[1]q,"dest-queue":"shipped"}`, w.localURI()))
	eventually(t, "the shovel", func() bool {
		w.publish(text("orders", "eu", "shipped"))
		return w.depth("shipped") > 0
	})
	w.cli("verify", "--against", first).expect(2, "unsorted: loses", `exchange "orders", key "eu"`, "amq.gen-(shovel out): added")
	unsorted := w.depth("unsorted")
	w.publish(text("orders", "eu", "no longer unsorted"))
	if got := w.depth("unsorted"); got != unsorted {
		t.Errorf("the alternate exchange got the witness: %d messages, and %d before", got, unsorted)
	}

	second := w.writeFile("second.json", w.export())
	w.cli("verify", "--against", second).expect(0)
	setUpstream("amq.direct")
	w.cli("verify", "--against", second).expect(2, "downstream: unknown", `federation-upstream "up" is not the same`)
}

func TestAPolicyReplacesAnEarlierOneOfItsName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const definitions = `{"exchanges":[{"name":"x","type":"topic","durable":true,"auto_delete":false,"arguments":{}}],
		"queues":[{"name":"q","durable":true,"auto_delete":false,"arguments":{}}],
		"bindings":[{"source":"amq.fanout","destination":"q","destination_type":"queue","routing_key":"","arguments":{}}],
		"policies":[
			{"name":"p","pattern":"^x$","apply-to":"exchanges","priority":1,"definition":{"alternate-exchange":"amq.fanout"}},
			{"name":"p","pattern":"^y$","apply-to":"exchanges","priority":0,"definition":{"alternate-exchange":"amq.fanout"}}]}`
	w.api(http.MethodPost, "definitions", "", definitions)
	w.publish(text("x", "", "unroutable"))
	if depth := w.depth("q"); depth != 0 {
		t.Errorf("the first policy brought the queue %d messages", depth)
	}
	w.cli("verify", "--against", w.writeFile("imported.json", definitions)).expect(0)
}
