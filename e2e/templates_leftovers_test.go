//go:build e2e

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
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
			w.configure("DELETE /" + c.collection + "/q {}")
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

func TestNoYesWhileATwinThatNoBridgeTookIsSubscribed(t *testing.T) {
	t.Parallel()
	const unclaimed = `"ledger" was made for a twin's name that no bridge took`
	for name, quota := range map[string]string{"unbounded": "", "bounded": "mirror_quota_mb = 10"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.setInTarget(quota)
			w.bind("amq.direct", "k", "q", nil)
			w.bridge()
			w.with(`queue "q" { twin = "ledger" }`).cli("apply", "--yes").expect(0)
			w.move("q", "moved")
			w.cli("status", "--ready", "amq.direct").expect(2, unclaimed)
			w.readyOff().expect(2, unclaimed)
			w.configure("DELETE /queues/ledger {}")
			w.cli("status", "--ready", "amq.direct").expect(0)
		})
	}
}

func TestABridgeKilledAsItSubscribesARenamedTwinMisroutesNothing(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, inOrder)
	c.bridge().stop()
	c.send()
	var subscribed atomic.Bool
	w := c.with(reversed + `queue "ab" { twin = "q.ab" }`)
	w.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
		sandbox.ServeHTTP(rw, r)
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/q.ab/subscriptions") {
			subscribed.Store(true)
			<-r.Context().Done()
		}
	})
	doomed := w.cli("run", "--apply")
	eventually(t, "the new twin to be subscribed", subscribed.Load)
	doomed.kill()

	bridge := c.bridge()
	c.awaitSubscription("ba", "x/b/a")
	c.awaitUnsubscribed("q.ab")
	c.send()
	c.awaitEachOnceOrMore(bridge)
	if got := twinBodies(c.takeTwin("q.ab")); slices.ContainsFunc(got, func(body string) bool { return strings.HasPrefix(body, "ba") }) {
		t.Errorf("the abandoned twin of ab has %q", got)
	}
}

func TestABridgeCountsOnNoSubscriptionThatAPruneMayTake(t *testing.T) {
	t.Parallel()
	const key = "a.b.c.d.e.f.g.h.i.j.k.end"
	w := newWorld(t)
	w.exchange("x", "topic", nil)
	w.bind("x", "#.end", "q", nil)
	w.bind("x", "#", "all", nil)
	w.with(`exchange "x" { key = "a.b.c.d.e.f.g.h.i.j.k.{last}" }`).cli("apply", "--yes").expect(0)
	w.cli("apply", "--yes").expect(0)
	w.pollInterval = "1h" // so that the bridge does not see the prune
	bridge := w.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	w.publish(text("x", key, "before"))
	w.awaitTwin("q", 1)

	w.cli("apply", "--yes", "--prune").expect(0, `- subscription "x/`)
	w.publish(text("x", key, "after"))
	w.awaitTwin("all", 2)
	bridge.stop()
	if got := twinBodies(w.takeTwin("q")); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("the twin has %q", got)
	}
}
