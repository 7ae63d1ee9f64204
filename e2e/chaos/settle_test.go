//go:build e2e

package chaos

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// stall is how long to wait for a missing message when none has come. The bridge's longest pause is 4 s.
func (b binary) stall() time.Duration {
	if b.old {
		return 6 * time.Second // It is expected to lose some.
	}
	return time.Minute
}

// catchUp reads queues until none lacks a message that was published before a
// moment, and reports whether that came about. The kind of fault says whether
// it reads as their consumers or from their mirrored twins.
func (w *world) catchUp(ctx context.Context, before time.Time, kind checker.Kind, queues ...string) (caughtUp bool, err error) {
	const askInterval = 2 * time.Second
	take := w.takeBacklog
	if kind == checker.NotCopied {
		take = w.takeCopies
	}
	fewest, progressed, asked := everything, time.Now(), time.Now()
	err = await(ctx, "messages to arrive", func() (bool, error) {
		for _, queue := range queues {
			if err := take(queue); err != nil {
				return false, err
			}
		}
		missing := w.countMissing(before, kind, queues)
		if missing < fewest {
			fewest, progressed = missing, time.Now()
		}
		caughtUp = missing == 0
		if caughtUp || time.Since(progressed) > w.binary.stall() {
			return true, nil
		}
		if time.Since(asked) < askInterval {
			return false, nil
		}
		err := w.askForReports(ctx)
		asked = time.Now()
		return false, err
	})
	return caughtUp, err
}

// catchUpAll reads both as the queues' consumers and from their mirrored twins. The
// producer pauses, or on a slow machine each call would leave the next a longer backlog.
func (w *world) catchUpAll(ctx context.Context, before time.Time, queues []string) (caughtUp bool, err error) {
	err = w.traffic.paused(func() error {
		consumed, err := w.catchUp(ctx, before, checker.Lost, w.consuming(queues)...)
		if err != nil {
			return err
		}
		copied, err := w.compareTwins(ctx, before, queues)
		caughtUp = consumed && copied
		return err
	})
	return caughtUp, err
}

func (w *world) countMissing(before time.Time, kind checker.Kind, queues []string) (missing int) {
	h := w.history()
	for _, f := range checker.Check(h).Faults {
		if f.Kind == kind && slices.Contains(queues, f.Queue) && h.Messages[f.ID].Routed.From.Before(before) {
			missing++
		}
	}
	return missing
}

// settle gives every queue a consumer, ends the traffic and takes all that arrives.
func (w *world) settle(ctx context.Context) error {
	modes := map[string]script.Mode{}
	var unfinished []string
	for _, queue := range script.Queues {
		modes[queue] = w.recorder.Furthest(queue)
		if w.recorder.Side(queue) == checker.Neither {
			unfinished = append(unfinished, queue)
		}
	}
	if err := w.finishMoves(ctx, modes, unfinished); err != nil {
		return err
	}
	// Ends any drift, during which a queue that has come back is not drained.
	if err := w.reload(ctx, w.freshConfig(modes)); err != nil {
		return err
	}
	if err := w.traffic.flow(ctx, messagesBetweenActions); err != nil {
		return err
	}
	w.traffic.stop()
	if _, err := w.catchUp(ctx, time.Now(), checker.Lost, script.Queues...); err != nil {
		return err
	}
	w.reviewMirrors()
	if err := w.compareMirrors(ctx); err != nil {
		return err
	}
	return w.takeStragglers(ctx)
}

// finishMoves runs a cutover only if it must, since one could repair a queue that is wrongly in another mode.
func (w *world) finishMoves(ctx context.Context, modes map[string]script.Mode, unfinished []string) error {
	if len(unfinished) == 0 {
		return nil
	}
	for _, queue := range unfinished {
		if err := w.legacy.declare(queue); err != nil {
			return err
		}
	}
	// A cutover is refused for parked messages, and for a while after a retry has come by the default exchange.
	const attempts = 4
	for range attempts {
		config := w.freshConfig(modes)
		w.diary.note("cutover %s", config)
		succeeded, err := w.cutover(ctx, config)
		if succeeded || err != nil {
			return err
		}
		if err := w.replayOrApply(ctx, config); err != nil {
			return err
		}
	}
	return errors.New("no cutover could finish what earlier ones began")
}

// replayOrApply follows the advice of a replay that is refused, so that the next one can run.
func (w *world) replayOrApply(ctx context.Context, config script.Config) error {
	replayed, err := w.run(ctx, config, "parked", "replay")
	if replayed || err != nil {
		return err
	}
	return w.apply(ctx, script.Apply{Config: config})
}

// takeStragglers takes the duplicates and strays that came behind the last message owed.
func (w *world) takeStragglers(ctx context.Context) error {
	if err := w.awaitEmptyTap(ctx); err != nil {
		return err
	}
	if err := w.awaitActive(ctx); err != nil {
		return err
	}
	if err := w.awaitNoneWaiting(ctx); err != nil {
		return err
	}
	if err := w.endBridges(false); err != nil {
		return err
	}
	for _, queue := range script.Queues {
		if err := w.takeBacklog(queue); err != nil {
			return err
		}
	}
	return nil
}
