package bridge

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

// Replayed counts the outcomes of a replay.
type Replayed struct {
	Sent, Left int
	// Reasons tells why messages are left, each reason once.
	Reasons []string
}

// Replay sends a vhost's parked messages, unchanged, to the twins that are still owed
// them, or to RabbitMQ. What fails again is stored anew, at the end of the queue.
func Replay(ctx context.Context, source config.Source, p *journal.Plan, t target.Target, log *slog.Logger) (Replayed, error) {
	parked, err := openParkedStream(ctx, source, p.Name, log)
	if err != nil {
		return Replayed{}, err
	}
	defer parked.close()
	out := newOutbox(source.Tap(p.Name, "parking"), source.Queues(), log)
	defer out.close()
	var tally replayTally
	stopReporting := reportProgress(log.With("vhost", p.Name), "replaying", func() (done, left int) {
		done = tally.done()
		return done, parked.total - done
	})
	defer stopReporting()

	// A replay does not wait for a broker that is down.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	signer := newReplySigner(source.Tap(p.Name, "reply key"))
	f := newReplayFeed(p, newTwins(t, false, log), out, &tally)
	f.replaySource = newReplaySource(parked, func() {
		err := relay.Run(ctx, relay.Feed[Parked, send]{
			Source: f, Router: f, Gate: f, Dial: dialTarget(t, signer), Window: source.Prefetch(), Diagnose: f.diagnose, Holding: failUnlessRefused(fail),
		})
		if err != nil {
			fail(err)
		}
	})
	api := journal.OpenVhost(source.Management, p.Name)
	defer api.Close()
	home := &homewardReplay{rabbitMQ: source.Tap(p.Name, "replay"), api: api, outbox: out, tally: &tally}
	home.replaySource = newReplaySource(parked, func() {
		err := relay.Run(ctx, relay.Feed[Parked, *tap.Envelope]{
			Source: home, Router: home, Dial: home.dial, Window: source.Prefetch(), MaxRefusals: 1, Holding: failUnlessRefused(fail),
		})
		if err != nil {
			fail(err)
		}
	})
	err = parked.each(ctx, func(m Parked) error {
		switch {
		case !m.Readable:
			tally.count(m.Reason)
		case m.Returning:
			home.add(ctx, m)
		default:
			f.add(ctx, m)
		}
		return nil
	})
	f.finish()
	home.finish()
	if err != nil || ctx.Err() != nil { // those that it did not get to are still parked too
		tally.result.Left = parked.total - tally.result.Sent
	}
	err = cmp.Or(err, context.Cause(ctx))
	return tally.result, rescueParked(context.WithoutCancel(ctx), source, p.Name, parked.conn, err)
}

// failUnlessRefused lets the relay find the message for which the target closed the link.
func failUnlessRefused(fail context.CancelCauseFunc) func(error) {
	return func(cause error) {
		if _, refused := errors.AsType[*topicside.Refusal](cause); cause != nil && !refused {
			fail(cause)
		}
	}
}

// replayTally counts for both of a replay's relays.
type replayTally struct {
	mu     sync.Mutex
	result Replayed
}

// count takes a message that has no reasons for sent.
func (t *replayTally) count(reasons ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(reasons) == 0 {
		t.result.Sent++
		return
	}
	t.result.Left++
	for _, reason := range reasons {
		if !slices.Contains(t.result.Reasons, reason) {
			t.result.Reasons = append(t.result.Reasons, reason)
		}
	}
}

func (t *replayTally) done() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result.Sent + t.result.Left
}
