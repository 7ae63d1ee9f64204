package migration

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
)

// depthOf takes a queue that is gone for an empty one.
func depthOf(ctx context.Context, conn *tap.Conn, queue string) (tap.Depth, error) {
	depth, err := conn.Inspect(ctx, queue)
	if errors.Is(err, tap.ErrNotFound) {
		return depth, nil
	}
	return depth, err
}

// isGone reports false if RabbitMQ does not tell.
func isGone(ctx context.Context, conn *tap.Conn, queue string) bool {
	_, err := conn.Inspect(ctx, queue)
	return errors.Is(err, tap.ErrNotFound)
}

func hasLease(ctx context.Context, conn *tap.Conn) (bool, error) {
	for _, queue := range bridge.LeaseQueues {
		switch _, err := conn.Inspect(ctx, queue); {
		case errors.Is(err, tap.ErrRefused):
			return false, err
		case !errors.Is(err, tap.ErrNotFound):
			return true, nil
		}
	}
	return false, nil
}

// hasWaitingCopies does not go by the overflow queue's depth, which leaves out what the bridge holds.
func hasWaitingCopies(ctx context.Context, conn *tap.Conn, queue string) (bool, error) {
	_, err := conn.Inspect(ctx, bridge.OverflowOf(queue).Queue())
	if errors.Is(err, tap.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
