package migration

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

const pruneReplies action = "stop carrying replies, and delete the reply queue on the target"

// replyQueueOf names the queue whether or not the plan has it.
func replyQueueOf(p *journal.Plan) string {
	withReplies := *p.VhostPlan
	withReplies.Replies = true
	return withReplies.ReplyQueue().Endpoint
}

// provideForReplies makes the reply queue before the first step can put replies in effect. A bridge may not be allowed to.
func (x *executor) provideForReplies(ctx context.Context, demand *target.State) error {
	for _, c := range demand.Needed() {
		if !demand.Plan.Replies || c.Endpoint() != demand.Plan.ReplyQueue().Endpoint {
			continue
		}
		if err := x.admin.Apply(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// pruningReplies also finds the queue that a cutover has left behind when it was stopped halfway.
func (s surveyor) pruningReplies(ctx context.Context, it *itinerary) ([]Step, error) {
	if !s.prune || it.last == nil || it.wanted.Plan.Replies {
		return nil, nil
	}
	queue := replyQueueOf(it.now)
	intake, err := s.admin.Intake(ctx, it.now.VPN, queue)
	if err != nil || intake.Missing && !it.now.Replies {
		return nil, err
	}
	return []Step{{What: string(pruneReplies), Queues: []string{queue}, action: pruneReplies}}, nil
}

// pruneReplies first lets the bridge deliver those that have come. The queue must go, or later ones would fill it.
func (x *executor) pruneReplies(ctx context.Context) error {
	before, err := x.stages.store(ctx, change{})
	if err != nil {
		return err
	}
	queue := replyQueueOf(before)
	if before.Replies {
		if err := x.awaitDelivery(ctx, before.VPN, queue); err != nil {
			return err
		}
	}
	if _, err := x.stages.store(ctx, change{endReplies: true}); err != nil {
		return err
	}
	return x.admin.Apply(ctx, target.Delete(before.VPN, target.Queue, queue))
}

func (x *executor) awaitDelivery(ctx context.Context, vpn, queue string) error {
	return x.wait.Until(ctx, "the bridge to deliver the replies that have come", func() (string, error) {
		depth, err := x.admin.Depth(ctx, vpn, queue)
		if depth == 0 {
			return "", err
		}
		return term.Count(depth, "message") + " left", err
	})
}
