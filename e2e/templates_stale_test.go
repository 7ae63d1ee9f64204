//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

func TestATwinDoesNotTakeANameThatAnotherVhostKeeps(t *testing.T) {
	t.Parallel()
	const (
		named = `queue "q" { twin = "billing" }` + "\n"
		taken = `"billing" is a twin or an orphan of vhost`
	)
	shop, bank, late := newWorld(t), newWorld(t), newWorld(t)
	for _, w := range []*world{shop, bank, late} {
		w.bind("amq.direct", "k", "q", nil)
	}
	w := shop
	under := func(v *world, root, rules string) string {
		return fmt.Sprintf("vhost %q {\nnaming { root = %q }\n%s\n}\n", v.vhost, root, rules)
	}
	w.sourceURL, w.source = w.broker.URL, fmt.Sprintf("vhosts = [%q, %q]", shop.vhost, bank.vhost)
	w.rules = under(shop, "shop", named+inMode("q", "drain")) + under(bank, "bank", "")
	bridge := w.bridge()
	shop.publish(text("amq.direct", "k", "original"))

	w.rules = under(shop, "shop", inMode("q", "drain")) + under(bank, "bank", named)
	w.reload(bridge)
	bridge.awaitLog("is a twin or an orphan of vhost", 1)
	w.with(under(shop, "shop", inMode("q", "drain"))+under(bank, "bank", named+inMode("q", "drain"))).
		cli("cutover", "--yes").expect(0, taken)
	bank.publish(text("amq.direct", "k", "the bank's"))
	w.assertTwinHolds("bank/q", "the bank's")
	w.assertTwinHolds("billing", "original")

	t.Log("a vhost that joins the VPN has no name to keep")
	w.source, w.rules = fmt.Sprintf("vhosts = [%q]", late.vhost), under(shop, "shop", "")+under(late, "late", named)
	w.cli("apply", "--yes").expect(1, taken)
	w.cli("run", "--apply").expect(1, taken)
}

func TestATwinDoesNotTakeOverSomebodysQueue(t *testing.T) {
	t.Parallel()
	const (
		named    = `queue "q" { twin = "ledger" }` + "\n"
		occupied = "is on the target already"
	)
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.configure(`POST /queues {"queueName":"ledger","ingressEnabled":true,"egressEnabled":true,"permission":"consume"}`)
	w.sendNatively("queue://ledger", native("the only one", nil))
	w.with(named).cli("apply", "--yes").expect(1, occupied)
	w.with(named).cli("run", "--apply").expect(1, occupied)

	bridge := w.bridge()
	w.rules = named
	w.reload(bridge)
	bridge.awaitLog(occupied, 1)
	w.cli("apply", "--yes").expect(0, occupied)
	w.publish(text("amq.direct", "k", "original"))
	w.with(named+inMode("q", "drain")).cli("cutover", "--yes").expect(0, occupied)
	w.assertTwinHolds("q", "original")
	w.assertTwinHolds("ledger", "the only one")
}

func TestATwinTakesANameThatApplyHasPrepared(t *testing.T) {
	t.Parallel()
	const named = `queue "q" { twin = "ledger" }`
	for name, c := range map[string]struct{ before, after, oldTwin, newTwin string }{
		"a chosen one":    {"", named, "q", "ledger"},
		"its default one": {named, "", "ledger", "q"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.rules = c.before
			bridge := w.bridge()
			w.rules = c.after
			w.cli("apply", "--yes").expect(0)
			w.sendNatively("queue://"+c.newTwin, native("early", nil))
			w.reload(bridge)
			w.awaitUnsubscribed(c.oldTwin)
			w.publish(text("amq.direct", "k", "copy"))
			w.assertTwinHolds(c.newTwin, "early", "copy")
		})
	}
}

func TestAVhostDoesNotJoinUnderTopicsThatAnotherKeeps(t *testing.T) {
	t.Parallel()
	w, bank := newWorld(t), newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	bank.bind("amq.topic", "#", "q", nil)
	const template = `exchange "amq.topic" { topic = "acme/{key}" }` + "\n"
	w.rules = template + inMode("q", "drain")
	w.bridge().stop()

	joining := func(root string) *world {
		return bank.with(fmt.Sprintf("vhost %q {\nnaming { root = \"shop\" }\n%s}\nvhost %q {\nnaming { root = %q }\n}", w.vhost, template, bank.vhost, root))
	}
	bank.target = w.target
	joining("acme").cli("run", "--apply").expect(1, `keeps the topics "acme/{key}"`)
	joining("bank").cli("apply", "--yes").expect(0)
}

func TestAReplayGoesByTheTopicsAndNamesInEffect(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, inOrder)
	c.bridge().stop()
	parked := tap.Envelope{Message: amqpside.Message{Exchange: "x", RoutingKey: "a.b", Body: []byte("by topic")}, Routed: true, Owed: []string{"ab"}}
	c.publish(sealed(parked), owedToTwin("ab", "by name"))
	c.withoutSEMP()
	c.rules = reversed + `queue "ab" { twin = "q.ab" }`
	c.cli("parked", "replay").expect(0)
	c.assertTwinHolds("ab", "by topic", "by name")
	c.assertNothingInTwins("ba")
}

func TestAStandbyWithoutSEMPDoesNotBringOldTopicsBack(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, inOrder)
	bridge := c.bridge()
	lastWeek := c.with(inOrder)
	lastWeek.withoutSEMP()
	standby := lastWeek.cli("run")
	standby.awaitLog("role=standby", 1)

	c.rules = reversed
	c.reload(bridge)
	c.awaitSubscription("ab", "x/b/a")
	c.awaitSubscription("ba", "x/a/b")
	bridge.stop()
	standby.awaitLog("a bridge without SEMP cannot see a change through", 1)
	c.send()
	c.assertMirrored(standby)
}

func TestAPruneDoesNotCutMovedProducersOff(t *testing.T) {
	t.Parallel()
	const stranded = `moved queue "others" is no longer exact`
	w := newWorld(t)
	w.exchange("rest", "fanout", nil)
	w.exchange("docs", "headers", amqp.Table{"alternate-exchange": "rest"})
	w.bind("docs", "", "pdf", amqp.Table{"format": "pdf"})
	w.bind("rest", "", "others", nil)
	w.rules = `exchange "docs" { topic = "docs/{header.format}" }`
	w.bridge()
	w.move("others", "moved")

	// No subscription can leave out what this takes from the alternate exchange.
	w.bind("docs", "", "red", amqp.Table{"colour": "red"})
	w.awaitPlanned("red")
	eventually(t, "the tap to be flushed", func() bool {
		return slices.ContainsFunc(w.vhostStatus().Problems, func(p problemStatus) bool { return p.Queue == "others" && p.Code == "target-differs" })
	})
	w.cli("apply", "--yes", "--prune").expect(0, stranded)
	w.cli("status").expect(2, stranded)
	w.sendNatively("topic://docs/pdf", native("pdf", nil))
	w.sendNatively("topic://docs/csv", native("csv", nil))
	w.assertTwinHolds("others", "csv")
}

func TestNoYesWhileAnOrphanIsSubscribedOrTheConfigIsNotInEffect(t *testing.T) {
	t.Parallel()
	const subscribed = `orphan "q" is still subscribed to topics of exchange "x"`
	w := newWorld(t)
	w.exchange("x", "topic", nil)
	w.bind("x", "#.eu", "q", nil)
	w.rules = `exchange "x" { key = "{noun}.{region}" }` + "\n"
	w.cli("apply", "--yes").expect(0)
	bridge := w.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	w.rules += `queue "q" { twin = "q.new" }`
	w.cli("apply", "--yes").expect(0)
	w.reload(bridge)
	w.move("q", "moved")
	w.cli("status", "--ready", "x").expect(2, subscribed)
	w.readyOff().expect(2, subscribed)
	w.cli("apply", "--yes", "--remove-orphans").expect(0)
	w.cli("status", "--ready", "x").expect(0)

	t.Log("another promise would take the subscription that the producers rely on")
	w.rules += "\n" + `exchange "x" { key = "{noun}.{verb}.{region}" }`
	w.reload(bridge)
	w.cli("apply", "--yes", "--prune").expect(0, `keeps the promise of keys like "{noun}.{region}"`)
	w.sendNatively("topic://x/order/eu", native("two words", nil))
	w.assertTwinHolds("q.new", "two words")
	w.readyOff().expect(2, "is not the config's", "keeps the promise")
	w.cli("cutover", "--yes", "--prune").expect(0)
	w.cli("apply", "--yes", "--prune").expect(0)
	if got := w.twinSubscriptions("q.new"); !slices.Equal(got, []string{"x/*/*/eu"}) {
		t.Errorf("the twin has the subscriptions %q", got)
	}
}
