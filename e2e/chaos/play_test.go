//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const messagesBetweenActions = 6

// play runs a script in a world of its own, with its files in dir.
func play(ctx context.Context, b binary, s script.Script, dir string) *result {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, 2*patience+time.Duration(len(s.Actions))*runLimit)
	defer cancel()
	s.Estate.File = s.Estate.File || b.old
	w := &world{ctx: ctx, binary: b, estate: s.Estate, renames: s.Seed >= script.FirstWithTaxonomies, diary: &diary{endings: tally{}, mishaps: tally{}}}
	defer w.close()

	r := &result{script: s, diary: w.diary}
	r.err = w.open(ctx, s.Seed, dir)
	if r.err == nil {
		r.err = w.perform(ctx, s.Actions)
	}
	if r.err == nil {
		r.err = w.judge(r)
	}
	if w.commands != nil {
		r.commands = w.commands.all
		r.err = errors.Join(r.err, w.commands.checkNoneCrashed())
	}
	r.took = time.Since(began)
	return r
}

func (w *world) perform(ctx context.Context, actions []script.Action) error {
	w.reviewMirrors()
	if err := w.traffic.flow(ctx, 2*messagesBetweenActions); err != nil {
		return err
	}
	for i, action := range actions {
		w.diary.heading("%2d. %s", i+1, action)
		if err := w.do(ctx, action); err != nil {
			return err
		}
		if err := w.awaitActive(ctx); err != nil {
			return err
		}
		w.reviewMirrors()
		if err := w.traffic.flow(ctx, messagesBetweenActions); err != nil {
			return err
		}
	}
	w.diary.heading("settle")
	return w.settle(ctx)
}

// doUnderTraffic does one action inside another, with messages before and after it.
func (w *world) doUnderTraffic(ctx context.Context, action script.Action) error {
	if err := w.traffic.flow(ctx, messagesBetweenActions); err != nil {
		return err
	}
	w.diary.note("%s", action)
	if err := w.do(ctx, action); err != nil {
		return err
	}
	return w.traffic.flow(ctx, messagesBetweenActions)
}

func (w *world) do(ctx context.Context, action script.Action) error {
	switch a := action.(type) {
	case script.Declare:
		return w.declare(a.Queue, a.Routes...)
	case script.Bind:
		return w.declare(a.Queue, a.Route)
	case script.Unbind:
		return w.unbind(a)
	case script.Delete:
		return w.delete(ctx, a.Queue)
	case script.Consume:
		return w.consume(ctx)
	case script.Reject:
		return w.sourceOf(a.Queue).reject(a.Queue, some)
	case script.Republish:
		return w.republish(ctx, a.Queue)
	case script.Cutover:
		_, err := w.cutover(ctx, a.Config)
		return err
	case script.KilledCutover:
		return w.killedCutover(ctx, a)
	case script.DisturbedCutover:
		return w.disturbedCutover(ctx, a)
	case script.ConcurrentCutovers:
		return w.concurrentCutovers(ctx, a)
	case script.StaleCutover:
		return w.staleCutover(ctx, a)
	case script.Reload:
		return w.reload(ctx, a.Config)
	case script.Apply:
		return w.apply(ctx, a)
	case script.Untap:
		return w.untap(ctx, a)
	case script.Standby:
		return w.standbyAndKill(ctx, a)
	case script.ForeignStandby:
		return w.standby(ctx, a.Config, w.foreign)
	case script.Restore:
		return w.restore(ctx, a)
	case script.FullTwin:
		return w.fullTwin(ctx, a)
	case script.StuckTwin:
		return w.stuckTwin(ctx, a)
	case script.Oversized:
		return w.oversized(ctx, a)
	case script.OddHeader:
		return w.oddHeader(ctx, a)
	case script.OutgrownByDeadLetter:
		return w.outgrownByDeadLetter(ctx)
	case script.OutgrownByRedelivery:
		return w.outgrownByRedelivery(ctx, a)
	case script.Kill:
		return w.kill(ctx, a.Config)
	case script.Outage:
		return w.outage(ctx, a)
	default:
		return fmt.Errorf("unknown action %T", action)
	}
}

// judge gives the verdict, and looks for what is missing wherever no consumer would.
func (w *world) judge(r *result) (err error) {
	r.history = w.history()
	r.verdict = checker.Check(r.history)
	if len(r.verdict.Faults) == 0 {
		return nil
	}
	r.stranded = map[checker.Arrival]string{}
	for _, queue := range append([]string{script.Wait}, script.Queues...) {
		owner := queue
		if queue == script.Wait {
			owner = script.Work
		}
		for side, broker := range map[checker.Side]source{checker.RabbitMQ: w.legacySource(), checker.Target: twinSource{w.target, w.twinOf(queue)}} {
			messages, err := broker.take(queue, everything)
			if err != nil {
				return err
			}
			note(owner, messages, func(a checker.Arrival) { r.stranded[a] = fmt.Sprintf("%s on %s", queue, side) })
		}
	}
	r.leftInTap, _, err = w.legacy.inspect(tapQueue)
	return err
}
