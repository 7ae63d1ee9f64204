package amqp10

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/dial"
	"github.com/topicbridge/topicbridge/topicside"
)

// The bridge itself does none of what follows. It serves to find out how a broker behaves.

// ErrSilent means that the target sent nothing for a whole idle timeout.
var ErrSilent = errors.New("the target sent no heartbeat")

// Idle connects to the first node that answers, and does nothing for longer than the
// idle timeout. Zero means that of Dial. It returns the properties that the peer
// opened with, and an error unless the connection lasted.
func Idle(ctx context.Context, o Options, timeout time.Duration) (properties map[string]any, err error) {
	if len(o.Nodes) == 0 {
		return nil, errors.New("the target has no nodes")
	}
	timeout = cmp.Or(timeout, idleTimeout)
	conn, err := dial.First(o.Nodes, func(node Node) (*amqp.Conn, error) { return dialIdle(ctx, node, timeout) })
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	select {
	case <-time.After(timeout + timeout/4):
		return conn.Properties(), nil
	case <-ctx.Done():
		return conn.Properties(), ctx.Err()
	case <-conn.Done():
	}
	// go-amqp does not wrap the error of a read.
	if strings.Contains(conn.Err().Error(), os.ErrDeadlineExceeded.Error()) {
		return conn.Properties(), fmt.Errorf("%w in %s", ErrSilent, timeout)
	}
	return conn.Properties(), fmt.Errorf("lost the target: %w", plainly(conn.Err()))
}

func dialIdle(ctx context.Context, node Node, timeout time.Duration) (*amqp.Conn, error) {
	options, scheme := node.connOptions(), "amqp://"
	options.IdleTimeout, options.TLSConfig = timeout, node.TLS
	if node.TLS != nil {
		scheme = "amqps://"
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := amqp.Dial(ctx, scheme+node.Address, options)
	if err != nil {
		return nil, fmt.Errorf("connect to the target at %s: %w", node.Address, plainly(err))
	}
	return conn, nil
}

// SendOnLink sends a body as most applications do: on a link that has the address,
// in a message that has none. The link lasts as long as the connection.
func (c *Conn) SendOnLink(ctx context.Context, to topicside.Destination, body []byte) error {
	return c.SendToAddress(ctx, c.options.Dialect.address(to), body)
}

// SendToAddress is SendOnLink for an address just as it is written.
func (c *Conn) SendToAddress(ctx context.Context, address string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	sender, err := c.session.NewSender(ctx, address, nil)
	if err != nil {
		return fmt.Errorf("attach to %s on the target: %w", address, plainly(err))
	}
	return plainly(sender.Send(ctx, amqp.NewMessage(body), nil))
}

// Reject tells the target that a message cannot be processed.
func (r *Receiver) Reject(ctx context.Context, d *Delivery) error {
	if err := r.link.RejectMessage(ctx, d.wire, nil); err != nil {
		return plainly(err)
	}
	r.settled(d)
	return nil
}
