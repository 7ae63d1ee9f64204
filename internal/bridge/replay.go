package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Replayed counts the outcomes of a replay.
type Replayed struct {
	Sent, Left int
	// Reasons tells why messages are left, each reason once.
	Reasons []string
}

// Replay sends a vhost's parked messages, unchanged, to the twins that are still
// owed them. What fails again stays parked.
func Replay(ctx context.Context, source config.Source, p *journal.Plan, t target.Target, log *slog.Logger) (Replayed, error) {
	parked, err := openParked(ctx, source, p.Name)
	if err != nil {
		return Replayed{}, err
	}
	defer parked.close()
	f := &replayFeed{
		plan: p, twins: newTwins(t, false, log), outbox: newOutbox(source.Tap(p.Name, "parking"), source.Queues(), log),
		deliveries: make(chan Parked),
	}
	defer f.outbox.close()

	// A replay does not wait for a target that is down.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var relaying sync.WaitGroup
	startRelay := sync.OnceFunc(func() {
		relaying.Go(func() {
			err := relay.Run(ctx, relay.Feed[Parked, send]{
				Source: f, Router: f, Gate: f, Dial: dialTarget(t), Window: source.Prefetch, MaxRefusals: 1, Holding: failUnlessRefused(fail),
			})
			if err != nil {
				fail(err)
			}
		})
	})
	err = parked.each(ctx, func(m Parked) error {
		if !m.Readable || m.Returning {
			return f.replayHomeward(ctx, m)
		}
		startRelay()
		select {
		case f.deliveries <- m:
		case <-ctx.Done():
		}
		return nil
	})
	close(f.deliveries)
	relaying.Wait()
	return f.result, cmp.Or(err, context.Cause(ctx))
}

// failUnlessRefused lets the relay find the message for which the target closed the link.
func failUnlessRefused(fail context.CancelCauseFunc) func(error) {
	return func(cause error) {
		if _, refused := errors.AsType[*topicside.Refusal](cause); cause != nil && !refused {
			fail(cause)
		}
	}
}

type replayJob = relay.Job[Parked, send]

// replayFeed takes the parked queue to the twins.
type replayFeed struct {
	plan       *journal.Plan
	twins      *twins
	routes     *routes
	outbox     *outbox
	deliveries chan Parked

	mu     sync.Mutex
	result Replayed
}

func (f *replayFeed) count(reasons ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(reasons) == 0 {
		f.result.Sent++
		return
	}
	f.result.Left++
	for _, reason := range reasons {
		if !slices.Contains(f.result.Reasons, reason) {
			f.result.Reasons = append(f.result.Reasons, reason)
		}
	}
}

// replayHomeward deals with a message that is not for the target.
func (f *replayFeed) replayHomeward(ctx context.Context, m Parked) error {
	if !m.Readable {
		f.count(m.Reason)
		return nil
	}
	mapper.RenewMark(&m.Message)
	if err := f.outbox.publishIfRouted(ctx, &m.Message); err != nil {
		f.count(err.Error())
		return ctx.Err()
	}
	f.count()
	return m.Remove(ctx)
}

func (f *replayFeed) Deliveries() <-chan Parked { return f.deliveries }

func (f *replayFeed) Err() error { return nil }

func (f *replayFeed) Ack(ctx context.Context, oldest []Parked) (err error) {
	for i := 0; i < len(oldest) && err == nil; i++ {
		err = oldest[i].Remove(ctx)
	}
	return err
}

func (f *replayFeed) AckOne(ctx context.Context, m Parked) error { return m.Remove(ctx) }

func (f *replayFeed) IsMarker(Parked) bool { return false }

func (f *replayFeed) Stale() <-chan struct{} { return nil }

func (f *replayFeed) Prepare(ctx context.Context, _ []Parked) error {
	only := []*journal.Plan{f.plan}
	deployed, err := f.twins.refresh(ctx, planSet{inForce: only, needed: only, newest: f.plan})
	if err != nil {
		return err
	}
	f.routes = newRoutes(f.plan, deployed)
	_, err = f.routes.decider()
	return err
}

// Route makes the copies that a parked message is still owed.
func (f *replayFeed) Route(job *replayJob) {
	if job.Routed {
		return
	}
	r, m := f.routes, job.Delivery
	copies, explained := r.copies(&m.Message, r.decider)
	if !m.Routed {
		job.Copies = copies
		if !explained {
			job.Refusal = unexplained
		}
		return
	}
	// The topic serves only if it reaches no twin that has the message already.
	copies = slices.DeleteFunc(copies, func(c twinCopy) bool {
		reached := queueNames(c)
		return c.Payload.to.Queue || len(reached) == 0 && len(m.Owed) > 0 ||
			slices.ContainsFunc(reached, func(queue string) bool { return !slices.Contains(m.Owed, queue) })
	})
	byTopic, message := queueNames(copies...), r.plan.Convert(&m.Message)
	for _, queue := range m.Owed {
		i := r.index(queue)
		if i < 0 {
			job.Refusal = fmt.Sprintf("it is owed to queue %q, which has no twin in the plan", queue)
			return
		}
		if !slices.Contains(byTopic, queue) {
			copies = append(copies, r.byName(message, []int{i}, r.deployed))
		}
	}
	job.Copies = copies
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

func (f *replayFeed) Finished(job *replayJob) { f.count(job.Refusals()...) }
