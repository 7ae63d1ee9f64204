package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// InspectIdle allows for a consumer that has just gone, which RabbitMQ goes on counting for a moment.
func InspectIdle(ctx context.Context, conn *tap.Conn, queue string) (depth tap.Depth, err error) {
	const patience = 1500 * time.Millisecond
	busy := errors.New("it has consumers")
	err = retry.For(ctx, patience, func(err error) bool { return errors.Is(err, busy) }, func() (err error) {
		depth, err = conn.Inspect(ctx, queue)
		if depth.Consumers > 0 {
			return busy
		}
		return err
	})
	if errors.Is(err, busy) {
		return depth, nil
	}
	return depth, err
}

var errNoParkedQueue = errors.New("the parked queue has been deleted")

func measureQueues(ctx context.Context, conn *tap.Conn, queues tap.Queues, stats *vhostStats) error {
	calls := context.WithoutCancel(ctx)
	backlog, err := conn.Inspect(calls, queues.Tap)
	if err != nil {
		return err
	}
	parked, err := conn.Inspect(calls, queues.Parked)
	if errors.Is(err, tap.ErrNotFound) {
		return errNoParkedQueue
	}
	if err != nil {
		return err
	}
	stats.update(func(c *VhostCounts) { c.TapDepth, c.ParkedDepth = backlog.Ready, parked.Ready })
	return nil
}
