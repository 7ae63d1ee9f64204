// Package memory bounds the messages that a process holds at once.
//
// Brokers limit a consumer by count, not by size, and a socket that is not read
// holds up all that shares it. So whatever arrives is taken, and what does not
// fit waits in a temporary file. The broker still has it, unacknowledged.
package memory

import "sync/atomic"

// floorDivisor gives the part of the limit that an Inbox may use whatever the others hold.
const floorDivisor = 256

// Pool counts the bytes that its inboxes hold. It is safe for concurrent use.
type Pool struct {
	held atomic.Int64
	warn atomic.Pointer[func(error)]
}

// Process is the pool of all connections to brokers.
var Process Pool

// OnDiskFailure names who is told when an Inbox starts to exceed the limit
// because it cannot write to a temporary file.
func (p *Pool) OnDiskFailure(warn func(error)) { p.warn.Store(&warn) }

func (p *Pool) diskFailed(cause error) {
	if warn := p.warn.Load(); warn != nil {
		(*warn)(cause)
	}
}

// share is what one inbox has of a pool.
type share struct {
	pool  *Pool
	limit int64 // of the whole pool, or 0 for none
	held  int64
}

// take reports whether there was room. A share never outgrows what it leaves
// free, so one that is stuck leaves room for the others. An empty share takes
// anything, so each gets on without waiting for another.
func (s *share) take(size int64) bool {
	for {
		total := s.pool.held.Load()
		if s.limit > 0 && s.held > 0 && s.held+size > max(s.limit-total-size, s.limit/floorDivisor) {
			return false
		}
		if s.pool.held.CompareAndSwap(total, total+size) {
			s.held += size
			return true
		}
	}
}

func (s *share) give(size int64) {
	s.held -= size
	s.pool.held.Add(-size)
}
