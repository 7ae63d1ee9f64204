package broker

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

// clock wakes waiting entries when they expire or their delay ends.
type clock struct {
	alarms alarms
	timer  *time.Timer // fires no later than the first alarm
	cancel context.CancelFunc
	done   sync.WaitGroup
}

// startClock starts a goroutine that takes mu whenever an alarm is due.
func startClock(mu *sync.Mutex) *clock {
	ctx, cancel := context.WithCancel(context.Background())
	c := &clock{timer: time.NewTimer(0), cancel: cancel}
	c.done.Go(func() {
		defer c.timer.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-c.timer.C:
				mu.Lock()
				c.ring(time.Now())
				mu.Unlock()
			}
		}
	})
	return c
}

// stop must be called without the lock.
func (c *clock) stop() {
	c.cancel()
	c.done.Wait()
}

func (c *clock) ring(now time.Time) {
	for len(c.alarms) > 0 {
		n := c.alarms[0]
		if wait := n.due().Sub(now); wait > 0 {
			c.timer.Reset(wait)
			return
		}
		c.forget(n)
		n.endpoint.wake(n, now)
	}
}

func (c *clock) watch(n *entry) {
	if n.due().IsZero() {
		return
	}
	heap.Push(&c.alarms, n)
	if c.alarms[0] == n {
		c.timer.Reset(time.Until(n.due()))
	}
}

func (c *clock) forget(n *entry) {
	if n.alarm > 0 {
		heap.Remove(&c.alarms, n.alarm-1)
	}
}

// due returns when n next needs attention, or zero for never.
func (n *entry) due() time.Time {
	if n.expires.IsZero() || !n.heldUntil.IsZero() && n.heldUntil.Before(n.expires) {
		return n.heldUntil
	}
	return n.expires
}

// alarms is a heap of entries, the earliest due first.
type alarms []*entry

func (a *alarms) Len() int           { return len(*a) }
func (a *alarms) Less(i, j int) bool { return (*a)[i].due().Before((*a)[j].due()) }

func (a *alarms) Swap(i, j int) {
	s := *a
	s[i], s[j] = s[j], s[i]
	s[i].alarm, s[j].alarm = i+1, j+1
}

func (a *alarms) Push(x any) {
	n := x.(*entry)
	*a = append(*a, n)
	n.alarm = len(*a)
}

func (a *alarms) Pop() any {
	last := len(*a) - 1
	n := (*a)[last]
	(*a)[last] = nil
	*a = (*a)[:last]
	n.alarm = 0
	return n
}
