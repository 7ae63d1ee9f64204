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
	// gcPercent trades memory for speed: the live heap is little more than the
	// prefetch window, and by default it would be collected every few hundred messages.
	gcPercent = 300
	// runtimeOverhead is what counts against the soft limit besides the heap.
	runtimeOverhead = 16 << 20
	heapCheck       = 250 * time.Millisecond
)

// tuneCollector runs until ctx ends. It leaves alone what the environment has set.
func tuneCollector(ctx context.Context, maxMemory int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for running := true; running; running = retry.Sleep(ctx, heapCheck) {
		metrics.Read(live)
		debug.SetMemoryLimit(softLimit(maxMemory, int64(live[0].Value.Uint64())))
	}
}

// softLimit keeps garbage from taking the process past twice maxMemory. It gives
// way to a live heap that is larger, as with a large plan, or the collector would never rest.
func softLimit(maxMemory, live int64) int64 {
	return max(maxMemory*5/4, live*3/2+runtimeOverhead)
}
