//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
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
