package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/retry"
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

// SignalQueue exists only while a cutover runs. It is that cutover's lock, and
// the active bridge tells it there what it has seen.
const SignalQueue = amqpside.ReservedPrefix + "cutover"

// A signal's type is one of these, and its body the subject.
const (
	// SawDefaultExchange names a draining queue. It comes at most once in a SignalInterval.
	SawDefaultExchange = "default-exchange"
	// ReturnFlushed gives the id of a marker that has come out of the return queue.
	ReturnFlushed = "return-flushed"

	SignalInterval = 200 * time.Millisecond
)

func signalMessage(kind, subject string) *amqpside.Message {
	return &amqpside.Message{RoutingKey: SignalQueue, Properties: amqpside.Properties{Type: kind}, Body: []byte(subject)}
}

// notify wakes whoever waits on a channel that has room for one.
func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
