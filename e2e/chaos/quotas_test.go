//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// fullFor is how long a twin has no room, when that goes by the clock.
const fullFor = 800 * time.Millisecond

// fullTwin makes room by the clock, since what happens meanwhile may be waiting for it.
func (w *world) fullTwin(ctx context.Context, a script.FullTwin) error {
	if err := eachTwin(a.Queue, w.target.fill); err != nil {
		return err
	}
	room := make(chan error, 1)
	time.AfterFunc(fullFor, func() { room <- eachTwin(a.Queue, w.target.makeRoom) })
	err := w.doUnderTraffic(ctx, a.Meanwhile)
	return errors.Join(err, <-room)
}

func (w *world) stuckTwin(ctx context.Context, a script.StuckTwin) error {
	began := time.Now()
	others := slices.DeleteFunc(slices.Clone(script.Queues), func(queue string) bool { return queue == a.Queue })
	if err := w.checkOthersGoOn(ctx, a.Queue, others); err != nil {
		return err
	}
	for _, action := range a.Meanwhile {
		if w.mayWaitForRoom(action, a.Queue) {
			action = script.FullTwin{Queue: a.Queue, Meanwhile: action}
		}
		if err := w.doAndRecover(ctx, action); err != nil {
			return err
		}
		if err := w.checkOthersGoOn(ctx, a.Queue, others); err != nil {
			return err
		}
	}
	if err := w.checkStatusShowsWaiting(ctx); err != nil {
		return err
	}
	if err := w.checkNoneParked(a.Queue, began); err != nil {
		return err
	}
	return w.relieve(ctx, a.Queue)
}

// checkNoneParked goes by the last reports. What would fit a twin once it has room must wait for it.
func (w *world) checkNoneParked(full string, since time.Time) error {
	h := w.history()
	for a := range h.Parked {
		if a.Queue == full && h.Messages[a.ID].Routed.From.After(since) {
			return fmt.Errorf("message %d was parked while the twin of %s was full", a.ID, full)
		}
	}
	return nil
}

// mayWaitForRoom reports whether an action is a cutover that is right to wait for a queue's full twin.
func (w *world) mayWaitForRoom(action script.Action, queue string) bool {
	switch a := action.(type) {
	case script.Cutover:
		return w.recorder.MustDrain(queue, a.Config.Modes[queue])
	case script.KilledCutover:
		return w.recorder.MustDrain(queue, a.Config.Modes[queue])
	default:
		return false
	}
}

// doAndRecover does one action inside another, and returns once a bridge is active.
func (w *world) doAndRecover(ctx context.Context, action script.Action) error {
	w.diary.note("%s", action)
	if err := w.do(ctx, action); err != nil {
		return err
	}
	if err := w.awaitActive(ctx); err != nil {
		return err
	}
	w.reviewMirrors()
	return nil
}

// checkOthersGoOn fills the twin first, since a cutover may have emptied it.
func (w *world) checkOthersGoOn(ctx context.Context, full string, others []string) error {
	if err := eachTwin(full, w.target.fill); err != nil {
		return err
	}
	if err := w.checkNotHeldUp(ctx, full, others); err != nil {
		return err
	}
	waiting, err := w.waitingQueues()
	if slices.Contains(waiting, full) {
		w.diary.mishap("check with copies waiting")
	}
	return err
}

// checkNotHeldUp fails if the queues get their messages only once a twin has
// room. What is missing for any other reason is left to the final verdict.
func (w *world) checkNotHeldUp(ctx context.Context, cramped string, queues []string) error {
	if err := w.traffic.flow(ctx, 3*messagesBetweenActions); err != nil {
		return err
	}
	now := time.Now()
	caughtUp, err := w.catchUpAll(ctx, now, queues)
	if err != nil || caughtUp {
		return err
	}
	if err := eachTwin(cramped, w.target.makeRoom); err != nil {
		return err
	}
	caughtUp, err = w.catchUpAll(ctx, now, queues)
	if caughtUp {
		return fmt.Errorf("messages for %v were held up until the twin of %s had room", queues, cramped)
	}
	w.diary.mishap("check without a result")
	return err
}

func (w *world) oversized(ctx context.Context, a script.Oversized) error {
	// The twin must have room for all else.
	if _, err := w.catchUpAll(ctx, time.Now(), []string{a.Queue}); err != nil {
		return err
	}
	if err := eachTwin(a.Queue, w.target.shrink); err != nil {
		return err
	}
	if err := w.publishUnusual(ctx, func(id checker.ID) message { return bulky(numbered(id)) }); err != nil {
		return err
	}
	if err := w.doAndRecover(ctx, a.Meanwhile); err != nil {
		return err
	}
	// A parked message counts as accounted for, and nothing else of that size can.
	if err := w.checkNotHeldUp(ctx, a.Queue, script.Queues); err != nil {
		return err
	}
	if len(w.reports.parked) > 0 {
		w.diary.mishap("oversized message parked")
	}
	if err := w.relieve(ctx, a.Queue); err != nil {
		return err
	}
	_, err := w.catchUpAll(ctx, time.Now(), []string{a.Queue})
	return err
}

// relieve gives a twin room, and replays what it could not fit. From then on that is owed again.
func (w *world) relieve(ctx context.Context, queue string) error {
	if err := eachTwin(queue, w.target.makeRoom); err != nil {
		return err
	}
	if _, err := w.run(ctx, w.freshConfig(nil), "parked", "replay"); err != nil {
		return err
	}
	return w.askForReports(ctx)
}
