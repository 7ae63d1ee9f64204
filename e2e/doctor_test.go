//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/check/doctor"
	"github.com/topicbridge/topicbridge/internal/checkup"
)

// diagnosis is doctor's JSON.
type diagnosis struct {
	t testing.TB
	doctor.Report
}

func (w *world) doctor(exitCode int) diagnosis {
	w.t.Helper()
	p := w.cli("doctor", "--format", "json").expect(exitCode)
	if strings.Contains(p.output(), "-secret") {
		w.t.Errorf("a password is in the output:\n%s", p.output())
	}
	return diagnosis{w.t, decode[doctor.Report](w.t, []byte(p.stdout.String()))}
}

func (d diagnosis) all(id string) (found []checkup.Check) {
	for _, s := range d.Sections {
		for _, c := range s.Checks {
			if c.ID == id {
				found = append(found, c)
			}
		}
	}
	return found
}

// has checks the outcome of the one check with that id, and what it mentions.
func (d diagnosis) has(id string, outcome checkup.Outcome, mentions ...string) checkup.Check {
	d.t.Helper()
	found := d.all(id)
	if len(found) != 1 {
		d.t.Fatalf("there are %d checks %s", len(found), id)
	}
	c := found[0]
	text := strings.Join(append(c.Notes, c.Observed, c.Fix), " | ")
	if c.Outcome != outcome {
		d.t.Errorf("%s is %s, want %s: %s", id, c.Outcome, outcome, text)
	}
	if c.Outcome != checkup.Pass && (c.Observed == "" || c.Consequence == "" || c.Fix == "") {
		d.t.Errorf("%s lacks a finding, a consequence or a fix: %+v", id, c)
	}
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			d.t.Errorf("%s does not mention %q: %s", id, mention, text)
		}
	}
	return c
}

func (d diagnosis) passes(ids ...string) {
	d.t.Helper()
	for _, id := range ids {
		d.has(id, checkup.Pass)
	}
}

// failsOnly checks which needed checks of one side have failed.
func (d diagnosis) failsOnly(side doctor.Side, ids ...string) {
	d.t.Helper()
	failed := map[string]string{}
	for _, s := range d.Sections {
		for _, c := range s.Checks {
			if s.Side == side && c.Needed && c.Outcome == checkup.Fail {
				failed[c.ID] = c.Observed
			}
		}
	}
	if !slices.Equal(slices.Sorted(maps.Keys(failed)), slices.Sorted(slices.Values(ids))) {
		d.t.Errorf("failed: %q, want %q", failed, ids)
	}
}

// everyModeRules give the queues of declareEveryMode their modes.
const everyModeRules = `
queue "*" { mirror_ttl = "1h" }
queue "draining" { mode = "drain" }
queue "leaving" { mode = "moved" }
exchange "orders" { return = true }
`

func (w *world) declareEveryMode() {
	w.exchange("orders", "topic", nil)
	w.exchange("news", "fanout", nil)
	w.exchange("jobs", "direct", nil)
	w.bind("orders", "order.*", "billing", nil)
	w.bind("news", "", "billing", nil)
	w.bind("jobs", "print", "draining", nil)
	w.bind("orders", "refund.#", "leaving", nil)
	w.rules = everyModeRules
}

func (w *world) endpointNames() (names []string) {
	w.t.Helper()
	for _, collection := range []string{"queues", "topicEndpoints", "clientUsernames", "clientProfiles", "aclProfiles"} {
		page := decode[struct{ Data []map[string]any }](w.t, w.semp(http.MethodGet, "/config/msgVpns/default/"+collection+"?count=100", ""))
		for _, object := range page.Data {
			names = append(names, fmt.Sprint(object))
		}
	}
	return names
}

func TestDoctorPassesAGoodSetUpAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareEveryMode()
	// RabbitMQ deletes such an exchange when a binding comes and goes, and has an event for each binding.
	check(t, w.channel.ExchangeDeclare("fleeting", "topic", true, true, false, false, amqp.Table{"alternate-exchange": "news"}))
	w.target = w.sandboxTarget(w.sandbox.AMQPAddr(), "mirror_quota_mb = 100")
	w.rules += `exchange "fleeting" {` + "\ntap = \"all\"\nreturn = true\n}"
	events, err := amqp.Dial(rabbit.VhostURL("/"))
	check(t, err)
	defer events.Close()
	watcher, err := events.Channel()
	check(t, err)
	queue, err := watcher.QueueDeclare("", false, false, true, false, nil)
	check(t, err)
	for _, key := range []string{"binding.*", "queue.*", "exchange.*"} {
		check(t, watcher.QueueBind(queue.Name, key, "amq.rabbitmq.event", false, nil))
	}
	changes, err := watcher.Consume(queue.Name, "", true, false, false, false, nil)
	check(t, err)
	w.exchange("begin", "fanout", nil)
	onTarget := w.endpointNames()

	d := w.doctor(0)
	for _, s := range d.Sections {
		for _, c := range s.Checks {
			if c.Outcome != checkup.Pass {
				t.Errorf("%s is %s: %s", c.ID, c.Outcome, c.Observed)
			}
		}
	}
	d.passes("rabbitmq.login", "rabbitmq.management", "rabbitmq.topology", "rabbitmq.version", "rabbitmq.events", "rabbitmq.vhost",
		"rabbitmq.plan", "rabbitmq.policies", "rabbitmq.own-queues", "rabbitmq.journal", "rabbitmq.mirror", "rabbitmq.drain", "rabbitmq.moved",
		"rabbitmq.way-back", "rabbitmq.return", "rabbitmq.return-any-key", "target.login", "target.semp", "target.vpn", "target.port",
		"target.client-profile", "target.acl", "target.acl-growth", "target.cleanup", "target.access", "target.global-access",
		"target.endpoints", "target.subscriptions", "target.spool", "target.mirrors", "scratch-cleanup")
	if d.FormatVersion != 1 || d.Version == "" || d.Verdict != doctor.Ready || d.Sections[0].Version != rabbit.Version {
		t.Errorf("the report begins %+v", d.Sections[0])
	}
	if replies := d.has("target.semp", checkup.Pass).Replies; len(replies) == 0 || !strings.Contains(replies[0].Answer, "sempVersion") {
		t.Errorf("the raw replies are %+v", replies)
	}

	w.exchange("end", "fanout", nil)
	begun := false
	for event := range changes {
		if event.Headers["vhost"] != w.vhost {
			continue
		}
		if event.Headers["name"] == "end" {
			break
		}
		if begun {
			t.Errorf("RabbitMQ changed: %s %v", event.RoutingKey, event.Headers)
		}
		begun = begun || event.Headers["name"] == "begin"
	}
	for _, queue := range w.queues {
		if depth := w.depth(queue); depth != 0 {
			t.Errorf("queue %s holds %d messages", queue, depth)
		}
	}
	if after := w.endpointNames(); !slices.Equal(after, onTarget) {
		t.Errorf("the target has %q, and had %q", after, onTarget)
	}
}

func TestDoctorLeavesARunningBridgeAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareEveryMode()
	bridge := w.bridge()
	logged := len(bridge.stderr.String())

	p := w.cli("doctor")
	sent := 0
	for ; !p.hasExited(); sent++ {
		w.publish(numbered("orders", "order.new", sent, 1)...)
		w.publish(numbered("jobs", "print", sent, 1)...)
		w.awaitTwin("billing", sent+1)
	}
	p.expect(0)
	lines := strings.Split(strings.TrimSpace(p.stdout.String()), "\n")
	if last := lines[len(lines)-1]; !strings.HasPrefix(last, "Ready") || !strings.Contains(last, "confirms nothing about Solace") {
		t.Errorf("the last line is %q", last)
	}
	w.awaitTwin("draining", sent)
	if billing, leaving, legacy := w.twinDepth("billing"), w.twinDepth("leaving"), w.depth("billing"); billing != sent || leaving != 0 || legacy != sent {
		t.Errorf("of %d messages, billing has %d, its twin %d and another twin %d", sent, legacy, billing, leaving)
	}
	if since := bridge.stderr.String()[logged:]; strings.Contains(since, "level=WARN") || strings.Contains(since, "level=ERROR") {
		t.Errorf("the bridge has logged:\n%s", since)
	}

	// The journal knows where the twins are.
	w.startSandbox()
	w.withoutSEMP()
	w.doctor(2).has("rabbitmq.plan", checkup.Fail, "retarget")
}

// withoutSEMP spares a test of RabbitMQ the trials on the target.
func (w *world) withoutSEMP() {
	w.target = fmt.Sprintf("target {\nurls = [\"amqp://bridge:target-secret@%s\"]\nvpn = \"default\"\n}", w.sandbox.AMQPAddr())
}

// interceptSEMP puts a handler before the sandbox's SEMP.
func (w *world) interceptSEMP(handle func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler)) {
	backend := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: w.sandbox.SEMPAddr()})
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { handle(rw, r, backend) }))
	w.t.Cleanup(server.Close)
	w.target = strings.Replace(w.target, w.sandbox.SEMPAddr(), server.Listener.Addr().String(), 1)
}

func TestDoctorCleansUpWhenInterrupted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		creations int32
		// stuck has SEMP refuse to delete anything from then on.
		stuck bool
	}{
		"in the port's check": {creations: 1},
		"among the trials":    {creations: 6},
		"or says what stays":  {creations: 6, stuck: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.declareEveryMode()
			before := w.endpointNames()
			var seen atomic.Int32
			creating, interrupted := make(chan struct{}), make(chan struct{})
			release := sync.OnceFunc(func() { close(interrupted) })
			w.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, sandbox http.Handler) {
				if r.Method == http.MethodPost && seen.Add(1) == c.creations {
					close(creating)
					<-interrupted
				}
				if c.stuck && r.Method == http.MethodDelete && seen.Load() >= c.creations {
					rw.WriteHeader(http.StatusForbidden)
					return
				}
				sandbox.ServeHTTP(rw, r)
			})
			t.Cleanup(release)
			p := w.cli("doctor")
			select {
			case <-creating:
			case <-p.exited:
				t.Fatal("doctor made no scratch queue")
			}
			p.signal(os.Interrupt)
			release()
			p.expect(1, "interrupted")
			if c.stuck {
				p.expect(1, "could not remove", "topicbridge-doctor/")
				return
			}
			if after := w.endpointNames(); !slices.Equal(after, before) || p.stdout.String() != "" {
				t.Errorf("the target has %q, and had %q. The output is %q", after, before, p.stdout.String())
			}
		})
	}
}

func TestDoctorKeepsSecretsThatAServerEchoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareEveryMode()
	var echoed atomic.Value
	w.interceptSEMP(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, password, _ := r.BasicAuth()
		echoed.Store(strings.TrimPrefix(r.Header.Get("Authorization"), "Basic "))
		rw.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(rw, `{"meta":{"responseCode":400,"error":{"code":2,"status":"FAIL","description":"no to %s, sent as %s, \u001b[2J"}},`+
			`"password_hash":"another-secret","link":"amqp://x:third-secret@host","padding":"%s"}`, password, echoed.Load(), strings.Repeat("x", 1<<20))
	})
	c := w.doctor(2).has("target.semp", checkup.Fail, "no to ****")
	if len(c.Replies) != 1 || len(c.Replies[0].Answer) > 3000 || !strings.Contains(c.Replies[0].Answer, "padding") {
		t.Errorf("the replies are %.4000v", c.Replies)
	}
	text := w.cli("doctor", "--verbose").expect(2, "FAIL  target.semp", `\x1b[2J`).output() + fmt.Sprint(c)
	if strings.Contains(text, "-secret") || strings.Contains(text, strings.TrimRight(echoed.Load().(string), "=")) {
		t.Errorf("a secret is in:\n%s", text)
	}
}

func TestDoctorGoesOnPastWhatIsMissing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.declareEveryMode()
	closed := func(address string) string {
		return editURL(t, address, func(u *url.URL) { u.Host = closedPort(t) })
	}

	t.Run("RabbitMQ is down", func(t *testing.T) {
		w := w.forTest(t)
		w.sourceURL, w.managementURL = closed(w.sourceURL), closed(w.managementURL)
		d := w.doctor(2)
		d.has("rabbitmq.login", checkup.Fail, "urls")
		d.has("rabbitmq.management", checkup.Fail, "cannot reach")
		for _, id := range []string{"rabbitmq.topology", "rabbitmq.version", "rabbitmq.policies", "rabbitmq.mirror", "target.acl", "target.endpoints"} {
			d.has(id, checkup.NotChecked)
		}
		d.passes("target.login", "target.port", "target.client-profile", "target.access", "scratch-cleanup")
	})
	t.Run("the password is wrong", func(t *testing.T) {
		w := w.forTest(t)
		w.withoutSEMP()
		w.sourceURL = editURL(t, w.sourceURL, func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), "wrong-secret") })
		d := w.doctor(2)
		d.has("rabbitmq.login", checkup.Fail, "username and password")
		d.has("rabbitmq.mirror", checkup.NotChecked, "rabbitmq.login")
		d.passes("rabbitmq.management", "rabbitmq.version", "rabbitmq.policies", "target.login")
	})
	t.Run("the management API is down, and there is a file", func(t *testing.T) {
		w := w.forTest(t)
		w.withoutSEMP()
		w.useExport()
		w.managementURL = closed(w.managementURL)
		d := w.doctor(2)
		d.failsOnly(doctor.RabbitMQ, "rabbitmq.management")
		d.has("rabbitmq.policies", checkup.NotChecked, "rabbitmq.management")
		d.has("rabbitmq.plan", checkup.NotChecked, "rabbitmq.management")
		d.passes("rabbitmq.topology", "rabbitmq.mirror", "rabbitmq.drain")
	})
	t.Run("the file is missing", func(t *testing.T) {
		w := w.forTest(t)
		w.withoutSEMP()
		w.source = `definitions = "nowhere.json"`
		d := w.doctor(2)
		d.has("rabbitmq.topology", checkup.Fail, "nowhere.json")
		d.passes("rabbitmq.login", "rabbitmq.own-queues", "target.login")
	})
	t.Run("there is nothing to bridge", func(t *testing.T) {
		w := w.forTest(t)
		w.withoutSEMP()
		w.rules = `queue "*" { mode = "skip" }`
		w.doctor(2).failsOnly(doctor.RabbitMQ, "rabbitmq.topology")
	})
	t.Run("there is no target", func(t *testing.T) {
		w := w.forTest(t)
		w.target = ""
		d := w.doctor(2)
		d.failsOnly(doctor.RabbitMQ)
		d.has("target.login", checkup.Fail, "amqp://USER:PASSWORD@HOST")
		d.has("target.port", checkup.NotChecked, "semp")
		d.has("scratch-cleanup", checkup.NotChecked, "semp")
	})
	t.Run("nothing fails, but much is unseen", func(t *testing.T) {
		w := w.forTest(t)
		w.withoutSEMP()
		if d := w.doctor(2); d.Verdict != doctor.Incomplete || d.Summary.Failed != 0 {
			t.Errorf("the verdict is %s, with %+v", d.Verdict, d.Summary)
		}
		w.cli("doctor").expect(2, "NOT CHECKED", "\nCannot tell: ")
	})
	t.Run("there is no config", func(t *testing.T) { start(t, "doctor").expect(1, "-c FILE") })
}

// forTest returns the same brokers for a parallel subtest, which may change its own config.
func (w *world) forTest(t *testing.T) *world {
	t.Parallel()
	other := *w
	other.t = t
	return &other
}
