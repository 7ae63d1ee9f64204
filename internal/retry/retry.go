// Package retry holds the ways in which the runtime waits and tries again.
package retry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// LongestPause bounds the pause before another attempt.
const LongestPause = 4 * time.Second

// Backoff returns pauses that double, with jitter so that instances drift apart.
func Backoff() backoff.BackOff {
	const jitter = 1.0 / 3
	return &backoff.ExponentialBackOff{
		InitialInterval: 40 * time.Millisecond, Multiplier: 2, RandomizationFactor: jitter, MaxInterval: LongestPause / 4 * 3,
	}
}

// For repeats an attempt while it fails with an error that is worth repeating,
// for at most the limit. It returns the last attempt's error.
func For(ctx context.Context, limit time.Duration, worthRepeating func(error) bool, attempt func() error) error {
	operation := func() (struct{}, error) {
		err := attempt()
		if err != nil && !worthRepeating(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	// To the library, a limit of zero means none.
	_, err := backoff.Retry(ctx, operation, backoff.WithBackOff(Backoff()), backoff.WithMaxElapsedTime(max(limit, 1)))
	return err
}

// Forever runs something that should not end, and runs it again whenever it
// does, until ctx ends. It tells failed why each run ended.
func Forever(ctx context.Context, run func() error, failed func(error)) {
	pauses := Backoff()
	for {
		started := time.Now()
		err := run()
		if ctx.Err() != nil {
			return
		}
		failed(err)
		if time.Since(started) > LongestPause {
			pauses.Reset()
		}
		if !Sleep(ctx, pauses.NextBackOff()) {
			return
		}
	}
}

// Sleep pauses, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// ErrGaveUp ends a wait that has reached its limit.
var ErrGaveUp = errors.New("gave up")

// Waiter polls conditions, each for at most Limit.
type Waiter struct {
	Limit time.Duration
	Log   *slog.Logger
}

// Until polls until pending returns "". Any other text says what is still missing.
func (w Waiter) Until(ctx context.Context, what string, pending func() (string, error)) error {
	const firstPoll, slowestPoll, reportEvery = 20 * time.Millisecond, time.Second, 5 * time.Second
	started := time.Now()
	for reported := started; ; {
		missing, err := pending()
		if err != nil || missing == "" {
			return err
		}
		waited := time.Since(started)
		if waited >= w.Limit {
			return fmt.Errorf("%w after %s of waiting for %s: %s", ErrGaveUp, w.Limit, what, missing)
		}
		if time.Since(reported) >= reportEvery {
			reported = time.Now()
			w.Log.Warn("still waiting", "for", what, "because", missing)
		}
		if !Sleep(ctx, min(firstPoll+waited/10, slowestPoll)) {
			return context.Cause(ctx)
		}
	}
}

// WithGrace returns a context that ends a while after stop does.
func WithGrace(stop context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	unwatch := context.AfterFunc(stop, func() {
		if Sleep(ctx, grace) {
			cancel()
		}
	})
	return ctx, func() {
		unwatch()
		cancel()
	}
}
