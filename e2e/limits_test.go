//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

const acceptLimits = "accept_limits = true"

// limitAll sets the operator policy of a hosted broker.
func (w *world) limitAll(definition string) {
	w.t.Helper()
	w.api(http.MethodPut, "operator-policies", "/hosted", `{"pattern":".*","apply-to":"queues","definition":`+definition+`}`)
}

// followAdvice runs the curl command that ends a line of the output, as an administrator would.
func (w *world) followAdvice(output string) {
	w.t.Helper()
	need.Programs(w.t, "curl")
	management, err := url.Parse(w.broker.ManagementURL)
	check(w.t, err)
	password, _ := management.User.Password()
	_, command, advised := strings.Cut(output, ": curl ")
	if !advised || strings.Contains(output, ":"+password) {
		w.t.Fatalf("want a curl command and no password in:\n%s", output)
	}
	command, _, _ = strings.Cut(command, "\n")
	shell := exec.Command("sh", "-c", "curl "+command)
	shell.Dir = w.t.TempDir()
	shell.Env = append(os.Environ(), "ADMIN="+management.User.Username()+":"+password, "no_proxy=*")
	if said, err := shell.CombinedOutput(); err != nil {
		w.t.Fatalf("curl %s: %v\n%s", command, err, said)
	}
}

// renameVhost moves a world that is still empty to a vhost whose name has the suffix.
func (w *world) renameVhost(suffix string) *world {
	w.t.Helper()
	renamed := *w
	renamed.vhost += suffix
	check(w.t, w.broker.CreateVhost(w.t.Context(), renamed.vhost))
	w.t.Cleanup(func() { check(w.t, w.broker.DeleteVhost(context.Background(), renamed.vhost)) })
	renamed.sourceURL = w.broker.VhostURL(renamed.vhost)
	renamed.connect()
	return &renamed
}

// publishUntilNacked returns what was confirmed before.
func (w *world) publishUntilNacked(key string) (confirmed []string) {
	w.t.Helper()
	published := 0
	eventually(w.t, "a nack", func() bool {
		confirmed = append(confirmed, w.offer(numbered("amq.direct", key, published, 1)...).confirmed()...)
		published++
		return len(confirmed) < published
	})
	return confirmed
}

func TestTheAdviceOnAPolicyWorksOverHTTP(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*world)
		want  string
	}{
		"a limit":         {func(w *world) { w.limitAll(`{"max-length":10}`) }, acceptLimits},
		"an expiry":       {func(w *world) { w.policy("ttl", ".*", 3, `{"message-ttl":60000}`) }, "message-ttl on topicbridge.tap"},
		"a legacy policy": {func(w *world) { w.policy("ttl", "orders$", 3, `{"message-ttl":60000}`) }, "on topicbridge.overflow.orders"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t).renameVhost(`/it's "$odd" +[a]`)
			w.bind("amq.direct", "k", "orders", nil)
			c.spoil(w)
			w.followAdvice(w.cli("run", "--apply").expect(1, c.want, "rabbitmqctl set_").output())
			w.bridge().stop()
			w.publishNumbers(0, 30) // which a limited tap would nack
		})
	}
}

func TestAcceptingLimitsAcceptsNothingThatDrops(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = acceptLimits
	for definition, key := range map[string]string{
		`{"max-length":10,"message-ttl":1000}`:     "message-ttl",
		`{"max-length":10,"overflow":"drop-head"}`: "overflow",
		`{"max-length":0}`:                         "max-length",
	} {
		w.policy("all", ".*", 0, definition)
		if output := w.cli("run", "--apply").expect(1, "would set "+key+" on").output(); strings.Contains(output, "accept_limits") {
			t.Errorf("%s: the advice cannot help: %s", definition, output)
		}
	}
}

func TestATrialRunsUnderALimitAndNacksNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("q", amqp.Table{"x-overflow": "drop-head"})
	w.bind("amq.direct", "k", "q", nil)
	w.limitAll(`{"max-length":10}`)
	w.policy("refuse", `^topicbridge\.`, 0, `{"overflow":"reject-publish"}`)
	w.target, w.source = "", "prefetch = 1"
	trial := w.bridge()
	trial.awaitLog("finding=policy-captures-tap", 1)
	w.publishNumbers(0, 500)
}

func TestALimitedTapRaisesAlarmsAndSaysWhatItRefused(t *testing.T) {
	t.Parallel()
	for unit, definition := range map[string]string{"messages": `{"max-length":50}`, "bytes": `{"max-length-bytes":50}`} {
		t.Run(unit, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.limitAll(definition)
			w.source = acceptLimits + "\nprefetch = 1"
			link := newProxy(t, w.sandbox.AMQPAddr())
			w.target = w.sandboxTarget(link.address, "")
			get := w.listen()
			bridge := w.bridge()
			w.awaitMetric(get, `tap_limit_`+unit+`\{.*\} 50`)
			w.awaitMetric(get, `parked_limit_`+unit+`\{.*\} 50`)

			link.set(down)
			var sent []string
			for letter := range 45 {
				sent = append(sent, string(rune('A'+letter)))
				w.publish(text("amq.direct", "k", sent[letter]))
			}
			bridge.awaitLog(`msg="a queue is near its limit"`, 1)
			w.awaitMetric(get, `tap_`+unit+`\{.*\} 4\d`)
			w.cli("status").expect(2, "of 50 "+unit+", and the queue is nearly full", "the target cannot be used")

			sent = append(sent, w.publishUntilNacked("k")...)
			missed := w.offerTimed()
			bridge.awaitLog("the tap is full", 1)
			link.set(fair)
			awaitBlindInterval(bridge, "q", missed)
			w.awaitEach("q", sent, bridge)
			if strings.Contains(bridge.output(), "policy-captures-tap") {
				t.Error("the accepted limit is still a finding")
			}
		})
	}
}

func TestATapThatFilledWhileNoBridgeRanIsABlindInterval(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.limitAll(`{"max-length":20}`)
	w.source = acceptLimits
	w.bridge().stop()
	sent := w.publishUntilNacked("k")
	missed := w.offerTimed()
	bridge := w.bridge()
	awaitBlindInterval(bridge, "q", missed)
	w.awaitEach("q", sent, bridge)
}

// offerTimed publishes a message that RabbitMQ must nack.
func (w *world) offerTimed() timedMessage {
	w.t.Helper()
	m := timedMessage{body: "nacked", sent: time.Now()}
	if len(w.offer(text("amq.direct", "k", m.body)).confirmed()) > 0 {
		w.t.Fatal("a full tap took a message")
	}
	m.confirmed = time.Now()
	return m
}

// publishTooLarge publishes messages that the twin of q refuses for good, and returns their bodies.
func (w *world) publishTooLarge(count int) (sent []string) {
	w.t.Helper()
	large := w.tooLargeFor("q", "k")
	for i := range count {
		sent = append(sent, fmt.Sprint(i, string(large.Body)))
		w.publish(text("amq.direct", "k", sent[i]))
	}
	return sent
}

// collectParked empties the parked queue until it has given that many messages.
func (w *world) collectParked(count int) (got []string) {
	w.t.Helper()
	eventually(w.t, "every message to pass through the parked queue", func() bool {
		got = append(got, bodies(w.take(parkedQueue))...)
		return len(got) >= count
	})
	return got
}

func TestAFullParkedQueuePushesNothingOut(t *testing.T) {
	t.Parallel()
	const limit, count = 5, 12
	hosted := fmt.Sprintf(`{"max-length":%d}`, limit)
	for name, start := range map[string]func(*world) *process{
		"a new queue": func(w *world) *process {
			w.limitAll(hosted)
			w.source = acceptLimits
			return w.bridge()
		},
		"a queue from before the limit": func(w *world) *process {
			w.bridge().stop()
			w.limitAll(hosted)
			w.source = acceptLimits
			w.followAdvice(w.cli("run").expect(1, "would drop its oldest messages").output())
			return w.bridge()
		},
		"a limit that comes while the bridge runs": func(w *world) *process {
			bridge := w.bridge()
			w.limitAll(hosted)
			bridge.awaitLog("a policy endangers the parked messages", 1)
			return bridge
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			bridge := start(w)
			sent := w.publishTooLarge(count)
			bridge.awaitLog("cannot park", 1)
			bridge.awaitLog(`msg="a queue is near its limit" vhost=`+w.vhost+" queue="+parkedQueue, 1)
			w.assertSameBodies("the parked queue", w.collectParked(count), sent)
		})
	}
}

func TestWhatExpiresInTheTapWaitsForRoomInTheParkedQueue(t *testing.T) {
	t.Parallel()
	const limit = 5
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.limitAll(fmt.Sprintf(`{"max-length":%d}`, limit))
	w.source = acceptLimits
	w.bridge().stop()
	sent := numbers(0, limit+3)
	for i, body := range sent {
		m := text("amq.direct", "k", body)
		m.Expiration = "1"
		w.publish(m)
		w.awaitDepth(tapQueue, 0)
		eventually(t, "it to be dead-lettered", func() bool { return w.depth(parkedQueue) >= min(i+1, limit) })
	}
	if first := string(w.take(parkedQueue)[0].Body); first != sent[0] {
		t.Errorf("the oldest parked message is %q", first)
	}

	w.source = ""
	w.api(http.MethodDelete, "operator-policies", "/hosted", "")
	w.bridge() // which takes the parked queue as it was declared
}

func TestOneFeedsRecoveryDoesNotMakeTheBridgeReady(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, queue := range []string{"a", "b"} {
		w.bind("amq.direct", "k", queue, nil)
		w.rules += inMode(queue, "drain")
	}
	get := w.listen()
	bridge := w.bridge()
	w.fillTwin("a")
	w.fillTwin("b")
	w.publish(text("amq.direct", "k", strings.Repeat("x", 1000)))
	for _, queue := range []string{"a", "b"} {
		bridge.awaitLog(fmt.Sprintf(`msg="holding messages" vhost=%s queue=%s`, w.vhost, queue), 1)
	}

	w.enlargeTwin("a")
	bridge.awaitLog("takes messages again", 1)
	if status, body := get("/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz answers %d %s while the drain of b holds", status, body)
	}
	w.enlargeTwin("b")
	w.awaitReadiness(get, http.StatusOK, "ok")
}
