// Package amqp10 is the bridge's AMQP 1.0 client of the target.
package amqp10

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/coalesce"
	"github.com/topicbridge/topicbridge/internal/dial"
)

const (
	dialTimeout  = 10 * time.Second
	closeTimeout = 2 * time.Second
	idleTimeout  = 20 * time.Second
	// DefaultTimeout is how long to wait for credit or for an outcome.
	DefaultTimeout = 30 * time.Second
)

var (
	// ErrRefused means that the target did not accept the credentials.
	ErrRefused = errors.New("access refused")
	// ErrNoAnswer means that something took the connection, but did not open it.
	ErrNoAnswer = errors.New("no AMQP 1.0 handshake")
)

// Dialect is a broker's way of writing addresses.
type Dialect string

// The dialects. With RabbitMQ, topics are keys on the exchange "topicbridge".
const (
	Solace   Dialect = "solace"
	RabbitMQ Dialect = "rabbitmq"
)

// Options locate the target.
type Options struct {
	// Nodes are tried in order.
	Nodes   []Node
	Dialect Dialect // Solace if empty
	Timeout time.Duration
	// MaxMemory, if set, bounds the bytes of messages that the whole process holds. A
	// Receiver then yields fewer than its credit, down to one, until some are accepted.
	MaxMemory int64
}

// Node is one way into the target.
type Node struct {
	Address            string // host:port
	Username, Password string
	TLS                *tls.Config // nil for plain TCP
	Vhost              string      // for the RabbitMQ dialect
}

// Conn is a connection with one session.
type Conn struct {
	options Options
	socket  net.Conn
	brake   *brake
	stream  *coalesce.Conn
	conn    *amqp.Conn
	session *amqp.Session
}

// Dial connects to the first node that answers.
func Dial(ctx context.Context, o Options) (*Conn, error) {
	if o.Timeout == 0 {
		o.Timeout = DefaultTimeout
	}
	return dial.First(o.Nodes, func(node Node) (*Conn, error) {
		c := &Conn{options: o}
		return c, c.open(ctx, node)
	})
}

func (c *Conn) open(ctx context.Context, node Node) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, stream, err := dial.Socket(ctx, "the target", node.Address, node.TLS)
	if err != nil {
		return err
	}
	c.socket = socket
	defer context.AfterFunc(ctx, c.cut)()
	c.brake = newBrake(stream)
	c.stream = coalesce.Writes(c.brake, closeTimeout)
	c.conn, err = amqp.NewConn(ctx, c.stream, node.connOptions())
	if err == nil {
		c.session, err = c.conn.NewSession(ctx, nil)
	}
	if err == nil {
		return nil
	}
	c.Close()
	// go-amqp has no type for a failed SASL exchange.
	if text := err.Error(); strings.Contains(text, "auth failed") || strings.Contains(text, "no supported auth") || strings.Contains(text, string(amqp.ErrCondUnauthorizedAccess)) {
		return fmt.Errorf("the target at %s: %w for user %q: check the username and password", node.Address, ErrRefused, node.Username)
	}
	return fmt.Errorf("%w with %s: %w", ErrNoAnswer, node.Address, plainly(err))
}

func (n Node) connOptions() *amqp.ConnOptions {
	o := &amqp.ConnOptions{IdleTimeout: idleTimeout, SASLType: amqp.SASLTypeAnonymous()}
	o.HostName, _, _ = net.SplitHostPort(n.Address)
	if n.Vhost != "" {
		o.HostName = "vhost:" + n.Vhost
	}
	switch {
	case n.Username != "":
		o.SASLType = amqp.SASLTypePlain(n.Username, n.Password)
	case n.TLS != nil && len(n.TLS.Certificates) > 0:
		o.SASLType = amqp.SASLTypeExternal("")
	}
	return o
}

// cut makes everything that waits on the connection fail at once.
func (c *Conn) cut() { _ = c.socket.Close() }

// Close ends the connection.
func (c *Conn) Close() {
	defer time.AfterFunc(closeTimeout, c.cut).Stop()
	if c.conn != nil {
		_ = c.conn.Close() // a broken connection is closed all the same
	}
	_ = c.stream.Close()
}

// remoteError finds what the peer said when it ended a link, session or connection.
func remoteError(err error) *amqp.Error {
	if e, ok := errors.AsType[*amqp.LinkError](err); ok {
		return e.RemoteErr
	}
	if e, ok := errors.AsType[*amqp.SessionError](err); ok {
		return e.RemoteErr
	}
	if e, ok := errors.AsType[*amqp.ConnError](err); ok {
		return e.RemoteErr
	}
	e, _ := errors.AsType[*amqp.Error](err)
	return e
}

// plainly replaces go-amqp's dump of a peer's error with its words.
func plainly(err error) error {
	if e := remoteError(err); e != nil {
		return fmt.Errorf("%s (%s)", e.Description, e.Condition)
	}
	return err
}
