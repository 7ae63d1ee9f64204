package main

import "context"

// sink is an AMQP 1.0 target. Nothing consumes from it while a rate is taken: its depth is the
// count of arrivals, for Shovel and the bridge alike.
type sink interface {
	counter
	// bridgeTarget returns the attributes of the config's target block, and flags for the first run.
	bridgeTarget() (attributes string, flags []string)
	// shovelDestination makes sure of the queue, and tells how Shovel reaches it.
	shovelDestination(ctx context.Context, queue string) (uri, address string, err error)
}

type sinkMaker func(ctx context.Context, queues int) (sink, error)
