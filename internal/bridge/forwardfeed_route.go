package bridge

import (
	"context"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/relay"
)

// Route starts anew for each attempt, since a caller's twin may have been rolled back meanwhile.
func (f *forwardFeed) Route(job *forwardJob) {
	if r := job.Delivery; r.genuine {
		f.screen = f.screen.For(f.journal.Versions().Plan())
		r.screen = f.screen
		job.Copies, job.Refusal = copiesToCaller(&r.Reply, f.screen)
	}
}

// copiesToCaller returns the one that takes a reply to its address, or else why it may not go there.
func copiesToCaller(r *forwarding.Reply, screen *forwarding.Screen) (copies []twinCopy, refusal string) {
	if err := screen.Check(r.Address); err != nil {
		return nil, err.Error()
	}
	s := send{to: r.To, message: r.Convert(screen.Plan.VhostPlan), routes: &routes{plan: screen.Plan}}
	if queue := screen.LegacyQueue(r.Address); queue != "" {
		s.queues = []int{s.routes.index(queue)}
	}
	return []twinCopy{{Payload: s, Optional: len(s.queues) == 0}}, ""
}

// Park keeps one caller's trouble from the others. A refused reply is set aside and tried again,
// until its caller is known to have gone or the attempts are used up.
func (f *forwardFeed) Park(ctx context.Context, job *forwardJob) error {
	r := job.Delivery
	mayPass := len(job.Copies) > 0 && job.Copies[0].Refused == relay.Unknown
	// The first pause lets one listing answer for many. The last attempt is judged by a new one.
	switch {
	case mayPass && r.attempts == 0 && f.source.setAside(r):
	case mayPass && f.callers.hasGone(ctx, job.Copies[0].Payload, r.refusedSince()):
		r.outcome = ReplyCallerGone
	case mayPass && f.source.setAside(r):
	default:
		r.outcome = ReplyParked
		return f.outbox.park(ctx, forwardedEnvelope(job))
	}
	return nil
}

// forwardedEnvelope is owed to RabbitMQ if the caller's twin has been rolled back, and otherwise to the caller's address.
func forwardedEnvelope(job *forwardJob) *tap.Envelope {
	r, plan := job.Delivery, job.Delivery.screen.Plan
	reason := "it is a reply for " + r.To.String() + ": " + strings.Join(job.Refusals(), "; ")
	if queue := r.screen.LegacyQueue(r.Address); queue != "" && !plan.IsReadOnTarget(queue) {
		if home, err := plan.ToCaller(queue, r.Convert(plan.VhostPlan)); err == nil {
			return replyEnvelope(home, reason)
		}
	}
	return &tap.Envelope{Message: *r.ToPark(), Reason: reason, Routed: true, Owed: queueNames(job.Copies...)}
}

func (f *forwardFeed) Finished(job *forwardJob) {
	r := job.Delivery
	switch {
	case r.aside:
		return
	case !r.genuine:
		r.outcome = ReplyForged
	case isUnwanted(job.Copies):
		r.outcome = ReplyCallerGone
	case job.Refusals() == nil:
		r.outcome = ReplyDelivered
	}
	f.forwarder.table.Replied(r.Message.RoutingKey, time.Now())
	f.stats.countReply(ToTarget, r.outcome)
}

// isUnwanted reports whether a reply's copy is done with because nobody is at its address.
func isUnwanted(copies []twinCopy) bool {
	return len(copies) == 1 && copies[0].Accepted && copies[0].Refused == relay.Unwanted
}
