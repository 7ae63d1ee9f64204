package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// replySigner gives requests the addresses of their callers on RabbitMQ. It is safe for concurrent use.
type replySigner struct {
	rabbitMQ  tap.Options
	longNames longNames

	mu sync.Mutex
	// known is the last key that was read, or one to store if there is none. current is set once it has been read.
	known   replyKey
	current bool
}

func newReplySigner(rabbitMQ tap.Options) *replySigner {
	return &replySigner{rabbitMQ: rabbitMQ, known: newReplyKey()}
}

// key asks RabbitMQ only the first time.
func (s *replySigner) key(ctx context.Context) (replyKey, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current {
		return s.known, nil
	}
	key, err := loadReplyKey(ctx, s.rabbitMQ, s.known)
	if err != nil {
		return nil, fmt.Errorf("cannot get the key for reply addresses from queue %q: %w", ReplyKeyQueue, err)
	}
	s.known, s.current = key, true
	return key, nil
}

// doubt has the key read again. Another bridge may have made a new one meanwhile.
func (s *replySigner) doubt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = false
}

// sign leaves alone a message that is no request of a caller on RabbitMQ.
func (s *replySigner) sign(ctx context.Context, p *journal.Plan, m *topicside.Message) error {
	queue := p.Caller(m)
	if queue == "" {
		return nil
	}
	key, err := s.key(ctx)
	if err != nil {
		return err
	}
	topic, name := key.address(p.ReplyTopic(), queue)
	if name.digest != "" {
		s.longNames.remember(name, queue)
	}
	mapper.AddressCaller(m, topic)
	return nil
}

// keepKey stores the key again whenever it has gone from RabbitMQ, so that the next bridge can read this one's addresses.
func (s *replySigner) keepKey(ctx context.Context, conn *tap.Conn, j *journal.Journal, poll time.Duration, log *slog.Logger) {
	var failure retry.Warning
	for retry.Sleep(ctx, poll) {
		if !j.Versions().Plan().Replies {
			continue
		}
		missing, err := lacksReplyKey(context.WithoutCancel(ctx), conn)
		if missing {
			s.doubt()
			_, err = s.key(ctx)
		}
		failure.Note(ctx, log, "the key for reply addresses may not be stored", err)
	}
}
