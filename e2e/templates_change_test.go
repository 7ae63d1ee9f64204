//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// These give the keys a.b and b.a each other's topics, so that a message which
// met the subscriptions of the wrong template would reach the wrong twin.
const (
	inOrder  = "exchange \"x\" {\nkey = \"{first}.{second}\"\ntopic = \"x/{first}/{second}\"\n}\n"
	reversed = "exchange \"x\" {\nkey = \"{first}.{second}\"\ntopic = \"x/{second}/{first}\"\n}\n"
)

// crossed is a world whose queues ab and ba are bound with those keys.
type crossed struct {
	*world
	sent int
}

func newCrossed(t *testing.T, rules string) *crossed {
	w := newWorld(t)
	w.exchange("x", "topic", nil)
	w.bind("x", "a.b", "ab", nil)
	w.bind("x", "b.a", "ba", nil)
	w.rules, w.source = rules, "prefetch = 5"
	return &crossed{world: w}
}

// send gives each queue more messages than the bridge holds at once.
func (c *crossed) send() {
	c.t.Helper()
	var messages []message
	for range 20 {
		c.sent++
		messages = append(messages, text("x", "a.b", "ab"+strconv.Itoa(c.sent)), text("x", "b.a", "ba"+strconv.Itoa(c.sent)))
	}
	c.publish(messages...)
}

func (c *crossed) bodiesOf(queue string) (all []string) {
	for i := range c.sent {
		all = append(all, queue+strconv.Itoa(i+1))
	}
	return all
}

func (c *crossed) awaitSubscription(twin, want string) {
	c.t.Helper()
	eventually(c.t, "twin "+twin+" to have only "+want, func() bool { return slices.Equal(c.twinSubscriptions(twin), []string{want}) })
}

func (c *crossed) awaitTwins() {
	c.t.Helper()
	c.awaitTwin("ab", c.sent)
	c.awaitTwin("ba", c.sent)
}

// templateChanges add a template, change it and remove it. topic is then that of the key a.b.
var templateChanges = []struct{ rules, topic string }{{reversed, "x/b/a"}, {inOrder, "x/a/b"}, {reversed, "x/b/a"}, {"", "x/a/b"}}

func TestATemplateChangesByReloadUnderTraffic(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, "")
	bridge := c.bridge()
	// One producer a queue, since RabbitMQ keeps no order between channels.
	forward, backward := c.produce("x", "a.b", 2*time.Millisecond), c.produce("x", "b.a", 5*time.Millisecond)
	for i, change := range templateChanges {
		bridge.signal(syscall.SIGSTOP)
		eventually(t, "a backlog in the tap", func() bool { return c.depth(tapQueue) > 50 })
		c.rules = change.rules
		c.hangUp(bridge)
		bridge.signal(syscall.SIGCONT)
		bridge.awaitLog("msg=reloaded", i+1)
		c.awaitSubscription("ab", change.topic)
		forward.awaitMore()
	}
	forward.end()
	backward.end()
	c.assertMirrored(bridge)
	c.assertNothingParked()
}

func TestATemplateChangesByRestartBehindABacklog(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, "")
	bridge := c.bridge()
	for _, change := range templateChanges {
		bridge.stop()
		c.send()
		c.rules = change.rules
		bridge = c.bridge()
		c.send()
		c.awaitSubscription("ab", change.topic)
	}
	c.assertMirrored(bridge)
	c.assertNothingParked()
}

// killDuringChange starts a bridge with the rules, and kills it once it has changed that many subscriptions.
func (c *crossed) killDuringChange(rules string, changes int32) {
	c.t.Helper()
	var made atomic.Int32
	w := c.with(rules)
	w.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
		sandbox.ServeHTTP(rw, r)
		if r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/subscriptions") && made.Add(1) == changes {
			<-r.Context().Done()
		}
	})
	doomed := w.cli("run", "--apply")
	eventually(c.t, "the change to begin", func() bool { return made.Load() >= changes })
	c.send()
	doomed.kill()
}

// awaitEachOnceOrMore empties the twins, which must get their own messages and no others.
func (c *crossed) awaitEachOnceOrMore(bridge *process) {
	c.t.Helper()
	got := map[string][]string{}
	hasAll := func(queue string) bool {
		all := append(got[queue], twinBodies(c.takeTwin(queue))...)
		got[queue] = slices.Compact(slices.Sorted(slices.Values(all)))
		return len(got[queue]) >= c.sent
	}
	eventually(c.t, "every message in the twins", func() bool { return hasAll("ab") && hasAll("ba") })
	bridge.stop()
	for _, queue := range c.queues {
		hasAll(queue)
		c.assertSameBodies("the twin of "+queue, got[queue], c.bodiesOf(queue))
	}
}

func TestABridgeKilledHalfwayThroughAChangeOfTemplateLosesNothing(t *testing.T) {
	t.Parallel()
	// Each twin gains a subscription, and then each loses one.
	for _, changes := range []int32{1, 3} {
		for name, rules := range map[string]string{"goes on": reversed, "goes back": inOrder} {
			t.Run(fmt.Sprintf("%s after %d changes", name, changes), func(t *testing.T) {
				t.Parallel()
				c := newCrossed(t, inOrder)
				c.bridge().stop()
				c.send()
				c.killDuringChange(reversed, changes)
				c.rules = rules
				bridge := c.bridge()
				c.send()
				c.awaitEachOnceOrMore(bridge)
				c.assertNothingParked()
			})
		}
	}
}

func TestATemplateChangesUnderABridgeThatDoesNotProvision(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, inOrder)
	c.cli("apply", "--yes").expect(0)
	bridge := c.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	c.rules = reversed
	c.cli("apply", "--yes").expect(1, `matches topics that the bridge still gives exchange "x"`)
	c.cli("status").expect(2, `exchange "x" keeps the topics "x/{first}/{second}" until a bridge is started or reloaded`)
	c.startMove("ab", "drain").expect(1, `exchange "x" has other topics in this config`)
	c.send()
	c.reload(bridge)
	eventually(t, "apply to finish the change", func() bool {
		c.send()
		return c.cli("apply", "--yes", "--prune").exitCode() == 0 && slices.Equal(c.twinSubscriptions("ab"), []string{"x/b/a"})
	})
	c.send()
	// Until the bridge has read a new subscription, it also sends by name what that one takes.
	c.awaitEachOnceOrMore(bridge)
	c.assertNothingParked()
}

func (c *crossed) refuseReload(bridge *process, cause string) {
	c.t.Helper()
	c.hangUp(bridge)
	bridge.awaitLog("cannot reload", 1)
	bridge.awaitLog(cause, 1)
}

func TestATemplateDoesNotChangeWithoutSEMP(t *testing.T) {
	t.Parallel()
	const cause = "cannot tell old subscriptions from new ones"
	c := newCrossed(t, inOrder)
	c.cli("apply", "--yes").expect(0)
	c.withoutSEMP()
	bridge := c.cli("run")
	bridge.awaitLog("msg=bridging", 1)
	c.rules = reversed
	c.refuseReload(bridge, cause)
	c.send()
	c.assertMirrored(bridge)
	c.cli("run").expect(1, cause)
}

func TestAMirroredTopicEndpointGivesWayToHeaderLevels(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.exchange("docs", "headers", nil)
	w.bind("docs", "", "q", amqp.Table{"format": "pdf"})
	w.rules = `queue "q" { selector_by = "endpoint" }`
	w.bridge().stop()
	w.publish(document("pdf", "backlog"))
	w.rules = `exchange "docs" { topic = "docs/{header.format}" }`
	w.bridge()
	w.publish(document("pdf", "after"))
	w.assertTwinHolds("q", "after")
	w.awaitDepth(parkedQueue, 1)
	w.cli("parked", "replay").expect(0)
	w.assertTwinHolds("q", "backlog")
}

func TestATemplateAndANameStayWhileAQueueIsCutOver(t *testing.T) {
	t.Parallel()
	const (
		renamed     = "queue \"ab\" { twin = \"q.ab\" }\n"
		keptTopics  = `exchange "x" keeps the topics "x/{first}/{second}", since it feeds what is cut over ("ab")`
		keptName    = `queue "ab" keeps the twin "ab", since it is cut over`
		notInEffect = "part of the config is not in effect"
	)
	c := newCrossed(t, inOrder)
	bridge := c.bridge()
	c.move("ab", "moved")

	c.rules = reversed + renamed + inMode("ab", "moved")
	c.reload(bridge)
	bridge.awaitLog(notInEffect, 2)
	c.send()
	bridge.stop()
	bridge = c.bridge()
	bridge.awaitLog(notInEffect, 2)
	for _, command := range [][]string{{"status"}, {"apply", "--yes", "--prune"}, {"cutover", "--yes"}, {"verify", "--deployed"}} {
		c.cli(command...).expect(0, keptTopics, keptName)
	}
	c.cli("status", "--ready", "x").expect(2, "are not those in effect")
	c.awaitTwins()
	c.sendNatively("topic://x/a/b", native("from a producer that moved", nil))
	c.assertTwinHolds("ab", append(c.bodiesOf("ab"), "from a producer that moved")...)

	t.Log("a rollback frees both")
	c.sent = 0
	c.takeTwin("ba")
	c.send()
	c.awaitTwins()
	c.move("ab", "mirror")
	c.awaitSubscription("ba", "x/a/b")
	c.awaitSubscription("q.ab", "x/b/a")
	c.assertSameBodies("the legacy queue", bodies(c.take("ab")), c.bodiesOf("ab"))
	c.publish(text("x", "a.b", "mirrored"))
	c.assertTwinHolds("q.ab", "mirrored")
	c.assertNothingParked()
}

func TestATemplateStaysWhileThereIsAReturnPath(t *testing.T) {
	t.Parallel()
	c := newCrossed(t, inOrder+`exchange "x" { return = true }`)
	bridge := c.bridge()
	c.rules = reversed
	c.reload(bridge)
	bridge.awaitLog("producers on the target may use its return path", 1)
	c.sendNatively("topic://x/a/b", native("returned", nil))
	c.awaitDepth("ab", 1)

	c.cli("cutover", "--yes", "--prune").expect(0)
	c.awaitSubscription("ab", "x/b/a")
	c.send()
	c.assertMirrored(bridge)
}

func TestABadTemplateIsRefusedButApplicationsStopNothing(t *testing.T) {
	t.Parallel()
	const good = `exchange "x" { topic = "y/x/{key}" }`
	c := newCrossed(t, good)
	bridge := c.bridge()
	bad := crossed{world: c.with(strings.Replace(inOrder, "/{second}", "", 1))}
	bad.refuseReload(bridge, "drops {second}")
	bad.cli("run", "--apply").expect(1, "drops {second}")
	bad.cli("doctor").expect(2, "rabbitmq.plan", "{second}")

	c.exchange("y", "topic", nil)
	c.bind("y", "#", "late", nil)
	bridge.awaitLog("a template does not suit the topology", 1)
	c.cli("plan").expect(1, "Topics could be confused")
	bridge.stop()
	bridge = c.bridge()
	c.send()
	c.publish(text("y", "x.a.b", "not for ab"))
	c.cli("status").expect(0)
	c.assertMirrored(bridge)
}

func TestAMirroredTwinIsRenamedUnderTraffic(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	traffic := w.produce("amq.direct", "k", 2*time.Millisecond)
	w.awaitTwin("q", 1)
	w.rules = `queue "q" { twin = "q.new" }`
	w.reload(bridge)
	w.awaitUnsubscribed("q")
	traffic.awaitMore()
	sent := traffic.end()
	w.awaitTwin("q.new", len(sent)-w.twinDepth("q"))
	w.awaitOrphans(orphanStatus{Queue: "q", Twin: "q", Messages: w.twinDepth("q")})
	if got := twinBodies(append(w.takeTwin("q"), w.takeTwin("q.new")...)); !slices.Equal(got, sent) {
		t.Errorf("the two twins have %q of %d messages", got, len(sent))
	}
	w.cli("apply", "--yes", "--remove-orphans").expect(0)
	if w.twinExists("q") || !w.twinExists("q.new") {
		t.Error("the wrong twin is left")
	}
}

func TestAMovedTwinKeepsItsSelectorWithItsPile(t *testing.T) {
	t.Parallel()
	const selects = "queue \"*\" { selector_by = \"consumer\" }\n"
	w := newWorld(t)
	w.exchange("docs", "headers", nil)
	w.bind("docs", "", "q", amqp.Table{"format": "pdf"})
	w.rules = selects
	bridge := w.bridge()
	w.move("q", "moved")
	w.sendNatively("topic://docs", native("passed over", nil))

	w.rules += `exchange "docs" { topic = "docs/{header.format}" }`
	w.reload(bridge)
	w.cli("status").expect(0, `exchange "docs" keeps its default topics, since a twin holds what its consumers' selector passed over`)

	t.Log("a binding that no selector suits does not let the pile go back")
	w.bind("amq.fanout", "", "q", nil)
	w.cli("cutover", "--yes", "--quiet", "50ms").expect(0)
	w.cli("apply", "--yes", "--prune").expect(0, "no longer give its consumers a selector")
	w.startMove("q", "mirror").expect(1, "an earlier selector passed over")
}
