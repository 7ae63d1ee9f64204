//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// bridgeFrom is bridge with other source URLs than the world's one.
func (w *world) bridgeFrom(urls ...string) *process {
	w.t.Helper()
	config := fmt.Sprintf("source {\nurls = [\"%s\"]\nmanagement = %q\npoll_interval = \"200ms\"\n%s\n}\n%s\n%s\n",
		strings.Join(urls, `", "`), w.managementURL, w.source, w.target, w.rules)
	p := start(w.t, "run", "--apply", "-c", w.writeFile("topicbridge.hcl", config))
	p.awaitLog("msg=bridging", 1)
	return p
}

// offering is messages that RabbitMQ may yet confirm or refuse.
type offering struct {
	t        testing.TB
	confirms map[string]*amqp.DeferredConfirmation // by body
}

func (w *world) offer(messages ...message) offering {
	w.t.Helper()
	o := offering{w.t, map[string]*amqp.DeferredConfirmation{}}
	for _, m := range messages {
		confirm, err := w.channel.PublishWithDeferredConfirm(m.exchange, m.key, false, false, m.Publishing)
		check(w.t, err)
		o.confirms[string(m.Body)] = confirm
	}
	return o
}

// confirmed waits for every answer, and returns the bodies that RabbitMQ took.
func (o offering) confirmed() (taken []string) {
	o.t.Helper()
	ctx, cancel := context.WithTimeout(o.t.Context(), patience)
	defer cancel()
	for body, confirm := range o.confirms {
		acked, err := confirm.WaitContext(ctx)
		if check(o.t, err); acked {
			taken = append(taken, body)
		}
	}
	return taken
}

func (w *world) publishNumbers(first, count int) []string {
	w.t.Helper()
	taken := w.offer(numbered("amq.direct", "k", first, count)...).confirmed()
	if len(taken) != count {
		w.t.Fatalf("RabbitMQ confirmed %d of %d messages", len(taken), count)
	}
	return numbers(first, count)
}

// tooLargeFor lowers a twin's size limit, and returns a message that the bridge must park.
func (w *world) tooLargeFor(queue, key string) message {
	w.patchTwin(queue, `{"maxMsgSize":5000}`)
	return text("amq.direct", key, strings.Repeat("x", 10_000))
}

func (w *world) awaitReadiness(get func(string) (int, string), want int, mention string) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("/readyz to answer %d %s", want, mention), func() bool {
		status, body := get("/readyz")
		return status == want && strings.Contains(body, mention)
	})
	if status, _ := get("/healthz"); status != http.StatusOK {
		w.t.Errorf("/healthz answers %d", status)
	}
}

func TestEachSideFailsOverToItsNextURL(t *testing.T) {
	t.Parallel()
	const prefetch = 20
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = fmt.Sprint("prefetch = ", prefetch)
	dead := editURL(t, w.sourceURL, func(u *url.URL) { u.Host = closedPort(t) })
	inUse := w.sourceURL
	source, target := proxyURL(t, &inUse), newProxy(t, w.sandbox.AMQPAddr())
	w.target = fmt.Sprintf("target {\nurls = [\"amqp://%s\", \"amqp://%s\", \"amqp://%s\"]\nvpn = \"default\"\nsemp { url = \"http://admin:admin@%s\" }\n}",
		closedPort(t), target.address, w.sandbox.AMQPAddr(), w.sandbox.SEMPAddr())
	get := w.listen()
	bridge := w.bridgeFrom(dead, inUse, w.sourceURL)

	sent := w.publishNumbers(0, 200)
	w.awaitTwin("q", 200)
	target.set(down)
	sent = append(sent, w.publishNumbers(200, 200)...)
	w.awaitTwin("q", 400)
	w.awaitMetric(get, `retries_total\{.*\} [1-9]\d*`)
	source.set(down)
	sent = append(sent, w.publishNumbers(400, 200)...)
	bridge.awaitLog("msg=bridging", 2)
	if duplicates := w.awaitEach("q", sent, bridge); duplicates > 2*prefetch {
		t.Errorf("%d duplicates after two cuts, with a prefetch of %d", duplicates, prefetch)
	}
}

func TestOneVhostsOutageDoesNotStopAnother(t *testing.T) {
	t.Parallel()
	healthy, troubled := newWorld(t), newWorld(t)
	healthy.bind("amq.direct", "k", "q", nil)
	troubled.bind("amq.direct", "k", "q", nil)
	address, err := healthy.sandbox.AddVPN("second")
	check(t, err)
	link := newProxy(t, address)
	healthy.source = fmt.Sprintf("vhosts = [%q, %q]", healthy.vhost, troubled.vhost)
	healthy.rules = fmt.Sprintf("vhost %q {\ntarget {\nurls = [\"amqp://%s\"]\nvpn = \"second\"\n}\n}", troubled.vhost, link.address)
	get := healthy.listen()
	bridge := healthy.bridgeFrom(rabbit.URL)
	bridge.awaitLog("msg=bridging", 2)

	link.set(down)
	troubled.publish(text("amq.direct", "k", "held"))
	healthy.awaitReadiness(get, http.StatusServiceUnavailable, troubled.vhost)
	healthy.publishNumbers(0, 100)
	healthy.awaitTwin("q", 100)

	link.set(fair)
	healthy.awaitMetric(get, `messages_total\{.*outcome="bridged",vhost="`+troubled.vhost+`"\} 1`)
	if got := twinBodies(troubled.receive(address, "queue://q", 1, goamqp.ReceiverOptions{})); !slices.Equal(got, []string{"held"}) {
		t.Errorf("the second VPN has %q", got)
	}
	healthy.assertMirrored(bridge)
}

func TestMetricsCountByExchangeAndHideKeysAndSecrets(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.topic", "#", "q", nil)
	w.bind("amq.direct", "k", "q", nil)
	w.actAs("management", `{"configure":".*","write":".*","read":".*"}`)
	get := w.listen()
	bridge := w.bridge()
	w.publish(numbered("amq.topic", "customer.4711", 0, 3)...)
	w.publish(text("amq.direct", "k", "fine"), w.tooLargeFor("q", "k"))
	w.awaitMetric(get, `messages_total\{exchange="amq.topic",outcome="bridged",.*\} 3`)
	w.awaitMetric(get, `messages_total\{exchange="amq.direct",outcome="bridged",.*\} 1`)
	w.awaitMetric(get, `messages_total\{exchange="amq.direct",outcome="parked",.*\} 1`)
	w.awaitMetric(get, `parked_messages\{.*\} 1`)
	w.awaitMetric(get, `queue_copies_total\{queue="q",.*way="parked"\} 1`)

	_, served := get("/metrics")
	if strings.Contains(served, "customer") || strings.Contains(served+bridge.output(), "-secret") {
		t.Errorf("a routing key or a password shows in:\n%s%s", served, bridge.output())
	}
	for _, path := range []string{"../configs/alerts.yml", "../configs/grafana-dashboard.json", "../docs/operations.md"} {
		content, err := os.ReadFile(path)
		check(t, err)
		names := regexp.MustCompile(`topicbridge_[a-z][a-z_]*`).FindAllString(string(content), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", path)
		}
		for _, name := range names {
			if !strings.Contains(served, "\n"+name+"{") {
				t.Errorf("%s names %s, which is not served", path, name)
			}
		}
	}
}

func TestReadinessFollowsBothBrokers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	source, target := proxyURL(t, &w.sourceURL), newProxy(t, w.sandbox.AMQPAddr())
	w.target = w.sandboxTarget(target.address, "")
	get := w.listen()
	bridge := w.bridge()
	w.awaitReadiness(get, http.StatusOK, "ok")

	source.set(down)
	w.awaitReadiness(get, http.StatusServiceUnavailable, "not connected to RabbitMQ")
	w.awaitMetric(get, `connected\{.*\} 0`)
	source.set(fair)
	w.awaitReadiness(get, http.StatusOK, "ok")

	target.set(down)
	w.publishNumbers(0, 1)
	w.awaitReadiness(get, http.StatusServiceUnavailable, "held up by the target")
	w.awaitMetric(get, `holding\{.*\} 1`)
	target.set(fair)
	w.awaitReadiness(get, http.StatusOK, "ok")
	w.assertMirrored(bridge)
}

func TestAFullTapNacksPublishersAndKeepsWhatWasConfirmed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = "tap_max_bytes = 100"
	w.bridge().stop()

	var confirmed []string
	published := 0
	eventually(t, "a nack", func() bool {
		confirmed = append(confirmed, w.offer(numbered("amq.direct", "k", published, 1)...).confirmed()...)
		published++
		return len(confirmed) < published
	})
	if len(confirmed) < 50 {
		t.Errorf("the tap was full after %d messages of up to two bytes", len(confirmed))
	}
	eventually(t, "the nacked message in the legacy queue", func() bool { return w.depth("q") == published })
	if duplicates := w.awaitEach("q", confirmed, w.bridge()); duplicates != 0 {
		t.Errorf("%d duplicates", duplicates)
	}

	w.source = "tap_max_bytes = 200"
	w.cli("run").expect(1, "only untap can change")
}

func TestCompetingInstancesShareTheWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.source = "competing_consumers = true\nprefetch = 10"
	instance := func() (*process, func(string) (int, string)) {
		w.rules = ""
		get := w.listen()
		return w.bridge(), get
	}
	first, getFirst := instance()
	second, getSecond := instance()
	sent := w.publishNumbers(0, 2000)
	w.awaitMetric(getFirst, `messages_total\{.*outcome="bridged".*\} [1-9]\d*`)
	w.awaitMetric(getSecond, `messages_total\{.*outcome="bridged".*\} [1-9]\d*`)
	if duplicates := w.awaitEach("q", sent, first, second); duplicates != 0 {
		t.Errorf("%d duplicates", duplicates)
	}
	w.useExport()
	for _, mode := range []string{"drain", "moved"} {
		w.rules = ""
		w.cutover(fmt.Sprintf(`queue "q" { mode = %q }`, mode)).expect(1, "turn competing_consumers off")
	}
}

// The permissions of docs/operations.md, for a bridge that taps amq.direct.
const (
	mayConfigure = `^topicbridge\.`
	mayWrite     = `^(topicbridge\..*|amq\.default)$`
	mayRead      = `^(topicbridge\..*|amq\.direct)$`
)

func TestTheLeastPermissionsSuffice(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bind("amq.direct", "k", "q", nil)
	w.actWith(mayConfigure, mayWrite, mayRead)
	bridge := w.bridge()
	w.bind("amq.direct", "new", "q", nil)
	w.awaitTapBinding("new", true)
	w.publish(w.tooLargeFor("q", "new"), text("amq.direct", "new", "fine"))
	w.awaitTwin("q", 1)
	eventually(t, "the parked message", func() bool { return w.depth(parkedQueue) == 1 })
	w.cli("status").expect(2, "1 consumer", "parked  1 message")
	w.assertProblems("parked")
	check(t, w.channel.QueueUnbind("q", "new", "amq.direct", nil))
	w.awaitTapBinding("new", false)
	if bridge.stop(); strings.Contains(bridge.output(), "access refused") {
		t.Error("the bridge was refused something")
	}
	w.cli("untap", "--force").expect(0)
	if w.depth(tapQueue) != -1 || w.depth(parkedQueue) != -1 || strings.Contains(string(w.api(http.MethodGet, "exchanges", "", "")), "topicbridge.") {
		t.Error("untap left something behind")
	}
}

func TestEachOfTheLeastPermissionsIsNeeded(t *testing.T) {
	t.Parallel()
	const ours = `^topicbridge\.`
	for name, c := range map[string]struct{ configure, write, read string }{
		"configure the queues": {`^topicbridge\.plan\.`, mayWrite, mayRead},
		"configure the plans":  {`^topicbridge\.(tap|parked)$`, mayWrite, mayRead},
		"write to the tap":     {mayConfigure, `^amq\.default$`, mayRead},
		"write to amq.default": {mayConfigure, ours, mayRead},
		"read the tap":         {mayConfigure, mayWrite, `^amq\.direct$`},
		"read the exchange":    {mayConfigure, mayWrite, ours},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.bind("amq.direct", "k", "q", nil)
			w.actWith(c.configure, c.write, c.read)
			w.cli("run", "--apply").expect(1, "access refused")
		})
	}
}
