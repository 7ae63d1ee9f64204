package bridge

import (
	"cmp"
	"context"
	"time"

	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/mapper"
)

type replayJob = relay.Job[Parked, send]

// replayFeed takes the parked queue to the twins, and to the callers on the target.
type replayFeed struct {
	*replaySource
	plan   *journal.Plan
	twins  *twins
	routes *routes
	outbox *outbox
	tally  *replayTally

	screen  *forwarding.Screen
	callers *callerCensus
	began   time.Time
}

func newReplayFeed(p *journal.Plan, twins *twins, outbox *outbox, tally *replayTally) *replayFeed {
	callers := &callerCensus{admin: twins.admin, topics: &twins.diagnoser}
	return &replayFeed{plan: p, twins: twins, outbox: outbox, tally: tally, callers: callers, began: time.Now()}
}

func (f *replayFeed) IsMarker(Parked) bool { return false }

func (f *replayFeed) Stale() <-chan struct{} { return nil }

func (f *replayFeed) Prepare(ctx context.Context, _ []Parked) error {
	only := []*journal.Plan{f.plan}
	deployed, err := f.twins.refresh(ctx, planSet{inForce: only, needed: only, newest: f.plan}, onConnection)
	if err != nil {
		return err
	}
	f.routes = newRoutes(f.plan, deployed)
	_, err = f.routes.decider()
	return err
}

// diagnose only words the reason. Whatever the cause, a replay does not wait for it to pass.
func (f *replayFeed) diagnose(ctx context.Context, s send) (relay.Cause, string) {
	if s.to.Queue && f.callers.hasGone(ctx, s, f.began) {
		return relay.Unwanted, ""
	}
	cause, detail := f.twins.diagnoser.diagnose(ctx, s)
	if cause == relay.Unwanted {
		return cause, detail
	}
	return relay.ForGood, detail
}

// Route makes the copies that a parked message is still owed.
func (f *replayFeed) Route(job *replayJob) {
	if job.Routed {
		return
	}
	r, m := f.routes, job.Delivery
	if reply, isReply := forwarding.OpenParked(&m.Message); isReply {
		f.screen = f.screen.For(f.plan)
		job.Copies, job.Refusal = copiesToCaller(&reply, f.screen)
		return
	}
	if m.Message.Exchange == mapper.ReturnName { // see unfitEnvelope
		job.Refusal = cmp.Or(m.Reason, unexplained)
		return
	}
	if m.Routed {
		job.Copies, job.Refusal = r.owedCopies(&m.Message, m.Owed)
		return
	}
	copies, explained := r.copies(&m.Message, r.decider)
	job.Copies = copies
	if !explained {
		job.Refusal = unexplained
	}
}

// Park stores the message again, with the twins that are still owed it.
func (f *replayFeed) Park(ctx context.Context, job *replayJob) error {
	rest := job.Delivery.Envelope
	if job.Refusal == "" {
		rest = envelopeOf(&rest.Message, job)
		rest.ParkedAt = job.Delivery.ParkedAt
	}
	return f.outbox.store(ctx, rest)
}

func (f *replayFeed) Finished(job *replayJob) {
	if reply, isReply := forwarding.OpenParked(&job.Delivery.Message); isReply && isUnwanted(job.Copies) {
		f.outbox.log.Warn(droppedReply, "address", reply.To.String())
	}
	f.tally.count(job.Refusals()...)
}
