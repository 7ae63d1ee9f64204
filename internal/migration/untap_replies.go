package migration

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
)

// removeForwarding comes before the replies are counted for the last time, so that no more can
// join them. Without the management API the queues cannot be found, and their lease ends them.
func (r *remover) removeForwarding(ctx context.Context) (removed int, err error) {
	if r.api == nil {
		return 0, nil
	}
	queues, err := r.api.QueueNames(ctx, amqpside.ForwardingPrefix)
	for i := 0; i < len(queues) && err == nil; i++ {
		err = r.conn.Delete(ctx, queues[i])
	}
	return len(queues), err
}

// removeRestOfReplies deletes what holds no application's message. It names the queue of the key, if there was one.
func (r *remover) removeRestOfReplies(ctx context.Context) (queues []string, err error) {
	if err := r.conn.DeleteRecord(ctx, tap.Replies); err != nil {
		return nil, err
	}
	if _, err := r.conn.Inspect(ctx, bridge.ReplyKeyQueue); errors.Is(err, tap.ErrNotFound) {
		return nil, nil
	}
	return []string{bridge.ReplyKeyQueue}, r.conn.Delete(ctx, bridge.ReplyKeyQueue)
}
