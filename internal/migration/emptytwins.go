package migration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// awaitEmptyTwin also waits for the copies that are on their way to it. It calls notYet
// each time that the twin still holds messages.
func (x *executor) awaitEmptyTwin(ctx context.Context, p *journal.Plan, queue string, progress func(left int) string, notYet func() error) error {
	return x.wait.Until(ctx, "the twin of queue "+queue+" to empty", func() (string, error) {
		// In this order, since a copy leaves the overflow queue only after the twin has it.
		waiting, err := hasWaitingCopies(ctx, x.conn, queue)
		if err != nil {
			return "", err
		}
		depth, err := x.admin.Depth(ctx, p.VPN, p.Queue(queue).Endpoint)
		switch {
		case err != nil:
			return "", err
		case depth > 0:
			return progress(depth), notYet()
		case waiting:
			return "copies for it still wait in " + bridge.OverflowOf(queue).Queue(), nil
		default:
			return "", nil
		}
	})
}

// discard is the one step that destroys messages, so it checks again that they are only copies.
func (x *executor) discard(ctx context.Context, p *journal.Plan, queues []string) error {
	if err := checkNotOwed(ctx, x.source, p.Name, queues); err != nil {
		return err
	}
	progress := func(left int) string { return fmt.Sprintf("it holds %d messages", left) }
	for _, queue := range queues {
		err := x.awaitEmptyTwin(ctx, p, queue, progress, func() error {
			if isGone(ctx, x.conn, queue) {
				return refusal(queue, "is gone from RabbitMQ, so its twin's copies are all that is left")
			}
			one := []string{queue}
			// The lock comes last: its connection has been open since the stage was read.
			if err := errors.Join(checkTwinsUnread(ctx, x.admin, p, one), checkLegacyUnread(ctx, x.conn, one), takeLock(ctx, x.conn)); err != nil {
				return err
			}
			return x.admin.Discard(ctx, p.VPN, p.Queue(queue).Endpoint)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *executor) putBack(ctx context.Context, p *journal.Plan, queues []string) error {
	if err := errors.Join(checkNotOwed(ctx, x.source, p.Name, queues), checkTwinsUnread(ctx, x.admin, p, queues)); err != nil {
		return err
	}
	for _, queue := range sendersFirst(p, queues) {
		if err := x.declare(ctx, p, queue); err != nil {
			return err
		}
		if err := x.putBackOne(ctx, p, queue); err != nil {
			return err
		}
	}
	return checkNotOwed(ctx, x.source, p.Name, queues) // one that was waiting may have been parked meanwhile
}

func (x *executor) putBackOne(ctx context.Context, p *journal.Plan, queue string) error {
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	var done atomic.Int64
	start := sync.OnceFunc(func() {
		running.Go(func() { stop(x.rollBack(ctx, p, queue, &done)) })
	})
	progress := func(left int) string { return fmt.Sprintf("%d messages are put back, and %d left", done.Load(), left) }
	err := x.awaitEmptyTwin(ctx, p, queue, progress, func() error {
		start()
		return takeLock(context.WithoutCancel(ctx), x.conn)
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// rollBack may have to take the twin from its owner. The settings of whichever stage follows give it back.
func (x *executor) rollBack(ctx context.Context, p *journal.Plan, queue string, done *atomic.Int64) error {
	twin := p.Queue(queue).Endpoint
	if err := x.admin.TakeOver(ctx, p.VPN, twin); err != nil {
		return fmt.Errorf("become the owner of twin %q, to consume from it: %w", twin, err)
	}
	return bridge.Rollback{Source: x.source, Target: x.target, Plan: p, Queue: queue, Log: x.log, Done: done}.Run(ctx)
}
