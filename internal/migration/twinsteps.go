package migration

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

func anyChange(target.Change) bool { return true }

func isOnReturnQueue(c target.Change) bool {
	return c.Resource.IsReturnQueue() || c.Resource.Kind == target.Subscription && c.Resource.Parent.IsReturnQueue()
}

// twinOf names the endpoint that a change is about. For a subscription of the return queue, that is the twin which it names.
func twinOf(c target.Change) string {
	if twin, byName := strings.CutPrefix(c.Resource.Name(), topicside.QueueTopicPrefix); byName && isOnReturnQueue(c) {
		return twin
	}
	return c.Endpoint()
}

// provision makes those changes that the stage calls for and which allows: to the queues' twins,
// to their part in the return queue, and to the catch-alls.
func (x *executor) provision(ctx context.Context, queues []string, stage journal.Stage, which func(target.Change) bool) error {
	versions, wanted, err := x.stages.read(ctx)
	if err != nil {
		return err
	}
	p, err := planAt(wanted, versions.Plan(), queues, stage)
	if err != nil {
		return err
	}
	twins := twinsOf(p, queues)
	part := target.Part{Endpoints: slices.Collect(maps.Keys(twins))}
	if p.Return != nil {
		part.Endpoints = append(part.Endpoints, p.Return.Endpoint)
	}
	return x.change(ctx, p, part, func(c target.Change) bool {
		return (twins[twinOf(c)] || c.Resource.Role == target.CatchAll) && which(c)
	})
}

func twinsOf(p *journal.Plan, queues []string) map[string]bool {
	twins := map[string]bool{}
	for _, queue := range queues {
		twins[p.Queue(queue).Endpoint] = true
	}
	return twins
}

func (x *executor) change(ctx context.Context, p *journal.Plan, part target.Part, which func(target.Change) bool) error {
	state, err := x.admin.CompareSome(ctx, p.VhostPlan, part)
	if err != nil {
		return err
	}
	for _, c := range state.Changes {
		if !which(c) {
			continue
		}
		if err := x.admin.Apply(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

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
			if _, err := x.conn.Inspect(ctx, queue); errors.Is(err, tap.ErrNotFound) {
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

// flushReturn waits for what was published on the target before the twins
// subscribed. Only the legacy queues' bindings still bring that to them.
func (x *executor) flushReturn(ctx context.Context, p *journal.Plan) error {
	if p.Return == nil {
		return nil
	}
	err := x.wait.Until(ctx, "the return queue to be flushed", x.returnMarkers(ctx, p))
	if err != nil {
		return err
	}
	return bridge.EachParked(ctx, x.source, p.Name, func(m bridge.Parked) error {
		if m.Returning && !m.IsReply() {
			return errors.New("RabbitMQ is owed parked messages from the target, which may be for these queues: replay them first")
		}
		return nil
	})
}

// returnMarkers sends a marker, and returns the condition that it has come out of the return queue.
func (x *executor) returnMarkers(ctx context.Context, p *journal.Plan) func() (string, error) {
	const listenFor = 100 * time.Millisecond
	id := rand.Text()
	send := sync.OnceValue(func() error {
		publisher, err := x.target.Publisher(ctx)
		if err != nil {
			return err
		}
		defer publisher.Close()
		to := topicside.Destination{Name: p.Return.Endpoint, Queue: true}
		receipt, err := publisher.Send(ctx, to, &topicside.Message{Durable: true, Subject: journal.MarkerType, MessageID: id})
		if err != nil {
			return err
		}
		return receipt.Wait(ctx)
	})
	return func() (string, error) {
		if err := send(); err != nil {
			return "", err
		}
		came, err := x.awaitSignal(ctx, listenFor, bridge.ReturnFlushed, []string{id})
		if came == "" {
			return "the active bridge has not got through it", err
		}
		return "", err
	}
}

func (x *executor) pruneBindings(ctx context.Context, queues []string) error {
	if _, err := x.stages.store(ctx, change{queues: queues, from: journal.Moved, to: journal.Moved, prune: true}); err != nil {
		return err
	}
	return x.provision(ctx, queues, journal.Moved, anyChange)
}

// pruneExchanges also unsubscribes the return queue, or it would fill and block their topics.
func (x *executor) pruneExchanges(ctx context.Context) error {
	before, err := x.stages.store(ctx, change{})
	if err != nil {
		return err
	}
	if err := x.flushReturn(ctx, before); err != nil {
		return err
	}
	after, err := x.stages.store(ctx, change{prune: true})
	if err != nil {
		return err
	}
	return x.unsubscribeReturnQueue(ctx, before, after)
}

// unsubscribeReturnQueue takes away what one plan gave it, and the next does not.
func (x *executor) unsubscribeReturnQueue(ctx context.Context, before, after *journal.Plan) error {
	if before.Return == nil {
		return nil
	}
	for _, subscription := range before.Return.Subscriptions {
		if slices.Contains(after.Subscriptions(before.Return.Endpoint), subscription) {
			continue
		}
		if err := x.admin.Apply(ctx, target.Unsubscribe(after.VPN, before.Return.Endpoint, subscription)); err != nil {
			return err
		}
	}
	return nil
}
