package recent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// counter is a broker that takes a second to say how often it has been read.
type counter struct {
	Value[int64]
	reads atomic.Int64
	down  bool
}

var errDown = errors.New("down")

func (c *counter) read(ctx context.Context) (int64, error) {
	n := c.reads.Add(1)
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if c.down {
		return 0, errDown
	}
	return n, nil
}

func (c *counter) expect(t *testing.T, atLeast, want int64, wantErr error) {
	t.Helper()
	got, err := c.Get(t.Context(), time.Minute, func(n int64) bool { return n >= atLeast }, c.read)
	if got != want || !errors.Is(err, wantErr) {
		t.Errorf("got %d, %v; want %d, %v", got, err, want, wantErr)
	}
}

func TestAReadIsSharedWhileItIsRecentAndServes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c counter
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { c.expect(t, 0, 1, nil) })
		}
		callers.Wait()
		c.expect(t, 0, 1, nil)
		c.expect(t, 100, 2, nil)
		<-time.After(time.Minute)
		c.down = true
		c.expect(t, 0, 0, errDown)
		c.down = false
		c.expect(t, 0, 4, nil)
	})
}

func TestACallerThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c counter
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		go func() { _, _ = c.Get(ctx, time.Minute, nil, c.read) }()
		synctest.Wait()
		c.expect(t, 0, 2, nil)
	})
}
