//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

func (w *world) declareNews() {
	w.exchange("unrouted", "fanout", nil)
	w.exchange("alerts", "fanout", nil)
	w.exchange("desks", "direct", amqp.Table{"alternate-exchange": "unrouted"})
	w.exchange("news", "topic", nil)
	w.bind("unrouted", "", "lost", nil)
	w.bind("alerts", "", "everything", nil)
	w.bind("desks", "america", "americas", nil)
	w.bind("desks", "a/b", "slash", nil)
	w.bind("news", "#", "everything", nil)
	w.bind("news", "america.#", "americas", nil)
	w.bind("news", "*.canada", "canada", nil)
	w.bind("news", "#.error", "errors", nil)
	w.bind("news", "", "empty-key", nil)
	check(w.t, w.channel.ExchangeBind("alerts", "*.*.error", "news", false, nil))
}

func TestEveryTwinHoldsWhatItsQueueHolds(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{"exchange", "type/exchange"} {
		t.Run(prefix, func(t *testing.T) {
			w := newWorld(t)
			w.declareNews()
			w.rules = fmt.Sprintf("naming { prefix = %q }", prefix)
			count := 10_000
			if prefix != "exchange" {
				count = 1000
				w.useExport()
			}
			bridge := w.bridge()

			random := rand.New(rand.NewPCG(1, 2))
			words := []string{"america", "canada", "error", "", "a/b", "*", ">", "%", "é", strings.Repeat("/", 20)}
			messages := make([]message, count)
			for i := range messages {
				key := make([]string, []int{0, 1, 1, 2, 2, 3, 10}[random.IntN(7)])
				for j := range key {
					key[j] = words[random.IntN(len(words))]
				}
				messages[i] = text([]string{"news", "news", "desks", "alerts"}[random.IntN(4)], strings.Join(key, "."), strconv.Itoa(i))
				if random.IntN(10) == 0 {
					messages[i].Headers = amqp.Table{"CC": []any{"america"}}
				}
			}
			w.publish(messages...)

			if total := w.assertMirrored(bridge); total < count {
				t.Errorf("only %d copies of %d messages were compared", total, count)
			}
			w.assertNothingParked()
		})
	}
}

func TestApplicationsRoutingStaysAsItWas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareNews()
	w.exchange("strict", "topic", nil)
	w.bind("strict", "wanted.#", "wanted", nil)
	returns := w.channel.NotifyReturn(make(chan amqp.Return, 10))

	observe := func() (seen []string) {
		for _, m := range []message{text("strict", "wanted.a", "1"), text("strict", "other", "2"), text("desks", "nobody", "3"), text("desks", "america", "4")} {
			confirm, err := w.channel.PublishWithDeferredConfirm(m.exchange, m.key, true, false, m.Publishing)
			check(t, err)
			seen = append(seen, fmt.Sprint("confirmed ", confirm.Wait()))
		}
		for len(returns) > 0 {
			seen = append(seen, "returned "+string((<-returns).Body))
		}
		return append(seen, fmt.Sprint("alternate ", bodies(w.take("lost"))))
	}
	definitions := func() (sorted []string) {
		export := decode[map[string]any](t, w.api(http.MethodGet, "definitions", "", ""))
		for section, value := range export {
			items, _ := value.([]any)
			for _, item := range items {
				sorted = append(sorted, fmt.Sprint(section, item))
			}
		}
		slices.Sort(sorted)
		return sorted
	}

	without, before := observe(), definitions()
	if !slices.Contains(without, "returned 2") || !slices.Contains(without, "alternate [3]") {
		t.Fatalf("RabbitMQ alone: %q", without)
	}
	bridge := w.bridge()
	if with := observe(); !slices.Equal(with, without) {
		t.Errorf("with the bridge %q, without it %q", with, without)
	}
	w.awaitTwin("americas", 1)
	w.cli("untap").expect(1, "still consuming")
	bridge.stop()
	if reflect.DeepEqual(definitions(), before) {
		t.Fatal("the tap does not show in the definitions")
	}
	w.cli("untap").expect(0, "removed topicbridge.tap")
	if after := definitions(); !slices.Equal(after, before) {
		t.Errorf("definitions after untap:\n%q\nbefore:\n%q", after, before)
	}
	w.cli("untap").expect(0, "not tapped")
}

func TestUntapKeepsUndeliveredMessagesUnlessForced(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.bridge().stop()
	w.publish(numbered("amq.direct", "k", 0, 3)...)
	w.cli("untap").expect(1, "3 undelivered messages", "--force")

	w.publish(text("amq.direct", "k", "still tapped"))
	w.assertMirrored(w.bridge())

	leftover := message{key: tapQueue, Publishing: amqp.Publishing{Type: "topicbridge.marker"}}
	w.publish(leftover)
	w.cli("untap").expect(0, "removed")
	w.bridge().stop()

	w.publish(leftover, text("amq.direct", "k", "doomed"))
	w.cli("untap", "--force").expect(0, "discarded 1 messages")
	if w.depth(tapQueue) != -1 {
		t.Error("the tap is still there")
	}
}

func TestASignalSettlesWhatIsInFlight(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	w.bridge().stop()
	w.publish(numbered("amq.topic", "k", 0, 5000)...)
	for range 3 {
		bridge, before := w.bridge(), w.twinDepth("q")
		w.awaitTwin("q", min(before+1, 5000))
		bridge.signal(os.Interrupt)
		bridge.expect(0)
	}
	w.assertMirrored(w.bridge()) // which also finds any duplicate
}

func TestRunRefusesATargetThatLacksPartOfThePlan(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "a.#", "q", nil)
	w.cli("run").expect(1, `queue "q"`, "--apply")
	if w.depth(tapQueue) != -1 {
		t.Error("a refused start left a tap behind")
	}

	w.cli("apply", "--yes").expect(0)
	w.cli("apply", "--yes").expect(0, "No changes")
	w.unsubscribeTwin("q", "amq.topic/a")
	w.cli("run").expect(1, `subscription "amq.topic/a" of queue "q"`)

	w.cli("apply", "--yes").expect(0)
	w.patchTwin("q", `{"rejectMsgToSenderOnDiscardBehavior":"never"}`)
	w.cli("run").expect(1, "rejectMsgToSenderOnDiscardBehavior")
}

func TestRunRefusesThePortOfAnotherVPN(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	w.target = strings.Replace(w.target, `vpn = "default"`, "", 1)
	w.cli("run", "--apply").expect(1, `is the AMQP port of Message VPN "default"`)
}

func TestAStraySubscriptionMisroutesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "a", "qa", nil)
	w.bind("amq.topic", "b", "qb", nil)
	w.cli("apply", "--yes").expect(0)
	w.subscribeTwin("qb", "amq.topic/>")
	bridge := w.bridge()
	w.publish(text("amq.topic", "a", "for a"), text("amq.topic", "b", "for b"))
	w.assertMirrored(bridge)

	w.subscribeTwin("qb", "#P2P/QUE/qa")
	w.cli("run").expect(1, "#P2P/QUE/qa", "--prune")
}

func TestAStaleTapBindingIsRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "old", "q", nil)
	w.bind("amq.direct", "kept", "q", nil)
	w.bridge().stop()
	check(t, w.channel.QueueUnbind("q", "old", "amq.direct", nil))
	bridge := w.bridge()
	eventually(t, "the tap to lose the binding", func() bool {
		return !strings.Contains(string(w.api(http.MethodGet, "queues", "/"+tapQueue+"/bindings", "")), `"old"`)
	})
	bridge.stop()
}

func TestDeadLettersCrossAsRabbitMQRoutedThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("dlx", "direct", nil)
	w.queue("work", amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "dlx", "x-dead-letter-routing-key": "dead"})
	w.queue("again", amqp.Table{"x-message-ttl": 0, "x-dead-letter-exchange": "last"})
	w.exchange("last", "direct", nil)
	w.queues = nil // they keep nothing to compare
	check(t, w.channel.QueueBind("work", "job", "amq.direct", false, nil))
	w.bind("dlx", "dead", "graveyard", nil)
	w.bind("dlx", "copy", "bystander", nil)
	check(t, w.channel.QueueBind("again", "dead", "dlx", false, nil))
	w.bind("last", "dead", "graveyard", nil)
	w.bind("last", "copy", "bystander", nil)
	bridge := w.bridge()
	m := text("amq.direct", "job", "expires at once")
	m.Headers = amqp.Table{"CC": []any{"copy"}}
	w.publish(m)
	eventually(t, "the dead letter", func() bool { return w.depth("graveyard") == 2 })
	w.assertMirrored(bridge)
}

func TestBindingsThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.headers", "", "by header", amqp.Table{"h": []byte{0xff, 1}})
	m := text("amq.headers", "", "binary")
	m.Headers = amqp.Table{"h": []byte{0xff, 1}}
	bridge := w.bridge()
	w.publish(m)
	if w.assertMirrored(bridge) != 1 {
		t.Error("RabbitMQ did not route it")
	}
}

// trialAddress is where a trial's sandbox serves AMQP.
func trialAddress(trial *process) string {
	return regexp.MustCompile(`amqp=amqp://(\S+)`).FindStringSubmatch(trial.output())[1]
}

func TestATrialLeavesNoTrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	w.target = ""
	trial := w.cli("run")
	trial.awaitLog("msg=bridging", 1)
	w.publish(text("amq.topic", "a.b", "hello"))
	if got := twinBodies(w.receive(trialAddress(trial), "queue://q", 1, goamqp.ReceiverOptions{})); got[0] != "hello" {
		t.Errorf("the twin got %q", got)
	}
	trial.stop()
	eventually(t, "the temporary tap to go", func() bool {
		return !strings.Contains(string(w.api(http.MethodGet, "queues", "", "")), "topicbridge.")
	})

	w.rules = `queue "q" { mode = "drain" }`
	w.cli("run").expect(1, "embedded sandbox")
}
