// Package devbroker provides a real RabbitMQ to the end-to-end tests and the demo.
//
// Unless the environment names a running broker, [Start] boots a throwaway node that listens on
// loopback only, shares nothing with any other node, and goes away with the calling process.
package devbroker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A node boots in a few seconds on an idle machine; this allows for a very busy one.
const bootTimeout = 8 * time.Minute

// ErrExternal is returned for an attempt to control a broker that the environment named.
var ErrExternal = errors.New("the broker comes from " + envURL + ": set Options.Private to control the node")

// Options adjusts [Start]. The zero value is ready to use.
type Options struct {
	// Config holds extra rabbitmq.conf lines, which override ours. It implies Private.
	Config string
	// Private ignores the URL in the environment, for callers that stop or configure the node.
	Private bool
	// Log receives progress lines. Nil discards them.
	Log io.Writer
}

// Broker is a RabbitMQ with the management plugin. Stop, Kill, Restart and Close must not run
// concurrently with each other; the other methods are safe for concurrent use.
type Broker struct {
	// URL is the AMQP address, with an administrator's credentials and no vhost.
	URL string
	// ManagementURL is the management API's address, with credentials and without "/api".
	ManagementURL string
	// Version is what the broker reports, such as "4.2.5".
	Version string

	user   string
	node   node     // nil when the environment named the broker
	server *process // the node's latest run
}

// Start returns a broker that is ready for connections; the caller must Close it. ctx bounds the
// installation and the boot, not the broker's life.
func Start(ctx context.Context, o Options) (*Broker, error) {
	if o.Log == nil {
		o.Log = io.Discard
	}
	version, err := requestedVersion()
	if err != nil {
		return nil, err
	}

	var b *Broker
	if amqpURL := os.Getenv(envURL); amqpURL != "" && !o.Private && o.Config == "" {
		b, err = attach(ctx, amqpURL, os.Getenv(envManagementURL))
	} else {
		b, err = boot(ctx, version, o)
	}
	if err != nil {
		return nil, err
	}
	if !satisfies(b.Version, version) {
		err := fmt.Errorf("%s asks for RabbitMQ %s, but the broker is %s", envVersion, version, b.Version)
		return nil, errors.Join(err, b.Close())
	}
	fmt.Fprintf(o.Log, "RabbitMQ %s is ready\n", b.Version)
	return b, nil
}

// boot creates a throwaway node and runs it.
func boot(ctx context.Context, version string, o Options) (*Broker, error) {
	s, err := newSettings(o.Config)
	if err != nil {
		return nil, err
	}
	n, err := newNode(ctx, version, s, o.Log)
	if err != nil {
		return nil, err
	}
	b := newBroker(n, s)
	fmt.Fprintf(o.Log, "starting a throwaway RabbitMQ on %s\n", loopback(s.amqpPort))
	if err := b.run(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func newBroker(n node, s settings) *Broker {
	return &Broker{
		URL:           s.url("amqp", s.amqpPort),
		ManagementURL: s.url("http", s.managementPort),
		user:          s.user,
		node:          n,
	}
}

// run starts the node's server and waits until it serves both protocols.
func (b *Broker) run(ctx context.Context) error {
	server, err := b.node.start()
	if err != nil {
		return fmt.Errorf("start RabbitMQ: %w", err)
	}
	b.server = server

	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	if err := server.await(ctx, func() error { return b.probe(ctx) }); err != nil {
		return fmt.Errorf("boot RabbitMQ: %w", err)
	}
	return nil
}

// probe succeeds once the node has booted. The first success records its version.
func (b *Broker) probe(ctx context.Context) error {
	conn, err := amqp.DialConfig(b.URL, amqp.Config{Dial: amqp.DefaultDial(30 * time.Second)})
	if err != nil {
		return err
	}
	if err := conn.Close(); err != nil {
		return err
	}
	if _, err := b.API(ctx, http.MethodGet, "/api/nodes", nil); err != nil { // it fails for a moment after the rest answers
		return err
	}
	version, err := b.reportedVersion(ctx)
	if err == nil && b.Version == "" {
		b.Version = version
	}
	return err
}

// Stop shuts the node down cleanly and keeps its data. It does nothing to a stopped node.
func (b *Broker) Stop(ctx context.Context) error {
	return b.end(ctx, terminate)
}

// Kill ends the node at once, as a crash would, and keeps its data.
func (b *Broker) Kill() error {
	return b.end(context.Background(), kill)
}

func (b *Broker) end(ctx context.Context, sig signal) error {
	if b.node == nil {
		return ErrExternal
	}
	if b.server.exited() {
		return nil
	}
	if err := b.node.signal(ctx, b.server, sig); err != nil {
		return fmt.Errorf("stop RabbitMQ: %w", err)
	}
	select {
	case <-b.server.done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("stop RabbitMQ: %w", ctx.Err())
	}
}

// Restart stops the node if it is running, then boots it again with the same ports and data.
func (b *Broker) Restart(ctx context.Context) error {
	if err := b.Stop(ctx); err != nil {
		return err
	}
	return b.run(ctx)
}

// Close ends the node and removes its data. It leaves alone a broker that the environment named,
// and may be called more than once.
func (b *Broker) Close() error {
	if b.node == nil {
		return nil
	}
	if err := b.node.remove(); err != nil {
		return fmt.Errorf("remove RabbitMQ: %w", err)
	}
	if b.server != nil {
		<-b.server.done
	}
	return nil
}

// Ctl runs rabbitmqctl against the node and returns its standard output.
func (b *Broker) Ctl(ctx context.Context, args ...string) (string, error) {
	if b.node == nil {
		return "", ErrExternal
	}
	out, err := output(b.node.ctl(ctx, args))
	if err != nil {
		return out, fmt.Errorf("rabbitmqctl %s: %w", strings.Join(args, " "), err)
	}
	return out, nil
}

// Pid is the id of the server's process. It is known only for a node that runs outside Docker.
func (b *Broker) Pid() (pid int, known bool) {
	if _, local := b.node.(*localNode); !local {
		return 0, false
	}
	return b.server.pid(), true
}

// VhostURL returns the AMQP address of a vhost.
func (b *Broker) VhostURL(name string) string {
	return b.URL + "/" + url.PathEscape(name)
}
