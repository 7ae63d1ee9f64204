package amqpserver

import (
	"sync"
)

// doorbell is how the reader and the broker get the writer's attention. The
// broker calls it under its own lock, so it may neither block nor take conn.mu.
type doorbell struct {
	rung chan struct{}

	mu       sync.Mutex
	ready    []*outgoingLink
	eviction error
}

func (d *doorbell) ring() {
	select {
	case d.rung <- struct{}{}:
	default:
	}
}

// schedule asks the writer to see whether l has something to send.
func (d *doorbell) schedule(l *outgoingLink) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !l.scheduled {
		l.scheduled = true
		d.ready = append(d.ready, l)
	}
	d.ring()
}

func (d *doorbell) evict(reason error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eviction = reason
	d.ring()
}

// next returns the link that has waited longest, or nil, and any eviction.
func (d *doorbell) next() (*outgoingLink, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.ready) == 0 {
		return nil, d.eviction
	}
	l := d.ready[0]
	d.ready = d.ready[1:]
	l.scheduled = false
	return l, d.eviction
}
