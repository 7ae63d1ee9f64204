package amqp10

import (
	"net"
	"runtime"
	"sync"
	"time"
)

// maxPending is how many bytes may wait to be written before Write blocks.
const maxPending = 256 << 10

// coalescer gathers small writes into large ones. go-amqp writes each frame by
// itself and waits for that, which would cost a system call a message.
type coalescer struct {
	net.Conn
	mu      sync.Mutex
	changed *sync.Cond
	pending []byte
	err     error // ends all writing
	closing bool
	flushed chan struct{}
}

func coalesce(conn net.Conn) *coalescer {
	c := &coalescer{Conn: conn, flushed: make(chan struct{})}
	c.changed = sync.NewCond(&c.mu)
	go c.flush()
	return c
}

func (c *coalescer) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.pending) >= maxPending && c.err == nil {
		c.changed.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	c.pending = append(c.pending, p...)
	c.changed.Broadcast()
	return len(p), nil
}

func (c *coalescer) flush() {
	defer close(c.flushed)
	var batch []byte
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil {
		if len(c.pending) == 0 && c.closing {
			c.err = net.ErrClosed
		} else if len(c.pending) == 0 {
			c.changed.Wait()
		} else {
			c.mu.Unlock()
			runtime.Gosched() // lets a busy sender add to the batch, and costs an idle one nothing
			c.mu.Lock()
			batch, c.pending = c.pending, batch[:0]
			c.changed.Broadcast()
			c.mu.Unlock()
			_, err := c.Conn.Write(batch)
			c.mu.Lock()
			c.err = err
		}
	}
	c.changed.Broadcast()
	_ = c.Conn.Close() // after a failed write, this tells the reader
}

// SetWriteDeadline is ignored: a stalled connection is cut by its owner's timers.
func (c *coalescer) SetWriteDeadline(time.Time) error { return nil }

// Close writes what is pending first.
func (c *coalescer) Close() error {
	_ = c.Conn.SetWriteDeadline(time.Now().Add(closeTimeout)) // fails only if it is closed already
	c.mu.Lock()
	c.closing = true
	c.changed.Broadcast()
	c.mu.Unlock()
	<-c.flushed
	return nil
}
