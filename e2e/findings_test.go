//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// fixes returns the fix of each finding with that code, by its object.
func (w *world) fixes(code string) map[string]string {
	w.t.Helper()
	type plan struct {
		Findings []struct{ Code, Object, Fix string }
	}
	fixes := map[string]string{}
	for _, f := range decode[plan](w.t, []byte(w.cli("plan", "--format", "json").expect(0).stdout.String())).Findings {
		if f.Code == code {
			fixes[f.Object] = f.Fix
		}
	}
	return fixes
}

func (w *world) setParameter(component, name, value string) {
	w.t.Helper()
	w.api(http.MethodPut, "parameters/"+component, "/"+name, `{"value":`+value+`}`)
}

// localURI lets a shovel or a federation link reach the vhost inside the broker.
func (w *world) localURI() string { return "amqp:///" + url.PathEscape(w.vhost) }

func TestTheDefaultExchangeIsWarnedOfWhereItIsLikely(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("tasks", "direct", nil)
	w.bind("tasks", "tasks", "tasks", nil)
	w.bind("amq.headers", "", "everything", nil)
	w.cli("verify").expect(0, "tasks: exact (for its bindings only)", "everything: exact\n")
	if fixes := w.fixes("default-exchange-likely"); len(fixes) != 1 || !strings.Contains(fixes["tasks"], `mode = "drain"`) {
		t.Errorf("the findings are %q", fixes)
	}

	w.bridge()
	w.publish(text("", "tasks", "unseen"), text("tasks", "tasks", "seen"))
	w.assertTwinHolds("tasks", "seen")
	w.cutover(`queue "tasks" { mode = "drain" }`).expect(0)
	w.assertTwinHolds("tasks", "unseen", "seen")
}

func TestWhatFederationAndShovelsBring(t *testing.T) {
	t.Parallel()
	w, upstream := newWorld(t), newWorld(t)
	for _, side := range []*world{w, upstream} {
		side.exchange("federated-exchange", "topic", nil)
		side.bind("amq.topic", "own", "federated-queue", nil)
		side.bind("amq.topic", "own", "shovelled", nil)
	}
	w.bind("federated-exchange", "a", "downstream", nil)
	w.setParameter("federation-upstream", "up", fmt.Sprintf(`{"uri":%q}`, upstream.localURI()))
	w.policy("federate", "^federated-", 0, `{"federation-upstream":"up"}`)
	// The shovel belongs to a vhost that the config does not name.
	upstream.setParameter("shovel", "over", fmt.Sprintf(`{"src-uri":%q,"src-queue":"shovelled","dest-uri":%q,"dest-queue":"shovelled"}`, upstream.localURI(), w.localURI()))
	w.cli("verify").expect(2, "FAIL  federated-queue: unknown", "FAIL  shovelled: unknown", "ok    downstream: bridged", `mode = "drain"`)

	bridge := w.bridge()
	w.cli("verify", "--deployed").expect(2, `policy "federate" federates it`, `shovel "over" names it`)
	w.assertProblems("bypassed federated-queue", "bypassed shovelled")
	w.with(`waive "federated-queue" { reason = "its upstream is idle" }`).assertProblems("bypassed shovelled")
	const assumption = "no shovel sends to a queue by name"
	narrow := w.with(w.rules)
	narrow.actAs("management", everything)
	narrow.cli("verify").expect(2, assumption)
	eventually(t, "the binding upstream", func() bool {
		return strings.Contains(string(upstream.api(http.MethodGet, "exchanges", "/federated-exchange/bindings/source", "")), `"routing_key":"a"`)
	})
	reader, err := w.conn.Channel()
	check(t, err)
	_, err = reader.Consume("federated-queue", "", false, false, false, false, nil) // federation fetches only for a consumer
	check(t, err)
	upstream.publish(text("federated-exchange", "a", "far"), text("amq.topic", "own", "far"))
	w.assertTwinHolds("downstream", "far")
	eventually(t, "the shovel's message", func() bool { return w.depth("shovelled") == 1 })
	eventually(t, "the federated message", func() bool {
		return decode[struct{ Messages int }](t, w.api(http.MethodGet, "queues", "/federated-queue", "")).Messages == 1
	})
	check(t, reader.Close())
	w.publish(text("amq.topic", "own", "near"))
	for _, queue := range []string{"federated-queue", "shovelled"} {
		w.assertTwinHolds(queue, "near")
	}

	const advised = "queue \"federated-queue\" { mode = %[1]q }\nqueue \"shovelled\" { mode = %[1]q }"
	w.cutover(fmt.Sprintf(advised, "drain")).expect(0)
	upstream.publish(text("amq.topic", "own", "later"))
	for _, queue := range []string{"federated-queue", "shovelled"} {
		w.assertTwinHolds(queue, "far", "near", "later")
	}
	w.cli("verify", "--deployed").expect(0, "3 bridged").assertSilentOn(assumption)
	w.with(fmt.Sprintf(advised, "drain")).assertProblems()
	w.cutover(fmt.Sprintf(advised, "moved")).expect(1, `"federated-queue" has the verdict unknown`, `"shovelled" has the verdict unknown`)
	bridge.stop()
}

// listenTo subscribes to a topic as a consumer does that had an exclusive queue. The result waits for a body.
func (w *world) listenTo(subscription string) (next func() string) {
	w.t.Helper()
	_, session := w.nativeSession()
	receiver, err := session.NewReceiver(w.t.Context(), "topic://"+subscription, &goamqp.ReceiverOptions{Credit: 100})
	check(w.t, err)
	return func() string { return twinBodies(accept(w.t, receiver, 1))[0] }
}

// publishDuring publishes steadily until the process has exited, and returns the bodies.
func (w *world) publishDuring(p *process, exchange, key string) (sent []string) {
	for pace := time.Tick(10 * time.Millisecond); !p.hasExited(); <-pace {
		m := numbered(exchange, key, len(sent), 1)[0]
		w.publish(m)
		sent = append(sent, string(m.Body))
	}
	return sent
}

func TestTheTapLineKeepsAListenerFedThroughADrain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("x", "topic", nil)
	w.bind("x", "order.#", "q", nil)
	w.bridge()
	next := w.listenTo("x/>")

	w.rules = `queue "q" { mode = "drain" }`
	_, line, _ := strings.Cut(w.fixes("untapped-drain")["x"], "vhost: ")
	if line != `exchange "x" { tap = ["order.#"] }` {
		t.Fatalf("the plan advises %q", line)
	}
	w.cli("cutover", "--dry-run").expect(0, "reach no topic", line)
	w.with(`queue "q" { mode = "moved" }`).cli("cutover", "--dry-run").expect(0, line) // it drains on its way
	// The running bridge has neither line in its config.
	for _, rules := range []string{line, `queue "q" { mode = "moved" }`, `queue "q" { mode = "drain" }`} {
		cutover := w.cutover(rules)
		sent := append(w.publishDuring(cutover, "x", "order.new"), "last")
		if strings.Contains(cutover.expect(0).output(), "reach no topic") {
			t.Errorf("%s: the cutover warns though the keys are tapped", rules)
		}
		w.publish(text("x", "order.new", "last"))
		heard := []string{next()}
		for heard[len(heard)-1] != "last" {
			heard = append(heard, next())
		}
		if !slices.Equal(heard, sent) {
			t.Errorf("%s: the listener got %d of %d messages", rules, len(heard), len(sent))
		}
		if rules == line { // the other moves may repeat messages
			w.assertTwinHolds("q", sent...)
		}
	}
	if left := len(w.fixes("untapped-drain")) + len(w.fixes("wide-tap")); left > 0 {
		t.Error("the plan objects to its own advice")
	}
}

func TestGoingBackWorksOnRabbitMQ43(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("x", "topic", nil)
	_, err := w.channel.QueueDeclare("q", false, false, false, false, amqp.Table{"x-queue-mode": "lazy", "x-message-ttl": int32(600_000)})
	check(t, err)
	check(t, w.channel.QueueBind("q", "a.#.*.#.#", "x", false, nil))
	broker := w.upgradeTo43()
	w.cli("verify", "--live").expect(0)
	bridge := w.bridge()
	w.publish(text("x", "a", "no"), text("x", "a.b", "mirrored"))
	w.awaitTwin("q", 1)
	w.cutover(`queue "q" { mode = "moved" }`).expect(0)
	_, err = w.channel.QueueDelete("q", false, true, false)
	check(t, err)
	w.publish(text("x", "a.b.c", "moved"))
	w.awaitTwin("q", 2)

	w.cutover(`queue "q" { mode = "mirror" }`).expect(0, "the legacy queue is durable now")
	w.publish(text("x", "a", "no"), text("x", "a.b", "back"))
	w.assertTwinHolds("q", "back")
	if got := bodies(w.take("q")); !slices.Equal(got, []string{"mirrored", "moved", "back"}) {
		t.Errorf("the legacy queue has %q", got)
	}
	_, err = w.channel.QueueDeclare("q", true, false, false, false, amqp.Table{"x-message-ttl": int32(600_000)})
	check(t, err) // so it has kept its other settings
	bridge.stop()
	w.cli("untap").expect(0)
	broker.assertRefused(t, "queue q is transient")
}

func TestAKeyThatRabbitMQ43RefusesChangesNothing(t *testing.T) {
	t.Parallel()
	const key, refusal = "#.a.#.b.#", `refuses a new binding with more than two "#"`
	w := newWorld(t)
	w.bind("amq.topic", key, "q", nil)
	before := w.with("")
	broker := w.upgradeTo43()
	w.cli("verify", "--live").expect(1, refusal)
	w.cli("run", "--apply").expect(1, refusal, `mode = "drain"`)
	if w.depth(tapQueue) >= 0 {
		t.Error("a tap is left")
	}

	// A tap that has the binding from before the upgrade goes on.
	before.bridge().stop()
	w.publish(text("amq.topic", "a.b", "kept"))
	bridge := w.bridge()
	w.assertTwinHolds("q", "kept")
	w.take("q")

	// Every move gives that binding up for a while.
	w.cutover(`queue "q" { mode = "moved" }`).expect(1, refusal)
	w.cutover(`queue "q" { mode = "mirror" }`).expect(0, "Nothing to do")
	bridge.stop()

	// Nor can a queue that moved before the upgrade be bound again.
	before.cutover(`queue "q" { mode = "moved" }`).expect(0)
	w.cutover(`queue "q" { mode = "drain" }`).expect(1, refusal)
	w.cutover(`queue "q" { mode = "moved" }`).expect(0, "Nothing to do")
	broker.assertRefused(t)
}
