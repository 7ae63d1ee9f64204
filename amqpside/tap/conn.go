// Package tap is the bridge's client of RabbitMQ: it declares and binds the tap
// queue, consumes from it, and parks what cannot be sent.
package tap

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/coalesce"
	"github.com/topicbridge/topicbridge/internal/dial"
)

const (
	dialTimeout = 10 * time.Second
	// callTimeout bounds every wait for the broker's answer. Declaring a quorum
	// queue on a loaded cluster is the slowest of them.
	callTimeout  = 30 * time.Second
	closeTimeout = 2 * time.Second
	heartbeat    = 4 * time.Second
)

// Product is the client property "product" of every connection. Unlike a connection's
// name, it is not something that applications choose.
const Product = "topicbridge"

// The answers that callers tell apart.
var (
	// ErrRefused means that the credentials, the vhost or the permissions are wrong.
	ErrRefused = errors.New("access refused")
	// ErrVhostRefused is the ErrRefused of a vhost that is missing or forbidden. The credentials were taken.
	ErrVhostRefused = fmt.Errorf("%w to vhost", ErrRefused)
	// ErrConnectionLimit means that the credentials were taken, but the user or the vhost may have no more connections.
	ErrConnectionLimit = errors.New("no more connections are allowed")
	ErrNotFound        = errors.New("not found")
	// ErrLocked means that the queue is exclusive to another connection.
	ErrLocked = errors.New("in use by another connection")
	// ErrPrecondition means that a request contradicts what exists, or is invalid.
	ErrPrecondition = errors.New("PRECONDITION_FAILED")
)

// Options locate a vhost.
type Options struct {
	// Nodes are tried in order.
	Nodes []Node
	Vhost string
	// Name shows in RabbitMQ's list of connections.
	Name string
	// MaxMemory, if set, bounds the bytes of unacknowledged messages that the whole
	// process holds. A Consumer's further deliveries wait in a temporary file until
	// earlier ones are acknowledged.
	MaxMemory int64
}

// Node is one way into the broker.
type Node struct {
	Address            string // host:port
	Username, Password string
	TLS                *tls.Config // nil for plain TCP
}

// Conn is a connection to one vhost. It is safe for concurrent use.
type Conn struct {
	conn      *amqp.Connection
	socket    net.Conn
	frames    *frameReader
	maxMemory int64
	// closed yields why the connection ended, which Crashed keeps in crashed.
	closed  <-chan *amqp.Error
	crashMu sync.Mutex
	crashed bool
	// consumers counts those ever started, to give each a tag of its own.
	consumers atomic.Uint64
	getting   sync.Mutex // one basic.get at a time
	mu        sync.Mutex // one request at a time on control
	control   *amqp.Channel
}

// Dial connects to the first node that answers.
func Dial(ctx context.Context, o Options) (*Conn, error) {
	return dial.First(o.Nodes, func(node Node) (*Conn, error) { return dialNode(ctx, node, o) })
}

func dialNode(ctx context.Context, node Node, o Options) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, stream, err := dial.Socket(ctx, "RabbitMQ", node.Address, node.TLS)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	watched := &watchedConn{Conn: stream}
	var auth amqp.Authentication = &amqp.PlainAuth{Username: node.Username, Password: node.Password}
	if node.Username == "" {
		auth = &amqp.ExternalAuth{}
	}
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(o.Name)
	properties["product"] = Product
	frames := newFrameReader(watched)
	writes := coalesce.Writes(watched, closeTimeout)
	conn, err := amqp.Open(libraryStream{frames, writes}, amqp.Config{
		SASL: []amqp.Authentication{auth}, Vhost: o.Vhost, Heartbeat: heartbeat, Locale: "en_US", Properties: properties,
	})
	if err == nil {
		watched.expectHeartbeats(conn.Config.Heartbeat)
		closed := conn.NotifyClose(make(chan *amqp.Error, 1))
		return &Conn{conn: conn, socket: socket, frames: frames, maxMemory: o.MaxMemory, closed: closed}, nil
	}
	_ = socket.Close()
	_ = writes.Close() // it may be reading an alert
	refusal, answered := errors.AsType[*amqp.Error](err)
	notAllowed := answered && refusal.Code == amqp.NotAllowed
	switch alert := watched.alert.Load(); {
	case alert != nil:
		return nil, fmt.Errorf("TLS with RabbitMQ at %s: %w", node.Address, alert)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("RabbitMQ at %s did not answer: %w", node.Address, ctx.Err())
	case errors.Is(err, amqp.ErrCredentials), errors.Is(err, amqp.ErrSASL):
		return nil, fmt.Errorf("RabbitMQ at %s: %w for user %q: check the username and password", node.Address, ErrRefused, node.Username)
	case notAllowed && strings.Contains(refusal.Reason, "connection limit"): // unlike a vhost's refusal, it passes
		return nil, fmt.Errorf("RabbitMQ at %s: %w: %w", node.Address, ErrConnectionLimit, err)
	case notAllowed, errors.Is(err, amqp.ErrVhost):
		return nil, fmt.Errorf("RabbitMQ at %s: %w %q for user %q: check that it exists and the user has permissions on it", node.Address, ErrVhostRefused, o.Vhost, node.Username)
	default:
		return nil, fmt.Errorf("no AMQP 0-9-1 handshake with %s: %w", node.Address, err)
	}
}

// Close ends the connection. RabbitMQ requeues what was not acknowledged.
func (c *Conn) Close() {
	cut := time.AfterFunc(closeTimeout, func() { _ = c.socket.Close() })
	defer cut.Stop()
	_ = c.conn.Close() // a broken connection is closed all the same
	_ = c.socket.Close()
}

// Crashed reports whether RabbitMQ has closed the connection for an internal error of its own.
func (c *Conn) Crashed() bool {
	c.crashMu.Lock()
	defer c.crashMu.Unlock()
	select {
	case reason := <-c.closed:
		if reason != nil && reason.Server && reason.Code == amqp.InternalError {
			c.crashed = true
		}
	default:
	}
	return c.crashed
}

// BrokerVersion is the version that RabbitMQ announced, such as "4.2.5".
func (c *Conn) BrokerVersion() string {
	version, _ := c.conn.Properties["version"].(string)
	return version
}

// bounded runs a call of the client library, which takes no deadlines, and cuts
// the connection if the call outlasts ctx or callTimeout.
func (c *Conn) bounded(ctx context.Context, call func() error) error {
	cut := func() { _ = c.socket.Close() }
	timeout := time.AfterFunc(callTimeout, cut)
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, cut)()
	}
	err := call()
	timedOut := !timeout.Stop()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for RabbitMQ: %w", ctx.Err())
	case timedOut:
		return fmt.Errorf("waiting for RabbitMQ: %w", context.DeadlineExceeded)
	default:
		return classify(err)
	}
}

// call runs a request on the control channel, reopened if an error closed it.
func (c *Conn) call(ctx context.Context, request func(*amqp.Channel) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bounded(ctx, func() (err error) {
		if c.control == nil || c.control.IsClosed() {
			if c.control, err = c.conn.Channel(); err != nil {
				return err
			}
		}
		return request(c.control)
	})
}

func classify(err error) error {
	broker, ok := errors.AsType[*amqp.Error](err)
	switch {
	case !ok:
		return err
	case broker.Code == amqp.NotFound:
		return fmt.Errorf("%w (%s)", ErrNotFound, broker.Reason)
	case broker.Code == amqp.AccessRefused:
		return fmt.Errorf("%w (%s)", ErrRefused, broker.Reason)
	case broker.Code == amqp.ResourceLocked:
		return ErrLocked
	case broker.Code == amqp.PreconditionFailed:
		return fmt.Errorf("%w%s", ErrPrecondition, strings.TrimPrefix(broker.Reason, ErrPrecondition.Error()))
	default:
		return errors.New(broker.Reason)
	}
}
