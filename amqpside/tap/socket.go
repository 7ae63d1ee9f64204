package tap

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// watchedConn ends a connection on which RabbitMQ has fallen silent. It also keeps
// a TLS alert, which the client library would swallow. In TLS 1.3 a refused client
// certificate shows only at the first read.
type watchedConn struct {
	net.Conn
	alert atomic.Pointer[net.OpError]
	// patience is the longest silence, as a time.Duration. It is 0 until the connection is open.
	patience atomic.Int64
}

// expectHeartbeats is for when the connection is open. RabbitMQ sends two in each
// interval, and three may be missed.
func (c *watchedConn) expectHeartbeats(interval time.Duration) {
	c.patience.Store(int64(interval * 3 / 2))
	c.extendDeadline() // for the read that is under way
}

func (c *watchedConn) extendDeadline() {
	if patience := time.Duration(c.patience.Load()); patience > 0 {
		_ = c.SetReadDeadline(time.Now().Add(patience)) // if that fails, so does the read
	}
}

// Write looks for the alert when the reset that follows it fails the greeting.
func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil && c.patience.Load() == 0 {
		_, _ = c.Read(make([]byte, 1))
	}
	return n, err
}

func (c *watchedConn) Read(p []byte) (int, error) {
	c.extendDeadline()
	n, err := c.Conn.Read(p)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "remote error" {
		c.alert.Store(failure)
	}
	return n, err
}

// libraryStream is the connection as the client library sees it. It has no deadlines:
// the library would renew them only for the frames that it is given.
type libraryStream struct {
	io.Reader
	io.WriteCloser
}
