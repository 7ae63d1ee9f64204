package main

import (
	"context"
	"slices"
	"time"
)

// lab owns what one case sets up, so that nothing of it competes with the next case.
type lab struct {
	*bench
	cleanups []func()
}

func (l *lab) onClose(cleanup func()) {
	l.cleanups = append(l.cleanups, cleanup)
}

// close undoes all that was set up. The lab can be used again.
func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
	l.cleanups = nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
