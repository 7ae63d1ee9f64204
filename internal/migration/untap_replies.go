package migration

import (
	"context"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// checkNoneWaitOnTarget refuses while the target holds replies, since they cannot be delivered without the key.
func (r *remover) checkNoneWaitOnTarget(ctx context.Context) error {
	p := r.plan()
	if !p.Replies {
		return nil
	}
	if isGone(ctx, r.conn, bridge.ReplyKeyQueue) {
		return nil
	}
	t := r.Open(p.Name)
	defer t.Close()
	admin, _ := t.Admin() // there may be none to ask
	if admin == nil {
		return nil
	}
	queue := p.ReplyQueue().Endpoint
	depth, err := admin.Depth(ctx, p.VPN, queue)
	switch {
	case err != nil:
		return fmt.Errorf("cannot tell whether replies wait on the target, so only --force goes on: %w", err)
	case depth > 0:
		return fmt.Errorf("%s on the target holds %s: run the bridge until it is empty, or pass --force", queue, term.Count(depth, "message"))
	default:
		return nil
	}
}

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

// removeRestOfReplies deletes what holds no application's message. It names the queue of the key, if it has deleted one.
// Where queues have been cut over the key stays, like the journal: their twins may hold requests that are yet to be answered.
func (r *remover) removeRestOfReplies(ctx context.Context) (queues []string, err error) {
	if err := r.conn.DeleteRecord(ctx, tap.Replies); err != nil {
		return nil, err
	}
	if len(r.plan().CutOver()) > 0 {
		return nil, nil
	}
	if isGone(ctx, r.conn, bridge.ReplyKeyQueue) {
		return nil, nil
	}
	return []string{bridge.ReplyKeyQueue}, r.conn.Delete(ctx, bridge.ReplyKeyQueue)
}
