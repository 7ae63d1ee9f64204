package bridge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// outbox publishes the bridge's own messages to RabbitMQ. Its connection is made when
// needed and consumes nothing, so that an alarm, which blocks publishers, does not
// block acknowledgements. It is safe for concurrent use.
type outbox struct {
	options tap.Options
	queues  tap.Queues
	log     *slog.Logger
	// checkRoom, if set, is asked before messages are parked.
	checkRoom func(ctx context.Context, conn *tap.Conn, messages int) error

	mu   sync.Mutex
	sink *rabbitSink // nil while there is no connection
}

func newOutbox(options tap.Options, queues tap.Queues, log *slog.Logger) *outbox {
	return &outbox{options: options, queues: queues, log: log}
}

// use lends the connection, and drops it if that fails.
func (o *outbox) use(ctx context.Context, publish func(*rabbitSink) error) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sink == nil {
		if o.sink, err = dialRabbitMQ(ctx, o.options, mustBeQueued); err != nil {
			return err
		}
	}
	if err = publish(o.sink); err != nil {
		o.hangUp()
	}
	return err
}

func (o *outbox) mark(ctx context.Context, markers ...journal.Marker) error {
	messages := make([]*amqpside.Message, len(markers))
	for i, m := range markers {
		messages[i] = m.Message(o.queues.Tap)
	}
	return o.use(ctx, func(sink *rabbitSink) error { return sink.publishAll(ctx, messages...) })
}

func (o *outbox) park(ctx context.Context, e *tap.Envelope) error {
	e.ParkedAt = time.Now()
	if err := o.store(ctx, e); err != nil {
		return err
	}
	o.log.Warn("parked a message", "exchange", e.Message.Exchange, "reason", e.Reason, "owed", e.Owed)
	return nil
}

// store is park for an envelope that has been parked before.
func (o *outbox) store(ctx context.Context, e *tap.Envelope) error {
	const maxParts = 4096
	err := o.storeSealed(ctx, e.Seal(o.queues.Parked))
	// RabbitMQ does not announce its size limit. The first part is the largest, so a refused attempt leaves none.
	for parts := 2; errors.Is(err, tap.ErrPrecondition) && parts <= maxParts; parts *= 2 {
		err = o.storeSealed(ctx, e.SealInParts(o.queues.Parked, parts)...)
	}
	if err != nil {
		return fmt.Errorf("cannot park: %w", err)
	}
	return nil
}

func (o *outbox) storeSealed(ctx context.Context, messages ...*amqpside.Message) error {
	return o.use(ctx, func(sink *rabbitSink) error {
		if o.checkRoom != nil {
			if err := o.checkRoom(ctx, sink.conn, len(messages)); err != nil {
				return err
			}
		}
		err := sink.publishAll(ctx, messages...)
		if errors.Is(err, tap.ErrUnroutable) && !o.queues.Temporary {
			return errors.Join(err, sink.conn.DeclareParked(ctx, o.queues)) // for the next attempt
		}
		return err
	})
}

// signal tells a cutover what the bridge has seen. Mostly none is listening.
func (o *outbox) signal(ctx context.Context, kind, subject string) error {
	return o.publishIfRouted(ctx, signalMessage(kind, subject))
}

// publishIfRouted takes being unroutable for RabbitMQ's answer, as its own publishers must.
func (o *outbox) publishIfRouted(ctx context.Context, m *amqpside.Message) error {
	return o.use(ctx, func(sink *rabbitSink) error {
		if err := sink.single.Publish(ctx, m); !errors.Is(err, tap.ErrUnroutable) {
			return err
		}
		return nil
	})
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hangUp()
}

// hangUp is for a caller that holds mu.
func (o *outbox) hangUp() {
	if o.sink != nil {
		o.sink.Close()
		o.sink = nil
	}
}
