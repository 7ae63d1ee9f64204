package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

// until polls a condition, and says now and then what it is waiting for.
func (c *Cutover) until(ctx context.Context, what string, pending func() (int, error)) error {
	const poll, report = 50 * time.Millisecond, 5 * time.Second
	for reports := time.Tick(report); ; {
		left, err := pending()
		if err != nil || left == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-reports:
			c.log.Warn("still waiting", "for", what, "left", left)
		case <-time.After(poll):
		}
	}
}

func allAt(queues []string, s stage) stages {
	changes := stages{}
	for _, name := range queues {
		changes[name] = s
	}
	return changes
}

// restage stores the stage, and waits until the tap has its new bindings and
// the active bridge has passed the marker.
func (c *Cutover) restage(ctx context.Context, queues []string, s stage) error {
	for {
		next := &proposal{c.configured.estate, c.configured.plan, allAt(queues, s)}
		c.latest.Store(next)
		signal(c.offered)
		err := c.until(ctx, "older plans to leave the tap", func() (int, error) {
			if c.keeper.synced.Load() != next {
				return 1, nil
			}
			err := c.ledger.load(ctx)
			return len(c.ledger.all()) - 1, err
		})
		// A bridge that changed its plan at that very moment may have stored the old stage again.
		if err != nil || !slices.ContainsFunc(queues, func(name string) bool { return c.ledger.newest().stages[name] != s }) {
			return err
		}
	}
}

// twinOf names the endpoint that a change is about.
func twinOf(c provision.Change) string {
	if c.Resource.Kind == provision.Subscription {
		return c.Resource.Parent.Name()
	}
	return c.Resource.Name()
}

func anyChange(provision.Change) bool { return true }

func (c *Cutover) isOnReturnQueue(change provision.Change) bool {
	back := c.configured.plan.Return
	return back != nil && twinOf(change) == back.Endpoint
}

func (c *Cutover) isUnsubscribing(change provision.Change) bool {
	return change.Action == provision.Remove && !c.isOnReturnQueue(change)
}

// provision makes those changes to the queues' twins, and to their part in the
// return queue, that the stage calls for and which allows.
func (c *Cutover) provision(ctx context.Context, queues []string, s stage, which func(provision.Change) bool) error {
	next, err := c.ledger.staged(&proposal{c.configured.estate, c.configured.plan, allAt(queues, s)})
	if err != nil {
		return err
	}
	state, err := c.semp.Compare(ctx, next.plan, nil)
	if err != nil {
		return err
	}
	for _, change := range state.Changes {
		concerned := slices.ContainsFunc(queues, func(name string) bool {
			endpoint := next.plan.Queue(name).Endpoint
			return twinOf(change) == endpoint || c.isOnReturnQueue(change) && change.Resource.Name() == topicside.QueueTopicPrefix+endpoint
		})
		if concerned && which(change) {
			if err := c.semp.Apply(ctx, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// emptyTwins has take remove messages from each twin until it holds none.
func (c *Cutover) emptyTwins(ctx context.Context, queues []string, take func(queue string, depth int) error) error {
	plan := c.configured.plan
	for _, name := range queues {
		err := c.until(ctx, "the twin of "+name+" to empty", func() (int, error) {
			depths, err := c.semp.Depths(ctx, plan)
			depth := depths[plan.Queue(name).Endpoint]
			if err == nil && depth > 0 {
				err = take(name, depth)
			}
			return depth, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cutover) discard(ctx context.Context, queues []string) error {
	plan := c.configured.plan
	return c.emptyTwins(ctx, queues, func(queue string, _ int) error { return c.semp.Discard(ctx, plan, plan.Queue(queue)) })
}

func (c *Cutover) rebind(ctx context.Context, queues []string) error {
	plan := c.configured.plan
	bindings := legacyBindings(plan)
	for i, q := range plan.Queues {
		if !slices.Contains(queues, q.Name) {
			continue
		}
		_, err := c.control.Inspect(ctx, q.Name)
		if errors.Is(err, tap.ErrNotFound) {
			err = c.control.DeclareQueue(ctx, plan.Source.Queues[i])
		}
		for _, b := range bindings[q.Name] {
			if err == nil {
				err = c.control.Bind(ctx, q.Name, b)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cutover) putBack(ctx context.Context, queues []string) error {
	out := parker{sender: sender{options: c.source.Tap(c.vhost, "cutover")}, queues: c.queues}
	defer out.close()
	return c.emptyTwins(ctx, queues, func(queue string, depth int) error { return c.putBackSome(ctx, &out, queue, depth) })
}

// putBackSome moves up to count messages. Fewer may come: some can expire, or be
// waiting out a redelivery delay.
func (c *Cutover) putBackSome(ctx context.Context, out *parker, queue string, count int) error {
	const lull = 2 * time.Second
	plan := c.configured.plan
	conn, err := amqp10.Dial(ctx, c.target.AMQP)
	if err != nil {
		return err
	}
	defer conn.Close()
	receiver, err := conn.NewReceiver(ctx, amqp10.Source{Name: plan.Queue(queue).Endpoint}, min(count, c.source.Prefetch))
	for ; err == nil && count > 0; count-- {
		wait, cancel := context.WithTimeout(ctx, lull)
		d, receiveErr := receiver.Receive(wait)
		if cancel(); errors.Is(receiveErr, context.DeadlineExceeded) {
			break
		} else if receiveErr != nil {
			return receiveErr
		}
		if m, unfit := plan.ToLegacyQueue(queue, d.Message); unfit != nil {
			err = out.parkForeign(ctx, d, unfit)
		} else {
			err = out.send(ctx, m)
		}
		if err == nil {
			err = receiver.Accept(ctx, d)
		}
	}
	if err != nil {
		return err
	}
	return receiver.Close(ctx) // so that the acceptances have arrived before the twin is counted again
}

func (c *Cutover) awaitEmpty(ctx context.Context, queues []string) error {
	for _, name := range queues {
		err := c.until(ctx, "queue "+name+" to drain", func() (int, error) {
			depth, err := c.control.Inspect(ctx, name)
			if errors.Is(err, tap.ErrNotFound) {
				return 0, nil
			}
			return depth.Ready, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cutover) awaitQuiet(ctx context.Context, queues []string) error {
	queues = slices.DeleteFunc(slices.Clone(queues), func(name string) bool { return c.ledger.newest().stages[name] != draining })
	if err := c.awaitEmpty(ctx, queues); err != nil {
		return err
	}
	// What the backlog held says nothing of what is published now.
	if _, err := c.awaitSignal(ctx, time.After(2*signalInterval), "", nil); err != nil {
		return err
	}
	queue, err := c.awaitSignal(ctx, time.After(c.Quiet), sawDefaultExchange, queues)
	if queue != "" {
		return fmt.Errorf("queue %q still gets messages by the default exchange: it stays in drain mode until those producers have moved", queue)
	}
	return err
}

func (c *Cutover) release(ctx context.Context, queues []string) error {
	if err := c.flushReturn(ctx); err != nil {
		return err
	}
	bindings := legacyBindings(c.configured.plan)
	for _, name := range queues {
		for _, b := range bindings[name] {
			if err := c.control.Unbind(ctx, name, b); err != nil && !errors.Is(err, tap.ErrNotFound) {
				return err
			}
		}
	}
	return c.awaitEmpty(ctx, queues)
}

// flushReturn waits for what was published on the target before the twins
// subscribed. Only the legacy queues' bindings still bring that to them.
func (c *Cutover) flushReturn(ctx context.Context) error {
	back := c.configured.plan.Return
	if back == nil {
		return nil
	}
	publisher, err := amqp10.DialPublisher(ctx, c.target.AMQP)
	if err != nil {
		return err
	}
	defer publisher.Close()
	id := rand.Text()
	receipt, err := publisher.Send(ctx, topicside.Destination{Name: back.Endpoint, Queue: true}, &topicside.Message{Durable: true, Subject: markerType, MessageID: id})
	if err == nil {
		err = receipt.Wait(ctx)
	}
	if err == nil {
		_, err = c.awaitSignal(ctx, nil, returnFlushed, []string{id})
	}
	return err
}
