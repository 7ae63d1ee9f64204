package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/mapper"
)

// errNoForwarding is a failure that concerns one address. Any other concerns them all.
var errNoForwarding = errors.New("its reply would have no way back")

// forwarder declares and deletes forwarding queues. It is safe for concurrent use.
type forwarder struct {
	conn  *tap.Conn
	table *forwarding.Table

	// mu keeps the table and RabbitMQ in step: a queue is not declared while it is being deleted.
	mu sync.Mutex
	// collecting is set once the shared queue is known to have been declared.
	collecting bool
}

func newForwarder(conn *tap.Conn, owner forwarding.Slot) *forwarder {
	return &forwarder{conn: conn, table: forwarding.NewTable(owner, forwarding.MostQueues)}
}

// declare makes sure of a forwarding queue for the address.
func (f *forwarder) declare(ctx context.Context, a forwarding.Address) (err error) {
	calls := context.WithoutCancel(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.collecting {
		if err := f.conn.DeclareReplies(calls); err != nil {
			return err
		}
		f.collecting = true
	}
	evicted, room := f.table.MakeRoom(a)
	if !room {
		return fmt.Errorf("%w: %d other reply addresses are waiting for an answer", errNoForwarding, f.table.Bound(a))
	}
	if evicted != "" {
		_ = f.conn.Delete(calls, evicted) // or else its lease ends it
	}
	for _, queue := range f.table.Queues(a) {
		err = f.conn.DeclareForwarding(calls, a.Forwarding(queue))
		if err == nil {
			f.table.Declared(queue, time.Now())
			return nil
		}
		// The queue's node is down, it has other settings, or the vhost may have no more queues.
		if !errors.Is(err, tap.ErrNotFound) && !errors.Is(err, tap.ErrPrecondition) && !errors.Is(err, tap.ErrLocked) {
			return err
		}
	}
	return fmt.Errorf("%w: %w", errNoForwarding, err)
}

// adopt waits for a declaration that is under way, or its queue would pass for another's.
func (f *forwarder) adopt(queues []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.table.Adopt(queues, time.Now())
}

// remove deletes a surplus queue, unless it has come into use again.
func (f *forwarder) remove(ctx context.Context, queue string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.table.Release(queue) {
		return nil
	}
	return f.conn.Delete(context.WithoutCancel(ctx), queue)
}

// readdress gives a parked request a forwarding queue that is sure to exist. Its own may be long gone.
func (f *forwarder) readdress(ctx context.Context, m *amqpside.Message) error {
	caller, _ := mapper.ReplyToOnTarget(m)
	a, forwarded := forwarding.AddressBehind(m.ReplyTo, caller)
	if !forwarded {
		return nil
	}
	for {
		if queue := f.table.Request(a, forwarding.OnRabbitMQ, time.Now()); queue != "" {
			mapper.SetReplyTo(m, queue, caller)
			return nil
		}
		if err := f.declare(ctx, a); err != nil {
			return err
		}
	}
}
