package bridge

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// LeaseQueues are exclusive, so the connection that has declared one is the active bridge's,
// and nothing else changes the tap. A message in it asks that bridge to read the journal.
// A cluster keeps such a queue locked while its node is down, and the next then stands in.
var LeaseQueues = []string{amqpside.ReservedPrefix + "lease", amqpside.ReservedPrefix + "lease.2", amqpside.ReservedPrefix + "lease.3"}

// TakeLease returns the lease queue that conn has now, or "". It leaves them alone while
// the tap has a consumer, which may be a bridge of a release that takes no lease.
func TakeLease(ctx context.Context, conn *tap.Conn, queues tap.Queues) (lease string, err error) {
	depth, err := conn.Inspect(ctx, queues.Tap)
	if err != nil && !errors.Is(err, tap.ErrNotFound) {
		return "", err
	}
	if depth.Consumers > 0 && !queues.Shared {
		return "", nil
	}
	for _, name := range LeaseQueues {
		// Competing consumers ask at every poll, and RabbitMQ logs each refused declaration.
		if depth.Consumers > 0 {
			state, err := conn.Probe(ctx, name)
			if err != nil || state == tap.Serving {
				return "", err
			}
			if state == tap.Stranded {
				continue
			}
		}
		err := conn.DeclareExclusive(ctx, name)
		if err == nil {
			return name, nil
		}
		if !errors.Is(err, tap.ErrLocked) {
			return "", err
		}
		if state, err := conn.Probe(ctx, name); err != nil || state != tap.Stranded {
			return "", err
		}
	}
	return "", nil
}
