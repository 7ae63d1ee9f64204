//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// world is a vhost of its own on RabbitMQ, and a sandbox for its twins.
type world struct {
	t       testing.TB
	broker  *devbroker.Broker
	vhost   string
	conn    *amqp.Connection
	channel *amqp.Channel
	queues  []string
	sandbox *sandbox.Sandbox
	program string // the binary that commands run, if not this checkout's
	// targetUser is whom applications log in as on the target, if anyone.
	targetUser string
	// switchedOff is set once the test has stopped its own broker for good.
	switchedOff bool

	// The parts of the config. Tests change them before they run a command.
	sourceURL, managementURL string
	pollInterval             string
	source, target, rules    string
}

func newWorld(t testing.TB) *world { return newWorldOn(t, rabbit) }

func newWorldOn(t testing.TB, broker *devbroker.Broker) *world {
	t.Helper()
	w := &world{t: t, broker: broker, vhost: "e2e-" + rand.Text()[:10], managementURL: broker.ManagementURL}
	w.pollInterval = "200ms"
	check(t, broker.CreateVhost(t.Context(), w.vhost))
	t.Cleanup(func() {
		if !w.switchedOff {
			check(t, broker.DeleteVhost(context.Background(), w.vhost))
		}
	})
	w.sourceURL = broker.VhostURL(w.vhost)
	w.connect()
	w.startSandbox()
	return w
}

// startSandbox makes a new sandbox, with room for any estate, the world's target.
func (w *world) startSandbox() {
	w.t.Helper()
	w.useSandbox(sandbox.Options{MaxEndpoints: sandbox.MostEndpoints, MaxSubscriptions: sandbox.MostSubscriptions})
}

func (w *world) useSandbox(options sandbox.Options) {
	w.t.Helper()
	s, err := sandbox.Start(options)
	check(w.t, err)
	w.t.Cleanup(func() { check(w.t, s.Close()) })
	w.sandbox = s
	w.target = w.sandboxTarget(w.sandbox.AMQPAddr(), "")
}

// with returns the same brokers as someone with other rules in their config sees them.
func (w *world) with(rules string) *world {
	other := *w
	other.rules = rules
	return &other
}

func (w *world) connect() {
	w.t.Helper()
	conn, err := amqp.Dial(w.broker.VhostURL(w.vhost))
	check(w.t, err)
	w.t.Cleanup(func() { _ = conn.Close() }) // a test may have stopped the broker
	w.conn = conn
	w.channel, err = conn.Channel()
	check(w.t, err)
	check(w.t, w.channel.Confirm(false))
}

func (w *world) sandboxTarget(address, extra string) string {
	return fmt.Sprintf("target {\nurls = [\"amqp://bridge:target-secret@%s\"]\nvpn = \"default\"\n%s\nsemp { url = \"http://admin:semp-secret@%s\" }\n}",
		address, extra, w.sandbox.SEMPAddr())
}

func (w *world) writeFile(name, text string) string {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), name)
	check(w.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// configFile writes the world's config as it is now.
func (w *world) configFile() string {
	w.t.Helper()
	return w.writeFile("topicbridge.hcl", w.configText())
}

func (w *world) configText() string {
	source := fmt.Sprintf("urls = [%q]\npoll_interval = %q\n", w.sourceURL, w.pollInterval)
	if w.managementURL != "" {
		source += fmt.Sprintf("management = %q\n", w.managementURL)
	}
	return fmt.Sprintf("source {\n%s%s\n}\n%s\n%s\n", source, w.source, w.target, w.rules)
}

func (w *world) command(args ...string) *exec.Cmd {
	w.t.Helper()
	return exec.Command(cmp.Or(w.program, binaryFor(args)), append(args, "-c", w.configFile())...)
}

func (w *world) cli(args ...string) *process {
	w.t.Helper()
	return launch(w.t, w.command(args...))
}

// ask runs a command up to its question, and returns a way to say yes.
func (w *world) ask(args ...string) (p *process, agree func()) {
	w.t.Helper()
	cmd := w.command(args...)
	keyboard, err := cmd.StdinPipe()
	check(w.t, err)
	p = launch(w.t, cmd)
	p.awaitLog("[y/N]", 1)
	return p, func() {
		_, err := fmt.Fprintln(keyboard, "y")
		check(w.t, err)
	}
}

// reload gives a running bridge the world's config as it is now.
func (w *world) reload(bridge *process) {
	w.t.Helper()
	const done = "msg=reloaded"
	before := strings.Count(bridge.stderr.String(), done)
	w.hangUp(bridge)
	bridge.awaitLog(done, before+1)
}

// hangUp is reload without waiting for the bridge's answer.
func (w *world) hangUp(bridge *process) {
	w.t.Helper()
	path := bridge.cmd.Args[len(bridge.cmd.Args)-1]
	check(w.t, os.WriteFile(path, []byte(w.configText()), 0o600))
	bridge.signal(syscall.SIGHUP)
}

// bridge provisions the target and returns once the bridge is consuming.
func (w *world) bridge(args ...string) *process {
	w.t.Helper()
	p := w.cli(append([]string{"run", "--apply"}, args...)...)
	p.awaitLog("msg=bridging", 1)
	return p
}

func (w *world) exchange(name, kind string, arguments amqp.Table) {
	w.t.Helper()
	check(w.t, w.channel.ExchangeDeclare(name, kind, true, false, false, false, arguments))
}

func (w *world) queue(name string, arguments amqp.Table) {
	w.t.Helper()
	for _, known := range w.queues {
		if known == name {
			return
		}
	}
	_, err := w.channel.QueueDeclare(name, true, false, false, false, arguments)
	check(w.t, err)
	w.queues = append(w.queues, name)
}

// bind declares the queue too.
func (w *world) bind(exchange, key, queue string, arguments amqp.Table) {
	w.t.Helper()
	w.queue(queue, nil)
	check(w.t, w.channel.QueueBind(queue, key, exchange, false, arguments))
}

// api calls the management API, with the vhost after the kind of object.
func (w *world) api(method, kind, rest, body string) []byte {
	w.t.Helper()
	answer, err := w.broker.API(w.t.Context(), method, "/api/"+kind+"/"+url.PathEscape(w.vhost)+rest, []byte(body))
	check(w.t, err)
	return answer
}

func (w *world) policy(name, pattern string, priority int, definition string) {
	w.t.Helper()
	w.api(http.MethodPut, "policies", "/"+name, fmt.Sprintf(`{"pattern":%q,"priority":%d,"apply-to":"all","definition":%s}`, pattern, priority, definition))
}

func (w *world) export() string {
	w.t.Helper()
	return string(w.api(http.MethodGet, "definitions", "", ""))
}

func (w *world) exportTo(path string) {
	w.t.Helper()
	check(w.t, os.WriteFile(path, []byte(w.export()), 0o600))
}

// useExport makes the vhost's definitions, as they are now, the topology.
func (w *world) useExport() (path string) {
	w.t.Helper()
	path = w.writeFile("definitions.json", w.export())
	w.source += fmt.Sprintf("\ndefinitions = %q", path)
	return path
}

type message struct {
	exchange, key string
	amqp.Publishing
}

// publish returns once RabbitMQ has confirmed all the messages.
func (w *world) publish(messages ...message) {
	w.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, m := range messages {
		confirm, err := w.channel.PublishWithDeferredConfirm(m.exchange, m.key, false, false, m.Publishing)
		check(w.t, err)
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if !confirm.Wait() {
			w.t.Fatalf("RabbitMQ did not confirm message %d of this channel", confirm.DeliveryTag)
		}
	}
}

func text(exchange, key, body string) message {
	return message{exchange, key, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}}
}

// numbered makes messages whose bodies count up from first.
func numbered(exchange, key string, first, count int) []message {
	messages := make([]message, count)
	for i := range messages {
		messages[i] = text(exchange, key, strconv.Itoa(first+i))
	}
	return messages
}

// depth returns a queue's ready messages, or -1 if it does not exist.
func (w *world) depth(queue string) int {
	w.t.Helper()
	channel, err := w.conn.Channel()
	check(w.t, err)
	defer channel.Close()
	q, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	if err != nil {
		return -1
	}
	return q.Messages
}

// take empties a RabbitMQ queue.
func (w *world) take(queue string) []amqp.Delivery {
	w.t.Helper()
	count := w.depth(queue)
	channel, err := w.conn.Channel()
	check(w.t, err)
	defer channel.Close()
	check(w.t, channel.Qos(1000, 0, false))
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	check(w.t, err)
	var taken []amqp.Delivery
	for range count {
		taken = append(taken, <-deliveries)
		check(w.t, taken[len(taken)-1].Ack(false))
	}
	return taken
}

func bodies(deliveries []amqp.Delivery) []string {
	var all []string
	for _, d := range deliveries {
		all = append(all, string(d.Body))
	}
	return all
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	check(t, json.Unmarshal(text, &value))
	return value
}
