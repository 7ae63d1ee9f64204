package bridge

import (
	"context"
	"errors"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// callerFinder does the slow part of receiving replies, so that the relay need not.
type callerFinder struct {
	signer *replySigner
	api    *journal.Vhost // may be nil
	conn   *tap.Conn
}

// find reads the addresses of replies that have come together.
func (f callerFinder) find(ctx context.Context, root string, batch []*reply) error {
	key, err := f.signer.key(ctx)
	if err != nil {
		return err
	}
	api := f.api
	for _, r := range batch {
		name, genuine := key.read(root, r.To)
		if !genuine {
			r.outcome = ReplyForged
			continue
		}
		r.queue, err = f.signer.longNames.resolve(ctx, api, name)
		if err != nil {
			r.queue, r.unfound = name.standIn(), err.Error()
			api = nil // a failure may be slow to come, and other callers wait
		}
		r.outcome = ReplyDelivered
		if r.queue == "" {
			r.outcome = ReplyCallerGone
		}
	}
	f.noteGoneDirectCallers(ctx, batch)
	return nil
}

// noteGoneDirectCallers asks after those that use direct reply-to, since RabbitMQ confirms a reply to
// one whether it is there or not. That is only for the count, so a large batch waits for few answers.
func (f callerFinder) noteGoneDirectCallers(ctx context.Context, batch []*reply) {
	const maxQuestions = 16
	gone := map[string]bool{}
	for _, r := range batch {
		_, asked := gone[r.queue]
		if isDirectReplyTo(r.queue) && !asked && len(gone) < maxQuestions {
			depth, err := f.conn.Inspect(context.WithoutCancel(ctx), r.queue)
			gone[r.queue] = errors.Is(err, tap.ErrNotFound) || err == nil && depth.Consumers == 0
		}
		if gone[r.queue] {
			r.outcome = ReplyCallerGone
		}
	}
}

func isDirectReplyTo(queue string) bool { return strings.HasPrefix(queue, "amq.rabbitmq.reply-to.") }
