package solace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/selector"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const watchCredit = 200

// watch consumes from a scratch queue that subscribes to all that a twin does.
type watch struct {
	admin    *admin
	vpn      string
	queue    *mapper.QueuePlan
	scratch  *scratchQueue
	receiver target.Receiver

	// selector is applied here: on a queue, the broker would keep what it leaves out.
	selector atomic.Pointer[selector.Expr]
	received atomic.Int64

	// These belong to Refresh.
	twinCount, twinTook, dropped int64
}

func (b *broker) Watch(ctx context.Context, vpn string, q *mapper.QueuePlan) (target.Watch, error) {
	if _, err := b.Admin(); err != nil {
		return nil, err
	}
	if len(b.config.AMQP.Nodes) == 0 {
		return nil, errNoURLs
	}
	w := &watch{admin: b.admin, vpn: vpn, queue: q}
	if err := w.open(ctx); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// open switches the scratch queue on last. It then has all its exceptions, and one
// that is on and has no consumer is known for a leftover.
func (w *watch) open(ctx context.Context) error {
	twin, err := w.readTwin(ctx)
	if err != nil {
		return err
	}
	// Through another VPN's port, binding would create an endpoint there.
	if err := w.admin.CheckPort(ctx, w.vpn); err != nil {
		return err
	}
	w.scratch, err = planScratchQueue(ctx, w.admin, w.vpn)
	if err != nil {
		return err
	}
	if err := w.scratch.create(ctx, w.owner(twin)); err != nil {
		return err
	}
	w.receiver, err = receive(ctx, w.admin.config.AMQP, target.Source{Name: w.scratch.name}, watchCredit)
	if err != nil {
		return err
	}
	if _, err := w.follow(ctx, twin); err != nil {
		return err
	}
	if err := w.scratch.switchOn(ctx); err != nil {
		return err
	}
	twin, err = w.readTwin(ctx)
	w.twinCount, _ = twin[spooledCount].(int64)
	return err
}

// owner keeps the copies from other users, if the twin's own messages are kept from them.
func (w *watch) owner(twin semp.Object) string {
	if twin["permission"] != "no-access" {
		return ""
	}
	return w.admin.config.Username()
}

func (w *watch) isTopicEndpoint() bool { return w.queue.SelectorBy == mapper.ByEndpoint }

func (w *watch) readTwin(ctx context.Context) (semp.Object, error) {
	kind := target.Queue
	if w.isTopicEndpoint() {
		kind = target.TopicEndpoint
	}
	twin, err := w.admin.client.Get(ctx, kind.Path(semp.Monitor, w.vpn, w.queue.Endpoint))
	if semp.Is(err, semp.CodeNotFound) {
		return nil, fmt.Errorf("its twin, %s %q, is not in Message VPN %q: `topicbridge apply` makes it", kind.Name, w.queue.Endpoint, w.vpn)
	}
	return twin, err
}

// follow makes the scratch queue attract what the twin does now.
func (w *watch) follow(ctx context.Context, twin semp.Object) (topicside.Endpoint, error) {
	deployed, err := w.deployed(ctx, twin)
	if err != nil {
		return deployed, err
	}
	var filter selector.Expr
	if deployed.Selector != "" {
		filter, err = topicside.ParseSelector(deployed.Selector)
	}
	if err != nil {
		return deployed, fmt.Errorf("cannot apply its twin's selector %q: %w", deployed.Selector, err)
	}
	w.selector.Store(&filter)
	topics := slices.Clone(deployed.Subscriptions)
	if !w.isTopicEndpoint() {
		topics = append(topics, topicside.QueueTopicPrefix+w.queue.Endpoint)
	}
	return deployed, w.scratch.subscribe(ctx, topics)
}

func (w *watch) deployed(ctx context.Context, twin semp.Object) (topicside.Endpoint, error) {
	if w.isTopicEndpoint() {
		text, _ := twin["selector"].(string)
		return topicside.Endpoint{Subscriptions: texts([]semp.Object{twin}, "destinationTopic"), Selector: text}, nil
	}
	subscriptions, err := w.admin.readSubscriptions(ctx, w.vpn, w.queue.Endpoint)
	return topicside.Endpoint{Subscriptions: subscriptions, Selector: w.queue.Twin().Selector}, err
}

func (w *watch) Receive(ctx context.Context) (target.Sighting, error) {
	for {
		d, err := w.receiver.Receive(ctx)
		if err != nil {
			return target.Sighting{}, err
		}
		w.received.Add(1)
		if err := d.Accept(ctx); err != nil {
			return target.Sighting{}, err
		}
		filter := *w.selector.Load()
		property := func(name string) any { return d.Properties[name] }
		if filter == nil || selector.Eval(filter, property) == selector.True {
			return target.Sighting{Message: d.Message, To: d.To}, nil
		}
	}
}

// Refresh reads its counts along a message's way, so that one that moves on meanwhile is not taken for dropped.
func (w *watch) Refresh(ctx context.Context) (target.WatchState, error) {
	twin, err := w.readTwin(ctx)
	if err != nil {
		return target.WatchState{}, err
	}
	count, _ := twin[spooledCount].(int64)
	w.twinTook += max(count-w.twinCount, 0) // its statistics may have been cleared
	w.twinCount = count

	offered, held, err := w.scratch.counts(ctx)
	if err != nil {
		return target.WatchState{}, err
	}
	w.dropped = max(w.dropped, max(offered, w.twinTook)-held-w.received.Load())
	deployed, err := w.follow(ctx, twin)
	return target.WatchState{Endpoint: deployed, Room: w.scratch.quota * target.Megabyte, Dropped: w.dropped}, err
}

func (w *watch) Close() error {
	if w.receiver != nil {
		w.receiver.Close()
	}
	if w.scratch == nil {
		return nil
	}
	return w.scratch.remove()
}
