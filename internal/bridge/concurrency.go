package bridge

import (
	"context"
	"sync"
)

// notify wakes whoever waits on a channel that has room for one.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// inBackground runs work until stop is called, which returns once the work has.
func inBackground(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() { work(ctx) })
	return func() {
		cancel()
		working.Wait()
	}
}

// batchOf wraps a delivery that has just been received, and those that have come with it.
func batchOf[D, W any](first D, more <-chan D, wrap func(D) W) []W {
	batch := []W{wrap(first)}
	for len(more) > 0 {
		if d, open := <-more; open { // a source that is closing takes from it too
			batch = append(batch, wrap(d))
		}
	}
	return batch
}
