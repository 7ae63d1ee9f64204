package bridge

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// replyCopy is a reply on its way to its caller.
type replyCopy struct {
	*reply
	home *amqpside.Message
	// twin is set if the caller has been cut over. It gets what a drain would make of home.
	twin *send
}

type replyJob = relay.Job[*reply, replyCopy]

// replyFeed takes what servers on the target answer to the callers on RabbitMQ.
type replyFeed struct {
	callers  callerFinder
	journal  *journal.Journal
	target   target.Target
	rabbitMQ tap.Options
	window   int
	outbox   *outbox
	stats    *vhostStats
	log      *slog.Logger

	warnedOfForgery bool
}

func (f *replyFeed) run(stop context.Context) {
	queue := ownQueue{journal: f.journal, of: (*mapper.VhostPlan).ReplyQueue}
	queue.follow(stop, f.log, "replies to callers on RabbitMQ are held up", f.serve)
}

func (f *replyFeed) serve(ctx context.Context, name string) error {
	const feedName = "replies"
	// A queue that is just being deleted refuses once. One that is full must not keep other callers waiting.
	const maxRefusals = 2
	if _, err := f.callers.signer.key(ctx); err != nil { // so that the first request need not wait for it
		return err
	}
	endpoint, err := openEndpoint(ctx, f.target, name, f.window)
	if err != nil {
		return err
	}
	source := &replySource{endpoint: endpoint, replies: make(chan *reply, f.window)}
	var takingIn sync.WaitGroup
	defer takingIn.Wait()
	defer endpoint.close()
	// Taking in outlasts ctx, or the relay would take its end for a failure, and not settle.
	receiving, stopReceiving := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReceiving()
	takingIn.Go(func() {
		defer close(source.replies)
		source.err = source.takeIn(receiving, func(batch []*reply) error {
			return f.callers.find(receiving, f.journal.Versions().Plan().ReplyTopic(), batch)
		})
	})

	defer f.stats.release(feedName)
	return relay.Run(ctx, relay.Feed[*reply, replyCopy]{
		Source: source, Router: f, Dial: f.dial,
		Window: f.window, MaxRefusals: maxRefusals, Holding: f.stats.holding(feedName, "RabbitMQ", f.log),
	})
}

// Route goes by the stage that the caller's queue has now, which may not be that of the request, or of the last attempt.
func (f *replyFeed) Route(job *replyJob) {
	r := job.Delivery
	if r.queue == "" {
		return
	}
	plan := f.journal.Versions().Plan()
	home, err := plan.ToCaller(r.queue, r.Message)
	if err != nil {
		job.Refusal = unfitForRabbitMQ(err)
		return
	}
	c := replyCopy{reply: r, home: home}
	if plan.IsReadOnTarget(r.queue) {
		c.twin = &send{to: topicside.Destination{Name: plan.Queue(r.queue).Endpoint, Queue: true}, message: plan.Convert(home)}
	}
	if len(job.Copies) == 0 {
		job.Copies = []relay.Copy[replyCopy]{{Refusal: r.unfound}}
	}
	job.Copies[0].Payload = c
}

func (f *replyFeed) Park(ctx context.Context, job *replyJob) error {
	reason := strings.Join(job.Refusals(), "; ")
	if len(job.Copies) == 0 {
		return f.outbox.park(ctx, unfitEnvelope(job.Delivery.Delivery, reason))
	}
	c := job.Copies[0].Payload
	if c.twin != nil {
		return f.outbox.park(ctx, &tap.Envelope{Message: *c.home, Reason: reason, Routed: true, Owed: []string{c.queue}})
	}
	return f.outbox.park(ctx, replyEnvelope(c.home, reason))
}

func (f *replyFeed) Finished(job *replyJob) {
	outcome := job.Delivery.outcome
	if job.Refusals() != nil {
		outcome = ReplyParked
	}
	if outcome == ReplyForged && !f.warnedOfForgery {
		f.warnedOfForgery = true
		f.log.Warn("dropped a reply to an address that the bridge did not make, or made with a key that has been deleted; further ones are only counted")
	}
	f.stats.countReply(ToRabbitMQ, outcome)
}
