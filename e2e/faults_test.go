//go:build e2e

package e2e

import (
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
	"github.com/topicbridge/topicbridge/internal/target/solace"
)

func TestKilledUnderLoad(t *testing.T) {
	t.Parallel()
	const kills = 5
	s := newStream(newWorld(t))
	s.bridge().stop()
	s.send(3000)
	s.during(func() {
		for range kills {
			victim := s.bridge()
			s.awaitProgress()
			victim.kill()
		}
	})
	s.settle(s.bridge(), kills, 0)
}

func TestTheStandbyTakesOver(t *testing.T) {
	s := newStream(newWorld(t))
	active, standby := s.bridge(), s.bridge()
	s.during(func() {
		s.awaitProgress()
		active.kill()
	})
	killed := time.Now()
	s.send(1)
	s.awaitTwin("q", s.sent)
	t.Logf("the standby had caught up %s after the kill", time.Since(killed).Round(time.Millisecond))
	s.settle(standby, 1, 0)
}

func TestBadConnections(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name    string
		source  bool
		weather weather
		noticed string
	}{
		{"RabbitMQ cut", true, down, "reconnecting to RabbitMQ"},
		{"RabbitMQ stalled", true, stalled, "reconnecting to RabbitMQ"},
		{"RabbitMQ slow", true, slow, ""},
		{"target cut", false, down, "holding messages"},
		{"target stalled", false, stalled, "no credit or no answer"},
		{"target slow", false, slow, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newStream(newWorld(t))
			link := newProxy(t, s.sandbox.AMQPAddr())
			s.target = s.sandboxTarget(link.address, `timeout = "3s"`)
			if c.source {
				link = proxyURL(t, &s.sourceURL)
			}
			bridge := s.bridge()
			s.during(func() {
				s.awaitProgress()
				if link.set(c.weather); c.noticed != "" {
					bridge.awaitLog(c.noticed, 1)
					link.set(fair)
				}
				s.awaitProgress()
			})
			s.settle(bridge, 2, 0)
		})
	}
}

// The twins really refuse in these cases, so taking any outcome for an
// acceptance would lose messages.
func TestOutcomesOtherThanAccepted(t *testing.T) {
	t.Parallel()
	outcome := func(o wire.Outcome) func(*wire.Disposition) wire.Body {
		return func(d *wire.Disposition) wire.Body {
			return &wire.Disposition{Role: d.Role, First: d.First, Last: d.Last, Settled: true, Outcome: o}
		}
	}
	for noticed, replace := range map[string]func(*wire.Disposition) wire.Body{
		"has its ingress off":          func(d *wire.Disposition) wire.Body { return d },
		"released it":                  outcome(wire.Released),
		"as modified":                  outcome(wire.Modified),
		"rejected it without a reason": outcome(wire.Rejected),
		"amqp:link:detach-forced": func(*wire.Disposition) wire.Body {
			return &wire.Detach{Closed: true, Error: wire.Errorf("amqp:link:detach-forced", "by the test")}
		},
	} {
		t.Run(noticed, func(t *testing.T) {
			t.Parallel()
			s := newStream(newWorld(t))
			link := newFramedProxy(t, s.sandbox.AMQPAddr(), true)
			s.target = s.sandboxTarget(link.address, "")
			editFrames(link, func(body wire.Body) wire.Body {
				if d, ok := body.(*wire.Disposition); ok && d.Outcome == wire.Rejected {
					return replace(d)
				}
				return body
			})
			bridge := s.bridge()
			s.during(func() {
				s.awaitProgress()
				s.patchTwin("q", `{"ingressEnabled":false}`)
				bridge.awaitLog(noticed, 3)
				s.patchTwin("q", `{"ingressEnabled":true}`)
			})
			faults := 0 // a copy that was accepted is not sent again
			if strings.Contains(noticed, "detach") {
				faults = strings.Count(bridge.output(), "holding")
			}
			s.settle(bridge, faults, faultPrefetch)
		})
	}
}

func TestNoCredit(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	link := newFramedProxy(t, s.sandbox.AMQPAddr(), true)
	s.target = s.sandboxTarget(link.address, `timeout = "8s"`) // a later answer would repeat a message
	relent := withholdCredit(link)
	bridge := s.bridge()
	s.send(300)
	bridge.awaitLog("no credit", 1)
	relent()
	s.settle(bridge, 0, 0)
}

func TestAFullTwinHoldsItsMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	bridge := w.bridge()
	w.patchTwin("q", `{"maxMsgSpoolUsage":1}`)
	messages := numbered("amq.topic", "k", 0, 60)
	for i := range messages {
		messages[i].Body = append(messages[i].Body, make([]byte, 50_000)...)
	}
	w.publish(messages...)
	bridge.awaitLog("is full", 2)
	w.enlargeTwin("q")
	w.assertMirrored(bridge)
}

func TestTheTargetIsDownAtTheStartAndRestarts(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	addresses := sandbox.Options{AMQPAddr: closedPort(t), SEMPAddr: closedPort(t)}
	boot := func() {
		var err error
		s.sandbox, err = sandbox.Start(addresses)
		check(t, err)
	}
	check(t, s.sandbox.Close())
	boot()
	s.target = s.sandboxTarget(addresses.AMQPAddr, "")
	check(t, s.sandbox.Close())

	bridge := s.cli("run", "--apply", "--wait", "1m")
	bridge.awaitLog("waiting for the target", 1)
	s.send(300)
	boot()
	bridge.awaitLog("msg=bridging", 1)
	s.awaitTwin("direct", s.sent)
	s.awaitTwin("q", s.sent)
	eventually(t, "the acknowledgements", func() bool { return strings.Contains(s.cli("status").expect(0).output(), "tap     0 messages") })

	// The sandbox forgets its twins and what they hold, so the count starts again.
	check(t, s.sandbox.Close())
	s.sent = 0
	s.send(300)
	bridge.awaitLog("holding messages", 1)
	boot()
	bridge.awaitLog("takes messages again", 1)
	s.settle(bridge, 1, 0)
}

func TestADeletedTapIsRecreatedAndTheGapReported(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	get := s.listen()
	bridge := s.bridge()
	s.api(http.MethodDelete, "queues", "/"+tapQueue, "")
	bridge.awaitLog("RabbitMQ cancelled the consumer", 1)
	bridge.awaitLog(`level=ERROR msg="GAP`, 1)
	bridge.awaitLog("msg=bridging", 2)
	s.awaitMetric(get, `tap_gaps_total\{.*\} 1`)
	s.send(10)
	s.settle(bridge, 0, 0)

	s.api(http.MethodDelete, "queues", "/"+tapQueue, "")
	s.bridge().awaitLog("GAP", 1) // also if it happens between two runs
}

func TestManyRedeliveriesDropNothing(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	s.bridge().stop()
	s.send(5)
	for range 30 { // as if a bridge took them and crashed
		s.peek(tapQueue, 5)
	}
	s.settle(s.bridge(), 0, 0)
}

func TestTheAdvisedPolicyShieldsTheTap(t *testing.T) {
	t.Parallel()
	s := newStream(newWorld(t))
	s.policy("catch-all", ".*", 5, `{"max-length":3}`)
	advice := regexp.MustCompile(`--priority (6) topicbridge '(.*?)' '(.*?)'`).FindStringSubmatch(s.cli("run", "--apply").expect(1, "catch-all").output())
	s.policy("topicbridge", advice[2], 6, advice[3])
	s.bridge().stop()
	s.send(50)
	s.settle(s.bridge(), 0, 0)
}

func TestNoGoroutineOutlivesTheBridge(t *testing.T) {
	s := newStream(newWorld(t))
	link := newProxy(t, s.sandbox.AMQPAddr())
	s.target = s.sandboxTarget(link.address, "")
	source := proxyURL(t, &s.sourceURL)
	c, err := estate.LoadConfig(s.configFile())
	check(t, err)
	e, err := estate.Load(t.Context(), c, nil)
	check(t, err)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		goleak.IgnoreAnyFunction("net/http.(*conn).serve")) // idle connections of the test's own client

	b, err := bridge.Start(t.Context(), bridge.Options{Estate: e, Open: solace.Opener(c.Target), Apply: true, Log: slog.New(slog.DiscardHandler), Stats: new(bridge.Stats)})
	check(t, err)
	defer b.Stop()
	s.during(func() {
		for _, p := range []*proxy{link, source} {
			s.awaitProgress()
			p.set(down)
			p.set(fair)
		}
	})
	s.awaitTwin("q", s.sent)
}
