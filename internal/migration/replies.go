package migration

import (
	"context"
	"slices"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/target"
)

const pruneReplies action = "stop carrying replies, and delete the reply queue on the target"

// withReplies returns the plan as it was or would be with replies.
func withReplies(p *journal.Plan) (*journal.Plan, error) {
	return p.With(func(in *journal.Inputs) { in.Options.Replies = true })
}

// provideForReplies makes the queues that replies need, if the first step will put those in effect. A bridge may not be allowed to.
func (x *executor) provideForReplies(ctx context.Context) error {
	versions, wanted, err := x.stages.read(ctx)
	last := versions.Plan()
	if err != nil || !wanted.Plan.Replies || last == nil || last.Replies {
		return err
	}
	p, err := wanted.Next(last)
	if err != nil {
		return err
	}
	part := target.Part{Endpoints: target.OwnQueues(p.VhostPlan)}
	return x.change(ctx, p, part, func(c target.Change) bool {
		return c.Action != target.Remove && slices.Contains(part.Endpoints, c.Endpoint())
	})
}

// pruningReplies also finds the queue that a cutover has left behind when it was stopped halfway.
func (s surveyor) pruningReplies(ctx context.Context, it *itinerary) ([]Step, error) {
	if !s.prune || it.last == nil || it.wanted.Plan.Replies {
		return nil, nil
	}
	carrying, err := withReplies(it.now)
	if err != nil {
		return nil, err
	}
	queue := carrying.ReplyQueue().Endpoint
	intake, err := s.admin.Intake(ctx, it.now.VPN, queue)
	if err != nil || intake.Missing && !it.now.Replies {
		return nil, err
	}
	return []Step{{What: string(pruneReplies), Queues: []string{queue}, action: pruneReplies}}, nil
}

// pruneReplies first lets the bridge deliver what has come. It then removes what later messages
// would fill, and the reply queue last, so that a cutover which was stopped can tell.
func (x *executor) pruneReplies(ctx context.Context) error {
	before, err := x.stages.store(ctx, change{})
	if err != nil {
		return err
	}
	carrying, err := withReplies(before)
	if err != nil {
		return err
	}
	queue := carrying.ReplyQueue().Endpoint
	if before.Replies {
		if err := x.flushReturn(ctx, before); err != nil {
			return err
		}
		if err := x.awaitDelivery(ctx, before.VPN, queue); err != nil {
			return err
		}
	}
	after, err := x.stages.store(ctx, change{endReplies: true})
	if err != nil {
		return err
	}
	if err := x.unsubscribeReturnQueue(ctx, carrying, after); err != nil {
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
