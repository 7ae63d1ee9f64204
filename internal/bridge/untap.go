package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// Removal tells what Untap deleted in one vhost.
type Removal struct {
	Vhost     string
	Queues    []string
	Discarded int // messages
}

// Untap deletes the bridge's queues, with their bindings, from each vhost.
// Unless forced, it changes nothing while any of them has messages or a consumer.
func Untap(ctx context.Context, source config.Source, vhosts []*mapper.VhostPlan, force bool) ([]Removal, error) {
	if len(source.Nodes) == 0 {
		return nil, errors.New(`no RabbitMQ to untap: give a config with -c FILE whose source has "urls"`)
	}
	var removers []*remover
	for _, p := range vhosts {
		conn, err := tap.Dial(ctx, source.Tap(p.Name, "untap"))
		if errors.Is(err, tap.ErrRefused) && len(p.Tap) == 0 && len(vhosts) > 1 {
			continue // the bridge cannot have tapped it either
		} else if err != nil {
			return nil, err
		}
		defer conn.Close()
		r := &remover{conn: conn, source: source, plan: p, force: force}
		if _, err := r.inspect(ctx); err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		removers = append(removers, r)
	}
	var removals []Removal
	for _, r := range removers {
		removal, err := r.remove(ctx)
		if err != nil {
			return removals, fmt.Errorf("vhost %q: %w", r.plan.Name, err)
		}
		removals = append(removals, removal)
	}
	return removals, nil
}

type remover struct {
	conn   *tap.Conn
	source config.Source
	plan   *mapper.VhostPlan
	force  bool
}

func (r *remover) inspect(ctx context.Context) (Removal, error) {
	queues := tap.Durable()
	removal := Removal{Vhost: r.plan.Name}
	for _, name := range []string{queues.Tap, queues.Parked} {
		depth, err := r.settledDepth(ctx, name)
		if err == nil && name == queues.Tap && depth.Consumers == 0 {
			depth.Ready, err = r.withoutMarkers(ctx, name, depth.Ready)
		}
		switch {
		case errors.Is(err, tap.ErrNotFound):
			continue
		case err != nil:
			return removal, err
		case r.force:
		case depth.Consumers > 0: // it may hold messages that are not counted as ready
			return removal, fmt.Errorf("a bridge is still consuming from %s: stop it first", name)
		case depth.Ready > 0:
			return removal, fmt.Errorf("%s holds %d undelivered messages: deliver them first, or discard them with --force", name, depth.Ready)
		}
		removal.Queues, removal.Discarded = append(removal.Queues, name), removal.Discarded+depth.Ready
	}
	return removal, nil
}

// settledDepth allows for a consumer that has just gone, which a quorum queue
// goes on counting for a moment.
func (r *remover) settledDepth(ctx context.Context, queue string) (tap.Depth, error) {
	const attempts = 6
	for attempt, pause := 1, new(backoff); ; attempt++ {
		depth, err := r.conn.Inspect(ctx, queue)
		if err != nil || depth.Consumers == 0 || attempt == attempts || !pause.wait(ctx) {
			return depth, err
		}
	}
}

// withoutMarkers discounts the markers that a bridge may leave in an idle tap.
func (r *remover) withoutMarkers(ctx context.Context, queue string, ready int) (int, error) {
	const few, patience = 100, 5 * time.Second
	if ready == 0 || ready > few {
		return ready, nil
	}
	consumer, err := r.conn.Consume(ctx, queue, ready)
	if err != nil {
		return ready, err
	}
	over := time.After(patience)
	for range ready {
		select {
		case d, open := <-consumer.Deliveries():
			if !open {
				return ready, consumer.Err()
			}
			if _, isMarker := asMarker(&d.Message); isMarker {
				ready, err = ready-1, errors.Join(err, consumer.Ack(ctx, d.Tag))
			}
		case <-over:
			return ready, errors.Join(err, consumer.Close(ctx))
		}
	}
	return ready, errors.Join(err, consumer.Close(ctx))
}

// remove unbinds before it counts for the last time, because a quorum queue
// cannot be deleted on the condition that it is empty.
func (r *remover) remove(ctx context.Context) (Removal, error) {
	removal, err := r.inspect(ctx)
	if err != nil {
		return removal, err
	}
	name, bindings := tap.Durable().Tap, r.plan.Tap
	if len(removal.Queues) == 0 {
		bindings = nil
	}
	var stored *shelf
	if r.source.Management != nil {
		stored = &shelf{conn: r.conn, api: management.New(*r.source.Management), vhost: r.plan.Name}
		defer stored.api.Close()
		if bindings, err = stored.api.QueueBindings(ctx, r.plan.Name, name); err != nil {
			return removal, err
		}
	}
	for _, b := range bindings {
		if err := r.conn.Unbind(ctx, name, b); err != nil && !errors.Is(err, tap.ErrNotFound) {
			return removal, err
		}
	}
	if removal, err = r.inspect(ctx); err != nil {
		return removal, fmt.Errorf("the tap is unbound, but messages reached it first: %w", err)
	}
	for _, name := range removal.Queues {
		if err := r.conn.Delete(ctx, name); err != nil {
			return removal, err
		}
	}
	if stored != nil {
		err = stored.remove(ctx, "")
	}
	return removal, err
}
