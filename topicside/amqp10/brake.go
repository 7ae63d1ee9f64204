package amqp10

import (
	"net"
	"sync"
	"time"
)

const (
	// maxAhead is how far reading may run ahead of a receiver.
	maxAhead = 16 << 20
	// brakePatience is how long reading then waits for an idle receiver, which may
	// need more bytes to have a whole message.
	brakePatience = 20 * time.Millisecond
	// messageOverhead is generous for what a message has besides its body.
	messageOverhead = 1 << 10
)

// brake keeps the client library, whose queues have no limit, from reading much
// faster than a receiver takes its messages. It never waits for one to be accepted.
type brake struct {
	net.Conn
	// taken signals that ahead has shrunk.
	taken chan struct{}

	mu      sync.Mutex
	engaged bool
	ahead   int64
	busy    int // receivers that are putting a message away
}

func newBrake(conn net.Conn) *brake { return &brake{Conn: conn, taken: make(chan struct{}, 1)} }

func (b *brake) Read(p []byte) (int, error) {
	for b.isFarAhead() {
		select {
		case <-b.taken:
		case <-time.After(brakePatience):
			b.yieldIfIdle()
		}
	}
	n, err := b.Conn.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.engaged {
		b.ahead += int64(n)
	}
	return n, err
}

func (b *brake) isFarAhead() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ahead > maxAhead
}

func (b *brake) yieldIfIdle() {
	const step = maxAhead / 4
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.busy == 0 {
		b.ahead = min(b.ahead, maxAhead-step)
	}
}

// take runs putAway, for a message that a receiver has got from the library.
func (b *brake) take(size int64, putAway func()) {
	b.mu.Lock()
	b.engaged = true
	b.busy++
	b.mu.Unlock()

	putAway()

	b.mu.Lock()
	b.busy--
	b.ahead = max(b.ahead-size-messageOverhead, 0)
	b.mu.Unlock()
	select {
	case b.taken <- struct{}{}:
	default:
	}
}
