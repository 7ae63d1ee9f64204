package status

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// hasLaggingCounts reports whether there may be messages that no list would have at once.
func (q *inquiry) hasLaggingCounts() bool {
	return q.hasBridge() || slices.ContainsFunc(q.standing.Live.Queues, func(queue amqpside.Queue) bool { return queue.Type != amqpside.Classic })
}

func (q *inquiry) checkEmpty(ctx context.Context) error {
	if err := q.gauge.list(ctx); err != nil {
		return err
	}
	if err := q.checkLegacyQueuesEmpty(ctx); err != nil {
		return err
	}
	if err := q.checkNothingWaits(ctx); err != nil {
		return err
	}
	if err := q.checkTap(ctx); err != nil {
		return err
	}
	waited := q.Waiting
	if err := q.readOwnQueues(ctx, q.standing, q.gauge); err != nil {
		return err
	}
	if len(waited) == 0 && len(q.Waiting) > 0 {
		q.object("copies have begun to wait on RabbitMQ for a twin")
	}
	if q.Parked > 0 {
		q.object("the parked queue holds %s", term.Count(q.Parked, "message"))
	}
	if f := q.Forwarding; f != nil && f.Messages > 0 {
		q.object("replies to callers on the target still wait on RabbitMQ")
	}
	q.checkNotices()
	return q.checkRepliesDelivered(ctx)
}

// checkRepliesDelivered objects to replies that only a bridge can take to their callers, which may be on the target by now.
func (q *inquiry) checkRepliesDelivered(ctx context.Context) error {
	if !q.plan.Replies {
		return nil
	}
	depth, err := q.census.admin.Depth(ctx, q.plan.VPN, q.plan.ReplyQueue().Endpoint)
	if depth > 0 {
		q.object("the reply queue on the target holds %s that a bridge has yet to deliver", term.Count(depth, "message"))
	}
	return err
}

// checkLegacyQueuesEmpty goes by the list, which has those that no plan knows.
func (q *inquiry) checkLegacyQueuesEmpty(ctx context.Context) (err error) {
	for _, name := range slices.Sorted(maps.Keys(q.gauge.listed)) {
		if strings.HasPrefix(name, amqpside.ReservedPrefix) {
			continue
		}
		load := q.gauge.fromList(name)
		if q.gauge.listed[name].Type != amqpside.Classic && !load.holdsMessages() {
			if load, err = q.gauge.ask(ctx, name); err != nil {
				return err
			}
		}
		if load.holdsMessages() {
			q.objectToBacklog(name, *load.Messages)
		} else if load.Messages == nil && !load.isMissing() {
			q.object("cannot see how many messages queue %q holds on RabbitMQ", name)
		}
	}
	return nil
}

func (q *inquiry) objectToBacklog(queue string, messages int) {
	q.object("queue %q holds %s on RabbitMQ", queue, term.Count(messages, "message"))
}
