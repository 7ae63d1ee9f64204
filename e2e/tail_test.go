//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/sandbox"
)

// tail returns once the tail sees messages.
func (w *world) tail(args ...string) *process {
	w.t.Helper()
	p := w.cli(append([]string{"tail"}, args...)...)
	p.awaitLog("msg=watching", 1)
	return p
}

// tailed lists the topic and body of each line of JSON.
func tailed(p *process) (seen []string) {
	type line struct{ Topic, Body string }
	for text := range strings.Lines(p.stdout.String()) {
		l := decode[line](p.t, []byte(text))
		seen = append(seen, l.Topic+" "+l.Body)
	}
	return seen
}

func (w *world) scratchQueues() (names []string) {
	w.t.Helper()
	for _, name := range w.listed("queues", "queueName") {
		if strings.HasPrefix(name, "topicbridge.tail.") {
			names = append(names, name)
		}
	}
	return names
}

func TestTailShowsWhatReachesATwinAndTakesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "a.*", "q", nil)
	w.bind("amq.topic", "#.end", "q", nil)
	w.bind("amq.topic", "b", "other", nil)
	w.rules = `queue "q" { owner = "billing" }`
	bridge := w.bridge()
	w.subscribeTwin("q", "native/>")
	w.subscribeTwin("q", "!native/secret")
	asJSON, asText, bare := w.tail("q", "--count", "4", "--format", "json", "--bodies"), w.tail("q", "--bodies"), w.tail("q", "--count", "1")
	for _, name := range w.scratchQueues() {
		if got := string(w.semp(http.MethodGet, "/config"+twinPath(name), "")); !strings.Contains(got, "no-access") {
			t.Errorf("anyone may read the copies of a twin that has an owner: %s", got)
		}
	}

	first := text("amq.topic", "a.1", "body-\x1b[2J")
	first.MessageId, first.Headers = "id-1", amqp.Table{"colour\x1b": "\x1b[31mred"}
	w.publish(first, text("amq.topic", "b", "another queue's"), text("amq.topic", strings.Repeat("deep.", 12)+"end", "named"))
	w.awaitTwin("q", 2)
	w.sendNatively("topic://native/secret", native("excepted", nil))
	w.sendNatively("topic://native/open", native("native", nil))
	w.sendNatively("queue://q", native("straight", nil))

	assertSequence(t, "tail", tailed(asJSON.expect(0)), []string{"amq.topic/a/1 body-\x1b[2J", " named", "native/open native", " straight"})
	eventually(t, "the last message", func() bool { return strings.Contains(asText.stdout.String(), "straight") })
	asText.signal(os.Interrupt)
	asText.expect(0, "topic amq.topic/a/1", "message-id: id-1", `colour\x1b = "\x1b[31mred"`, `| body-\x1b[2J`, "by name")
	if all := asText.output() + asJSON.output(); strings.Contains(all, "\x1b") || strings.Contains(all, "-secret") || strings.Contains(all, "dropped") {
		t.Errorf("an escape, a secret or a false warning got out:\n%q", all)
	}
	if strings.Contains(bare.expect(0, "id-1").output(), "body-") {
		t.Error("a body was shown unasked")
	}
	if depth, left := w.twinDepth("q"), w.scratchQueues(); depth != 4 || len(left) > 0 {
		t.Errorf("the twin holds %d messages, and %q are left", depth, left)
	}
	bridge.stop()
}

func TestTailAppliesTheTwinsSelector(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, by := range []string{"endpoint", "consumer"} {
		w.bind("amq.headers", "", by, amqp.Table{"for": by})
		w.rules += fmt.Sprintf("queue %q { selector_by = %q }\n", by, by)
	}
	w.bridge()
	tails := map[string]*process{}
	for _, by := range w.queues {
		tails[by] = w.tail(by, "--count", "2", "--format", "json", "--bodies")
	}
	for _, by := range slices.Repeat(w.queues, 2) {
		m := text("amq.headers", "", by)
		m.Headers = amqp.Table{"for": by}
		w.publish(m)
	}
	for by, p := range tails {
		assertSequence(t, by, tailed(p.expect(0)), []string{"amq.headers " + by, "amq.headers " + by})
	}
}

func TestTailFollowsItsTwin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "old", "q", nil)
	w.cli("apply", "--yes").expect(0)
	p := w.tail("q", "--format", "json", "--bodies")
	w.unsubscribeTwin("q", "amq.direct/old")
	w.subscribeTwin("q", "new")
	p.awaitLog("subscriptions=new ", 1)
	w.sendNatively("topic://amq.direct/old", native("1", nil))
	w.sendNatively("topic://new", native("2", nil))
	eventually(t, "the message", func() bool { return strings.HasSuffix(p.stdout.String(), "\n") })

	w.semp(http.MethodDelete, "/config"+twinPath("q"), "")
	assertSequence(t, "tail", tailed(p.expect(1, "is not in Message VPN")), []string{"new 2"})
	if left := w.scratchQueues(); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestAStalledOrKilledTailHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	bridge := w.bridge()
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxMsgSpoolUsage":60}`) // so each tail has room for 1 MB
	killed := w.tail("q")
	leftover := w.scratchQueues()[0]
	stalled := w.tail("q")
	killed.kill()
	settings := decode[struct {
		Data struct {
			RespectTTLEnabled bool
			MaxTTL            int
			DeadMsgQueue      string
		}
	}](t, w.semp(http.MethodGet, "/config"+twinPath(leftover), "")).Data
	if !settings.RespectTTLEnabled || settings.MaxTTL == 0 || !strings.HasPrefix(settings.DeadMsgQueue, leftover) {
		t.Errorf("the leftover would keep its copies, or pass them on: %+v", settings)
	}
	stalled.signal(syscall.SIGSTOP)

	w.publish(text("amq.direct", "k", strings.Repeat("x", 2<<20)))
	w.publish(slices.Repeat([]message{text("amq.direct", "k", strings.Repeat("x", 100<<10))}, 29)...)
	w.awaitTwin("q", 30)
	if log := bridge.output(); strings.Contains(log, "rejected") {
		t.Errorf("the bridge was refused:\n%s", log)
	}
	w.publish(text("amq.direct", "k", "small enough"))
	w.awaitTwin("q", 31)
	w.cli("status").expect(0)
	w.cli("apply", "--prune", "--yes").expect(0, "No changes")

	next := w.tail("q")
	if left := w.scratchQueues(); len(left) != 2 || slices.Contains(left, leftover) {
		t.Errorf("after the sweep there are %q; the killed tail had %q", left, leftover)
	}
	stalled.signal(syscall.SIGCONT)
	stalled.awaitLog("in_all=20", 1)
	eventually(t, "those that fitted", func() bool { return strings.Count(stalled.stdout.String(), "topic amq.direct/k") >= 11 })
	next.signal(syscall.SIGHUP)
	next.expect(0)
	stalled.stop()
	if shown := strings.Count(stalled.stdout.String(), "topic amq.direct/k"); shown != 11 || len(w.scratchQueues()) > 0 {
		t.Errorf("it showed %d messages, and left %q", shown, w.scratchQueues())
	}
}

func TestTailCleansUpBehindAPipe(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *world, pipe *os.File, tail *os.Process){
		"closed": func(w *world, pipe *os.File, _ *os.Process) { check(w.t, pipe.Close()) },
		"full":   func(w *world, _ *os.File, tail *os.Process) { check(w.t, tail.Signal(os.Interrupt)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.queue("q", nil)
			w.cli("apply", "--yes").expect(0)
			pipe, out, err := os.Pipe()
			check(t, err)
			defer pipe.Close()
			var log transcript
			cmd := w.command("tail", "q", "--bodies", "--format", "json")
			cmd.Stdout, cmd.Stderr = out, &log
			check(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Process.Kill() }) // it has exited, unless the test failed
			check(t, out.Close())
			eventually(t, "the tail to start", func() bool { return strings.Contains(log.String(), "msg=watching") })

			w.sendNatively("queue://q", native(strings.Repeat("x", 2<<20), nil)) // more than a pipe holds
			_, err = bufio.NewReader(pipe).ReadByte()
			check(t, err)
			end(w, pipe, cmd.Process)
			eventually(t, "the scratch queue to go", func() bool { return len(w.scratchQueues()) == 0 })
			check(t, cmd.Wait())
		})
	}
}

func TestATailIsNotTakenForAListener(t *testing.T) {
	t.Parallel()
	w := withNeighbours(t)
	bridge := w.bridge()
	w.tail("beside")
	// With a listener, a refusal that SEMP cannot explain holds the topic for all its twins, and then parks it.
	w.semp(http.MethodPost, "/config/msgVpns/default/aclProfiles/default/publishTopicExceptions",
		`{"publishTopicExceptionSyntax":"smf","publishTopicException":"amq.direct/k"}`)
	w.publishNumbers(0, 1)
	eventually(t, "the message to arrive or be parked", func() bool { return w.twinDepth("beside")+w.depth(parkedQueue) > 0 })
	if w.depth(parkedQueue) > 0 || strings.Contains(bridge.output(), "no twin") {
		t.Error("the bridge took the tail for a subscriber")
	}
}

func TestWatchingDoesNotHideTheRefusalOfAnUnwantedTopic(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.cli("apply", "--yes", "--no-users").expect(0)
	w.api(http.MethodPut, "vhosts", "", `{"tracing":true}`)
	w.configure(`PATCH /clientProfiles/default {"rejectMsgToSenderOnNoSubscriptionMatchEnabled":true}`)
	w.cli("tail", "q").expect(1, "dropped and not refused", "--force")
	w.cli("reconcile", "--for", "1h", "--trace").expect(1, "dropped and not refused", "--force")
	if made := w.scratchQueues(); len(made) > 0 {
		t.Errorf("a refusal left %q", made)
	}
	w.tail("q", "--force").stop()
	w.reconcile("--trace", "--force")
}

func TestTailSaysWhyItCannotWatch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.useSandbox(sandbox.Options{MaxEndpoints: 3})
	w.queue("q", nil)
	w.queue("skipped", nil)
	w.rules = inMode("skipped", "skip")
	w.cli("tail").expect(1, "name one queue")
	w.cli("tail", "q", "--count", "-1").expect(1, "negative")
	w.cli("tail", "nope").expect(1, `no queue "nope"`)
	w.cli("tail", "skipped").expect(1, "is skipped")
	w.cli("tail", "q").expect(1, "topicbridge apply")
	w.cli("apply", "--yes").expect(0)
	first := w.tail("q")
	w.cli("tail", "q").expect(1, "none to spare", "2 of its 3 endpoints")
	first.stop()
	w.semp(http.MethodPatch, "/config/msgVpns/default", `{"maxMsgSpoolUsage":10}`)
	w.cli("tail", "q").expect(1, "less than 50 MB free")
	if left := w.scratchQueues(); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}
