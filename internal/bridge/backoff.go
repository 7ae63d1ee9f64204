package bridge

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 4 * time.Second
)

// backoff yields pauses that double, with jitter so that instances drift apart.
type backoff struct{ ceiling time.Duration }

func (b *backoff) reset() { b.ceiling = 0 }

func (b *backoff) next() time.Duration {
	b.ceiling = min(max(2*b.ceiling, shortestPause), longestPause)
	return b.ceiling/2 + rand.N(b.ceiling/2)
}

// wait pauses, and reports false if ctx ended first.
func (b *backoff) wait(ctx context.Context) bool {
	select {
	case <-time.After(b.next()):
		return true
	case <-ctx.Done():
		return false
	}
}

// withGrace returns a context that ends a while after stop does.
func withGrace(stop context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	unwatch := context.AfterFunc(stop, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		unwatch()
		cancel()
	}
}
