package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// The live heap is mostly little more than the prefetch window, and by default it
	// would be collected every few hundred messages. These trade memory for speed.
	leastGCPercent = 300
	garbageAllowed = 64 << 20
	// runtimeOverhead is what counts against the soft limit besides the heap.
	runtimeOverhead = 16 << 20
	heapCheck       = 250 * time.Millisecond
)

// tuneCollector runs until ctx ends. It leaves alone what the environment has set.
func tuneCollector(ctx context.Context, maxMemory int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for running := true; running; running = retry.Sleep(ctx, heapCheck) {
		metrics.Read(samples)
		live := int64(samples[0].Value.Uint64())
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(gcPercent(maxMemory, live))
		}
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(softLimit(maxMemory, live))
		}
	}
}

func gcPercent(maxMemory, live int64) int {
	const smallestHeap = 4 << 20 // the runtime takes any for at least that
	garbage := min(garbageAllowed, maxMemory/4)
	return max(leastGCPercent, int(100*garbage/max(live, smallestHeap)))
}

// softLimit keeps garbage from taking the process past twice maxMemory. It gives
// way to a live heap that is larger, as with a large plan, or the collector would never rest.
func softLimit(maxMemory, live int64) int64 {
	return max(maxMemory*5/4, live*3/2+runtimeOverhead)
}
