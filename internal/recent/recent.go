// Package recent lets many callers share one read of a broker.
package recent

import (
	"context"
	"sync"
	"time"
)

// Value is the last result of a read. The zero value is ready, and safe for concurrent use.
type Value[T any] struct {
	mu   sync.Mutex
	last *read[T]
}

type read[T any] struct {
	began time.Time
	// done is closed once the rest is set.
	done  chan struct{}
	value T
	err   error
	// cancelled is set if the error is only that of the caller who made the read.
	cancelled bool
}

// Get returns the result of a read that began at most maxAge before the call, and that
// either serves the caller or began after the call. It makes one if there is none.
// A failure is shared only with those who were waiting for it. Callers must not change the value.
func (v *Value[T]) Get(ctx context.Context, maxAge time.Duration, serves func(T) bool, get func(context.Context) (T, error)) (T, error) {
	called := time.Now()
	oldest := called.Add(-maxAge)
	for {
		r, own := v.join(oldest)
		if own {
			r.value, r.err = get(ctx)
			r.cancelled = r.err != nil && ctx.Err() != nil
			v.finish(r)
			return r.value, r.err
		}
		select {
		case <-r.done:
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		}
		if r.cancelled {
			continue
		}
		if r.err != nil || r.began.After(called) || serves(r.value) {
			return r.value, r.err
		}
		oldest = called
	}
}

// join returns a read that began after oldest, and whether the caller must make it.
func (v *Value[T]) join(oldest time.Time) (r *read[T], own bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.last != nil && v.last.began.After(oldest) {
		return v.last, false
	}
	v.last = &read[T]{began: time.Now(), done: make(chan struct{})}
	return v.last, true
}

func (v *Value[T]) finish(r *read[T]) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if r.err != nil && v.last == r {
		v.last = nil
	}
	close(r.done)
}
