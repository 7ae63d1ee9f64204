// Package tail prints messages as they reach a twin, and takes none from it.
package tail

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

const (
	// refreshInterval keeps a tail to a fifth of the requests that SEMP can bear.
	refreshInterval = 2 * time.Second
	lastLookTimeout = 3 * time.Second
)

// Options steer a tail.
type Options struct {
	Estate *estate.Estate
	Open   target.Opener
	Queue  string
	// Count ends it after that many messages, unless it is zero.
	Count int
	// Force watches although that may hide a refusal from the bridge.
	Force  bool
	Format Format
	Out    io.Writer
	Log    *slog.Logger
}

// Run prints until the count is reached or ctx ends, which is no error.
func Run(ctx context.Context, o Options) error {
	plan, queue, err := find(ctx, o)
	if err != nil {
		return err
	}
	t := o.Open(plan.Name)
	defer t.Close()
	if !o.Force {
		if err := target.CheckHidesNoRefusal(ctx, t, plan.VPN); err != nil {
			return err
		}
	}
	watch, err := t.Watch(ctx, plan.VPN, queue)
	if err == nil {
		err = errors.Join(o.show(ctx, watch, queue), watch.Close())
	}
	if err != nil {
		return fmt.Errorf("queue %q: %w", queue.Name, err)
	}
	return nil
}

// find looks the queue up in the plans in effect, which also know moved queues that RabbitMQ no longer has.
func find(ctx context.Context, o Options) (*journal.Plan, *mapper.QueuePlan, error) {
	_, standings, err := journal.InEffect(ctx, o.Estate, o.Open)
	if err != nil {
		return nil, nil, err
	}
	var vhosts []string
	for name, s := range standings {
		if s.Plan.Queue(o.Queue) != nil {
			vhosts = append(vhosts, name)
		}
	}
	slices.Sort(vhosts)
	if len(vhosts) == 0 {
		return nil, nil, fmt.Errorf("the plan has no queue %q: give its name on RabbitMQ, as `topicbridge plan` lists it", o.Queue)
	}
	if len(vhosts) > 1 {
		return nil, nil, fmt.Errorf("the vhosts %q each have a queue %q: choose one with --vhost", vhosts, o.Queue)
	}
	s := standings[vhosts[0]]
	queue := s.Plan.Queue(o.Queue)
	if queue.Mode == mapper.Skip {
		return nil, nil, fmt.Errorf("queue %q is skipped, so it has no twin", o.Queue)
	}
	if len(s.Target.Nodes) == 0 {
		return nil, nil, errors.New(`no target to look at: give a config with -c FILE whose target has "urls" and "semp"`)
	}
	return s.Plan, queue, s.CheckTarget(s.Versions)
}

// show does not wait for the printing, which a stalled terminal or pipe can block for good.
func (o Options) show(ctx context.Context, watch target.Watch, queue *mapper.QueuePlan) error {
	f := &follower{watch: watch, log: o.Log}
	if err := f.refresh(ctx); err != nil {
		return err
	}
	o.Log.Info("watching", "queue", queue.Name, "twin", queue.Endpoint, "subscriptions", len(f.last.Subscriptions), "selector", f.last.Selector)

	printing, stop := context.WithCancel(ctx)
	defer stop()
	printed := make(chan error, 1)
	go func() {
		printed <- o.print(printing, watch)
		stop()
	}()
	for retry.Sleep(printing, refreshInterval) {
		err := f.refresh(printing)
		if err != nil && printing.Err() == nil && !target.IsDown(err) {
			return err
		}
		f.failure.Note(printing, o.Log, "cannot follow the twin's subscriptions", err)
	}
	if ctx.Err() == nil {
		if err := <-printed; err != nil {
			return err
		}
	}
	lastLook, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLookTimeout)
	defer cancel()
	if err := f.refresh(lastLook); err != nil {
		o.Log.Warn("cannot tell whether messages were dropped", "error", err)
	}
	return nil
}

func (o Options) print(ctx context.Context, watch target.Watch) error {
	for shown := 0; o.Count == 0 || shown < o.Count; shown++ {
		s, err := watch.Receive(ctx)
		if err != nil {
			return fmt.Errorf("lost the target: %w", err)
		}
		if _, err := io.WriteString(o.Out, o.Format.render(time.Now(), s)); err != nil {
			return err
		}
	}
	return nil
}

// follower logs what changes about a watch.
type follower struct {
	watch   target.Watch
	log     *slog.Logger
	last    *target.WatchState
	failure retry.Warning
}

func (f *follower) refresh(ctx context.Context) error {
	now, err := f.watch.Refresh(ctx)
	if err != nil {
		return err
	}
	before := target.WatchState{Endpoint: now.Endpoint}
	if f.last != nil {
		before = *f.last
	}
	f.last = &now
	if !slices.Equal(now.Subscriptions, before.Subscriptions) || now.Selector != before.Selector {
		f.log.Info("the twin has changed", "subscriptions", strings.Join(now.Subscriptions, " "), "selector", now.Selector)
	}
	if now.Dropped > before.Dropped {
		f.log.Warn("dropped: the twin got messages that are not shown", "messages", now.Dropped-before.Dropped, "in_all", now.Dropped)
	}
	return nil
}
