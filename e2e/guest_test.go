//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	movedQueues = flag.Int("moved-queues", 5, "how many legacy queues the tests of RabbitMQ's log delete")
	vhostCount  = flag.Int("vhosts", 4, "how many vhosts the test of shared limits bridges")
)

// idleRounds of the world's poll interval give each drain several looks at its queue.
const idleRounds = 10

// movedWorld has queues that have been cut over to moved, each bound to amq.direct by its name.
func movedWorld(t *testing.T, count int) *world {
	w := newWorld(t)
	for i := range count {
		name := fmt.Sprint("q", i)
		w.bind("amq.direct", name, name, nil)
	}
	bridge := w.bridge()
	w.move("q*", "moved")
	bridge.stop()
	return w
}

func (w *world) declareAgain(queue string) {
	w.t.Helper()
	_, err := w.channel.QueueDeclare(queue, true, false, false, false, nil)
	check(w.t, err)
}

func TestDeletedLegacyQueuesCauseNoErrorsOnRabbitMQ(t *testing.T) {
	t.Parallel()
	for _, events := range []bool{true, false} {
		t.Run(fmt.Sprint("events=", events), func(t *testing.T) {
			t.Parallel()
			w := movedWorld(t, *movedQueues)
			if !events {
				w.actWith(".*", ".*", ".*")
			}
			logged, api := meterErrors(t, &w.sourceURL), meterRequests(t, &w.managementURL)
			idle := func() { api.awaitMore(t, "/bindings/"+w.vhost, idleRounds) }
			bridge := w.bridge()
			idle()
			logged.take()

			for _, queue := range w.queues {
				w.deleteQueue(queue)
			}
			idle()
			atDeletion := logged.take()
			t.Logf("deleting %d queues caused %d errors", *movedQueues, len(atDeletion))
			if len(atDeletion) > *movedQueues {
				t.Errorf("more than one error for each queue: %q", atDeletion)
			}
			denied := api.denied.Load()
			idle()
			if errs := logged.take(); len(errs) > 0 || api.denied.Load() > denied {
				t.Errorf("an idle bridge was denied %d requests, and caused %d errors: %q", api.denied.Load()-denied, len(errs), errs)
			}

			bridge.stop()
			w.bridge()
			idle()
			aboutEvents := func(reason string) bool { return strings.Contains(reason, "topicbridge.events.") }
			if errs := slices.DeleteFunc(logged.take(), aboutEvents); len(errs) > 0 {
				t.Errorf("a restart caused %d errors: %q", len(errs), errs)
			}

			w.declareAgain("q0")
			w.publish(text("", "q0", "by name"))
			w.assertTwinHolds("q0", "by name")
		})
	}
}

func TestALegacyQueueThatComesBackIsDrainedWhileTheManagementAPIIsDown(t *testing.T) {
	t.Parallel()
	for _, events := range []bool{true, false} {
		t.Run(fmt.Sprint("events=", events), func(t *testing.T) {
			t.Parallel()
			w := movedWorld(t, 1)
			if !events {
				w.actWith(".*", ".*", ".*")
			}
			api := meterRequests(t, &w.managementURL)
			w.deleteQueue("q0")
			if events { // so that only an event can tell in time
				w.bridgeOnEventsAlone()
			} else {
				w.bridge()
			}
			w.publish(text("amq.direct", "q0", "tapped"))
			w.awaitTwin("q0", 1)

			api.setIntercept(func(*http.Request) bool { return false })
			w.declareAgain("q0")
			w.publish(text("", "q0", "by name"))
			w.assertTwinHolds("q0", "tapped", "by name")
		})
	}
}

func TestIdleBridgesCauseNoErrorsOnRabbitMQ(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"a standby": "", "competing consumers": "competing_consumers = true"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.exchange("x", "direct", nil)
			w.bind("x", "k", "q", nil)
			w.source, w.rules = source, inMode("q", "moved")
			logged, api := meterErrors(t, &w.sourceURL), meterRequests(t, &w.managementURL)
			idle := func() { api.awaitMore(t, "/bindings/"+w.vhost, idleRounds) }
			active := w.bridge()
			w.bridge()
			check(t, w.channel.ExchangeDelete("x", false, false))
			w.deleteQueue("topicbridge.parked")
			active.awaitLog("an exchange of the plan is not on RabbitMQ", 1)
			idle()
			logged.take()
			idle()
			if errs := logged.take(); len(errs) > 0 {
				t.Errorf("%d errors: %q", len(errs), errs)
			}

			w.exchange("x", "direct", nil)
			w.awaitTapBinding("k", true)
		})
	}
}

// manyVhosts returns worlds with a queue each. The first one's config bridges them all to its sandbox.
func manyVhosts(t *testing.T, count int, sempSettings string) (worlds []*world, semp *requestMeter) {
	var names []string
	for range count {
		w := newWorld(t)
		w.bind("amq.direct", "k", "q", nil)
		worlds = append(worlds, w)
	}
	slices.SortFunc(worlds, func(a, b *world) int { return strings.Compare(a.vhost, b.vhost) })
	first := worlds[0]
	for _, w := range worlds {
		names = append(names, fmt.Sprintf("%q", w.vhost))
		first.rules += fmt.Sprintf("vhost %q {\nnaming { root = %[1]q }\n}\n", w.vhost)
	}
	sempURL := "http://admin:semp-secret@" + first.sandbox.SEMPAddr()
	semp = meterRequests(t, &sempURL)
	first.sourceURL = first.broker.URL
	first.source = "vhosts = [" + strings.Join(names, ", ") + "]"
	first.target = fmt.Sprintf("target {\nurls = [\"amqp://bridge:target-secret@%s\"]\nvpn = \"default\"\nsemp {\nurl = %q\n%s\n}\n}",
		first.sandbox.AMQPAddr(), sempURL, sempSettings)
	return worlds, semp
}

func TestVhostsShareTheirLimitsAndReads(t *testing.T) {
	t.Parallel()
	const rate, poll = 10, time.Second
	worlds, semp := manyVhosts(t, *vhostCount, fmt.Sprint("rate = ", rate))
	w := worlds[0]
	w.pollInterval = poll.String()
	logged, api := meterErrors(t, &w.sourceURL), meterRequests(t, &w.managementURL)
	began := time.Now()
	bridge := w.cli("run", "--apply")
	for started := 0; started < len(worlds) && !bridge.hasExited(); started = strings.Count(bridge.stderr.String(), "msg=bridging") {
		semp.awaitMore(t, "", 1) // a start that takes long is no failure while it goes on
	}
	bridge.awaitLog(followingEvents, 1)
	t.Logf("the start took %s and %d SEMP requests", time.Since(began), semp.count(""))
	api.awaitMore(t, "/bindings/"+w.vhost, 4)
	bridge.stop()

	// The meter notes arrivals, which a busy machine bunches.
	const burst, bunching = 1, 4
	t.Logf("SEMP's peak was %d a second", semp.peak())
	if semp.peak() > rate+burst+bunching {
		t.Errorf("SEMP got %d requests in one second", semp.peak())
	}
	if lists := semp.count("/msgVpns"); lists > 1+int(time.Since(began)/time.Minute) {
		t.Errorf("the VPNs were listed %d times", lists)
	}
	if connections := logged.eventConnections.Load(); connections != 1 {
		t.Errorf("%d connections to the event exchange", connections)
	}
	rounds := 2 + int(time.Since(began)/poll)
	for path, most := range map[string]int{"/api/vhosts": rounds, "/api/overview": rounds, "/api/parameters": 1, "/permissions": len(worlds)} {
		t.Logf("%s was read %d times", path, api.count(path))
		if api.count(path) > most {
			t.Errorf("%s was read %d times, want at most %d", path, api.count(path), most)
		}
	}
}

func TestOneVhostsTroubleHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	worlds, semp := manyVhosts(t, 2, "")
	first, second := worlds[0], worlds[1]
	api := meterRequests(t, &first.managementURL)
	released := make(chan struct{})
	api.setIntercept(func(r *http.Request) bool {
		readsJournal := r.URL.Path == "/api/exchanges/"+first.vhost && r.URL.Query().Has("name")
		if readsJournal {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		return true
	})
	bridge := first.cli("run", "--apply")
	eventually(t, "the second vhost's twins to be read", func() bool { return semp.count("/clientUsernames") > 0 })
	if second.depth("topicbridge.tap") >= 0 || strings.Contains(bridge.stderr.String(), "provisioning the target") {
		t.Error("a vhost was tapped or provisioned before all were checked")
	}
	close(released)
	bridge.awaitLog("msg=bridging", 2)

	api.setIntercept(func(r *http.Request) bool { return !strings.Contains(r.URL.Path, first.vhost) })
	bridge.awaitLog("cannot follow RabbitMQ's topology", 1)
	second.bind("amq.direct", "new", "q", nil)
	second.awaitTapBinding("new", true)
}
