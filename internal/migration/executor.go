package migration

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// executor takes a cutover's steps, under the lock.
type executor struct {
	stages  *stageStore
	conn    *tap.Conn
	signals *tap.Consumer
	target  target.Target
	admin   target.Admin
	source  config.Source
	quiet   time.Duration
	wait    retry.Waiter
	log     *slog.Logger
}

// take first makes sure that the queues are where the step expects them, and that
// the active bridge knows: the last cutover may have been killed before it did.
func (x *executor) take(ctx context.Context, s Step) error {
	if err := takeLock(ctx, x.conn); err != nil {
		return fmt.Errorf("the lock is lost: %w", err)
	}
	switch s.action {
	case pruneExchanges:
		return x.pruneExchanges(ctx)
	case pruneReplies:
		return x.pruneReplies(ctx)
	case pruneBindings:
		return x.pruneBindings(ctx, s.Queues)
	case "":
		p, err := x.stages.store(ctx, change{queues: s.Queues, from: s.move.from, to: s.move.to})
		if err != nil {
			return err
		}
		return x.followStage(ctx, s, p)
	default:
		p, err := x.stages.store(ctx, change{queues: s.Queues, from: s.move.from, to: s.move.from})
		if err != nil {
			return err
		}
		return x.act(ctx, s, p)
	}
}

// followStage makes the changes that send originals to the twins, which is safe only once their stage is stored.
func (x *executor) followStage(ctx context.Context, s Step, p *journal.Plan) error {
	if s.move.to == journal.Draining && p.Return != nil {
		// From now on, what is sent to a twin by name reaches nothing else.
		if err := x.provision(ctx, s.Queues, journal.Draining, isOnReturnQueue); err != nil {
			return err
		}
	}
	if !s.move.beginsOriginals() {
		return nil
	}
	return x.sendDeadLettersTo(ctx, p, s.Queues)
}

func (x *executor) act(ctx context.Context, s Step, p *journal.Plan) error {
	queues := s.Queues
	switch s.action {
	case unsubscribe:
		return x.provision(ctx, queues, s.move.from, func(c target.Change) bool { return c.Action == target.Remove && !isOnReturnQueue(c) })
	case returnByName:
		return x.provision(ctx, queues, journal.Mirrored, isOnReturnQueue)
	case realSettings:
		return x.provision(ctx, queues, s.move.to, func(c target.Change) bool { return !isOnReturnQueue(c) })
	case mirrorSettings:
		return x.provision(ctx, queues, s.move.to, anyChange)
	case subscribe:
		return x.provision(ctx, queues, journal.Moving, anyChange)
	case complete: // the tap may be counting on any subscription that the twin has by now
		return x.provision(ctx, queues, journal.Moving, func(c target.Change) bool { return c.Action != target.Remove })
	case discard:
		return x.discard(ctx, p, queues)
	case putBack:
		return x.putBack(ctx, p, queues)
	case assignParked:
		return bridge.AssignParked(ctx, x.source, p, x.log)
	case flushReturn:
		return x.flushReturn(ctx, p)
	case awaitQuiet:
		return x.awaitQuiet(ctx, queues)
	case awaitEmpty:
		return x.awaitEmpty(ctx, queues)
	case unbind:
		return x.unbind(ctx, p, queues)
	case rebind:
		return x.rebind(ctx, p, queues)
	default:
		return errors.New("no such action")
	}
}

// confirm checks, before the cutover says that it is done, that the queues are where
// their last steps left them, and that a bridge takes from those that drain.
func (x *executor) confirm(ctx context.Context, steps []Step) error {
	goals := map[string]journal.Stage{}
	for _, s := range steps {
		for _, queue := range s.Queues {
			if s.move.to != "" {
				goals[queue] = s.move.to
			}
		}
	}
	versions, err := x.stages.journal.Load(ctx)
	if err != nil {
		return err
	}
	p := versions.Plan()
	mayWait := p.MayBeWaitQueues()
	for queue, goal := range goals {
		if stage, _ := p.Stage(queue); stage != goal && (goal != journal.Mirrored || stage != journal.Skipped) {
			return fmt.Errorf("queue %q has ended up at the stage %s, not %s", queue, stage, goal)
		}
		if goal == journal.Draining && !slices.Contains(mayWait, queue) {
			if err := x.awaitDrain(ctx, queue, p.MayDrop(queue)); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitDrain lets an empty queue go without a consumer, unless it may drop what comes.
func (x *executor) awaitDrain(ctx context.Context, queue string, mayDrop bool) error {
	return x.wait.Until(ctx, "the active bridge to drain queue "+queue, func() (string, error) {
		depth, err := x.conn.Inspect(ctx, queue)
		if errors.Is(err, tap.ErrNotFound) {
			return "", nil
		}
		if err == nil && depth.Consumers == 0 && (depth.Ready > 0 || mayDrop) {
			return "nothing consumes from it: see that bridge's log", nil
		}
		return "", err
	})
}

// awaitSignal returns the subject of the first wanted signal, or "" if none comes in the time.
func (x *executor) awaitSignal(ctx context.Context, limit time.Duration, kind string, subjects []string) (string, error) {
	for over := time.After(limit); ; {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-over:
			return "", nil
		case d, open := <-x.signals.Deliveries():
			if !open {
				return "", x.signals.Err()
			}
			if err := x.signals.Ack(ctx, d.Tag); err != nil {
				return "", err
			}
			if d.Type == kind && slices.Contains(subjects, string(d.Body)) {
				return string(d.Body), nil
			}
		}
	}
}
