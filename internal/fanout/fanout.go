// Package fanout does the steps of a loop side by side.
package fanout

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// Each calls step for each item, up to limit at a time, and returns once none is running.
// Like a plain loop, it returns the error of the first item that fails, whichever
// fails soonest. After a failure it begins no more, and interrupts none.
func Each[T any](items []T, limit int, step func(i int, item T) error) error {
	failures := make([]error, len(items))
	slots := make(chan struct{}, limit)
	var failed atomic.Bool
	var running sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		if failed.Load() {
			break
		}
		running.Go(func() {
			failures[i] = step(i, item)
			if failures[i] != nil {
				failed.Store(true)
			}
			<-slots
		})
	}
	running.Wait()
	return cmp.Or(failures...)
}
