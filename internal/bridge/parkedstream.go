package bridge

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// stallCheck is how often a stream looks whether its consumer has run dry.
	stallCheck = 500 * time.Millisecond
	// deliveryLull is time enough for the deliveries that follow the last acknowledgement.
	deliveryLull = 200 * time.Millisecond
)

// parkedStream is a parkedQueue that reads ahead, for a visitor who removes every readable
// message. It ends after as many as there were at first, and so before any that are stored anew.
type parkedStream struct {
	*parkedQueue
	log       *slog.Logger
	maxMemory int64
	consumer  *tap.Consumer // nil unless it is open
	// total is how many there were, and visited how many of them the consumer has brought.
	total, visited int

	mu sync.Mutex // guards the rest, and keeps the acknowledgements in order
	// removed counts the consumer's acknowledged deliveries, and lastTag is the highest of their tags.
	removed int
	lastTag uint64
}

func openParkedStream(ctx context.Context, source config.Source, vhost string, log *slog.Logger) (*parkedStream, error) {
	q, err := openParked(ctx, source, vhost)
	if err != nil {
		return nil, err
	}
	s := &parkedStream{parkedQueue: q, log: log, maxMemory: source.MaxMemory()}
	if q.cursor == nil {
		return s, nil
	}
	depth, err := q.conn.Inspect(ctx, q.name)
	if err == nil && depth.Ready > 0 {
		s.total = depth.Ready
		s.consumer, err = q.conn.Consume(ctx, q.name, min(source.Prefetch(), s.total))
	}
	if err != nil {
		q.close()
		return nil, err
	}
	return s, nil
}

// each visits the messages. They must be removed with the stream's remove, at once or later.
func (s *parkedStream) each(ctx context.Context, visit func(Parked) error) error {
	if err := s.consume(ctx, visit); err != nil || s.visited == s.total {
		return err
	}
	// The cursor is slow. But it joins an envelope's parts, can pass over any number of
	// unreadable messages, and finds the end if someone else has taken the rest.
	s.closeConsumer()
	if err := s.awaitRequeue(ctx); err != nil {
		return err
	}
	s.cursor.Shorten(s.visited)
	return s.parkedQueue.each(ctx, paced(ctx, s.maxMemory/2, visit))
}

// consume stops early at an unreadable message, or when no more come. It then
// waits for the visitor to remove what it was given.
func (s *parkedStream) consume(ctx context.Context, visit func(Parked) error) error {
	if s.consumer == nil {
		return nil
	}
	check := time.NewTicker(stallCheck)
	defer check.Stop()
	deliveries := s.consumer.Deliveries()
	wasIdle := false
	for s.visited < s.total {
		select {
		case d, open := <-deliveries:
			if !open {
				return s.consumer.Err()
			}
			m := openDelivery(d)
			if !m.Readable {
				deliveries = nil
				continue
			}
			s.visited++
			wasIdle = false
			if err := visit(m); err != nil {
				return err
			}
		case <-check.C:
			if wasIdle {
				return nil
			}
			wasIdle = s.isIdle()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (s *parkedStream) isIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.removed == s.visited
}

// awaitRequeue waits for the queue to have back what the closed consumer held.
func (s *parkedStream) awaitRequeue(ctx context.Context) error {
	const limit = 30 * time.Second
	wait := retry.Waiter{Limit: limit, Log: s.log}
	return wait.Until(ctx, "queue "+s.name, func() (string, error) {
		depth, err := s.conn.Inspect(ctx, s.name)
		if depth.Consumers > 0 {
			return "a consumer holds some of its messages", err
		}
		return "", err
	})
}

// remove takes messages out of the queue. They must be in the order of their visits.
func (s *parkedStream) remove(ctx context.Context, messages ...Parked) error {
	ctx = context.WithoutCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.consumer == nil {
		return relay.AckEach(ctx, messages, func(ctx context.Context, m Parked) error { return m.Remove(ctx) })
	}
	last := messages[len(messages)-1].tag
	s.removed += len(messages)
	s.lastTag = max(s.lastTag, last)
	// Tags count up from 1, so this means that nothing before the last is still on its way.
	if last == s.lastTag && last == uint64(s.removed) {
		return s.consumer.AckThrough(ctx, last)
	}
	return relay.AckEach(ctx, messages, func(ctx context.Context, m Parked) error { return s.consumer.Ack(ctx, m.tag) })
}

// closeConsumer gives back, in order, what was not removed. If that fails, closing the connection does it.
func (s *parkedStream) closeConsumer() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.consumer == nil {
		return
	}
	// A busy channel holds acknowledgements back from a quorum queue, and a close would lose them.
	// A cancel sends them on, but puts any delivery that is under way back ahead of the earlier ones.
	time.Sleep(deliveryLull)
	_ = s.consumer.Cancel(context.Background())
	_ = s.consumer.Close(context.Background())
	s.consumer = nil
}

func (s *parkedStream) close() {
	s.closeConsumer()
	s.parkedQueue.close()
}
