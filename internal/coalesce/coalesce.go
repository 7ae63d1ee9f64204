// Package coalesce gathers a connection's small writes into large ones. Both AMQP client
// libraries write each message by itself, which costs a system call here and a wake-up
// in the broker.
package coalesce

import (
	"net"
	"runtime"
	"sync"
	"time"
)

// maxPending is how many bytes may wait to be written before Write blocks.
const maxPending = 256 << 10

// Conn writes in the background, as soon as it can and in order. A failed write closes
// the connection, which tells the reader, and fails every later Write.
type Conn struct {
	net.Conn
	closeTimeout time.Duration
	flushed      chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	pending []byte
	// lent is a write too large to copy, whose caller waits. It follows what is pending.
	lent    []byte
	err     error // ends all writing
	closing bool
}

// Writes wraps a connection, which must then be closed through the wrapper.
// Close waits for at most closeTimeout.
func Writes(conn net.Conn, closeTimeout time.Duration) *Conn {
	c := &Conn{Conn: conn, closeTimeout: closeTimeout, flushed: make(chan struct{})}
	c.changed.L = &c.mu
	go c.flush()
	return c
}

func (c *Conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && (len(c.pending) >= maxPending || c.lent != nil) {
		c.changed.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	if len(p) >= maxPending {
		return c.lend(p)
	}
	c.pending = append(c.pending, p...)
	c.changed.Broadcast()
	return len(p), nil
}

// lend keeps the buffers from growing to the size of the largest message. It needs c.mu.
func (c *Conn) lend(p []byte) (int, error) {
	c.lent = p
	c.changed.Broadcast()
	for c.err == nil && c.lent != nil {
		c.changed.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	return len(p), nil
}

func (c *Conn) flush() {
	defer close(c.flushed)
	var batch []byte
	c.mu.Lock()
	for c.err == nil {
		switch {
		case len(c.pending) > 0:
			c.awaitLull()
			batch, c.pending = c.pending, batch[:0]
			c.changed.Broadcast()
			c.write(batch)
		case c.lent != nil:
			c.write(c.lent)
			c.lent = nil
			c.changed.Broadcast()
		case c.closing:
			c.err = net.ErrClosed
		default:
			c.changed.Wait()
		}
	}
	c.changed.Broadcast()
	c.mu.Unlock()
	_ = c.Conn.Close() // there is nobody to tell
}

// awaitLull lets a busy sender add to the batch, and costs an idle one nothing. It needs c.mu.
func (c *Conn) awaitLull() {
	c.mu.Unlock()
	runtime.Gosched()
	c.mu.Lock()
}

// write needs c.mu, and lets go of it meanwhile.
func (c *Conn) write(p []byte) {
	c.mu.Unlock()
	_, err := c.Conn.Write(p)
	c.mu.Lock()
	c.err = err
}

// SetWriteDeadline is ignored: a stalled connection is cut by its owner's timers.
func (c *Conn) SetWriteDeadline(time.Time) error { return nil }

// Close writes what is pending first.
func (c *Conn) Close() error {
	_ = c.Conn.SetWriteDeadline(time.Now().Add(c.closeTimeout)) // fails only if it is closed already
	c.mu.Lock()
	c.closing = true
	c.changed.Broadcast()
	c.mu.Unlock()
	<-c.flushed
	return nil
}
