package assumptions

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// lease is the consumer by which other runs see that this one is alive.
// It is safe for concurrent use.
type lease struct {
	queue     topicside.Destination
	publisher topicside.Publisher
	receiver  *amqp10.Receiver
	patience  time.Duration

	mu sync.Mutex
}

func leaseCorner(run runID) corner { return corner{run, "lease"} }

func leaseOf(run runID) object { return object{target.Queue, leaseCorner(run).name("q")} }

// confirm sends a message through the lease. That shows that the broker still works,
// and that no other run can have taken this one for dead.
func (l *lease) confirm(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	if err := target.SendAndWait(ctx, l.publisher, l.queue, labelled(marker, nil)); err != nil {
		return err
	}
	d, err := l.receiver.Receive(ctx)
	if err != nil {
		return fmt.Errorf("no delivery: %w", err)
	}
	return l.receiver.Accept(ctx, d)
}

// keep keeps the connection from falling idle, since the broker may send no heartbeats.
func (l *lease) keep(ctx context.Context) {
	const interval = 5 * time.Second
	for retry.Sleep(ctx, interval) {
		_ = l.confirm(ctx) // a trial that fails asks again
	}
}
