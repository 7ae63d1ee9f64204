package migration

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// RabbitMQ may have been upgraded since a queue moved, and 4.3 refuses some of what
// earlier releases took. This file puts queues and bindings back in forms that it takes.

// declare makes the legacy queue again if it is gone.
func (x *executor) declare(ctx context.Context, p *journal.Plan, queue string) error {
	if _, err := x.conn.Inspect(ctx, queue); !errors.Is(err, tap.ErrNotFound) {
		return err
	}
	q := p.Legacy(queue)
	if broker := (amqpside.Vhost{BrokerVersion: x.conn.BrokerVersion()}); !broker.OlderThan(4, 3) {
		q.Arguments = maps.Clone(q.Arguments)
		maps.DeleteFunc(q.Arguments, isRetiredArgument)
	}
	if !q.Durable {
		err := x.declareApart(ctx, p.Name, q)
		if err == nil || !strings.Contains(err.Error(), "transient_nonexcl_queues") {
			return err
		}
		x.log.Warn("RabbitMQ refuses transient queues, so the legacy queue is durable now, and its applications must declare it so", "queue", queue)
		q.Durable = true
	}
	return x.conn.DeclareQueue(ctx, q)
}

// isRetiredArgument knows those that only tuned how a classic queue was stored or placed.
func isRetiredArgument(name string, value any) bool {
	return name == "x-queue-mode" || name == "x-queue-master-locator" || name == "x-queue-version" && value == int64(1)
}

// declareApart spares the connection that holds the lock. Whether transient queues are
// permitted is a setting of the broker, which refuses one by closing the connection.
func (x *executor) declareApart(ctx context.Context, vhost string, q amqpside.Queue) error {
	conn, err := tap.Dial(ctx, x.source.Tap(vhost, "cutover"))
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.DeclareQueue(ctx, q)
}

func (x *executor) bindAgain(ctx context.Context, p *journal.Plan, queue string, b amqpside.Binding) error {
	bindable, refused := keys.Bindable(p.Source, b, x.conn.BrokerVersion())
	if refused != nil || bindable.RoutingKey != b.RoutingKey {
		// RabbitMQ keeps a binding that it would not make again.
		live, err := x.stages.api.Bindings(ctx, queue)
		if err != nil || len(journal.Without([]amqpside.Binding{b}, live)) == 0 {
			return err
		}
	}
	if refused != nil {
		return refused
	}
	err := x.conn.Bind(ctx, queue, bindable)
	if errors.Is(err, tap.ErrNotFound) { // an exchange that is gone has taken its bindings with it
		return nil
	}
	return err
}

// checkBindable refuses a move for which the tap or the legacy queue needs a binding that RabbitMQ no longer makes.
func (s surveyor) checkBindable(it *itinerary) error {
	var problems []error
	planned, live := it.now.LegacyBindings(), journal.BindingsByQueue(it.wanted.Live)
	tappedAgain := it.queuesWhose(func(m move) bool { return m.to.Mode().Tapped() && !m.from.Mode().Tapped() })
	rebound := it.queuesThat(rebind)
	for _, queue := range slices.Sorted(maps.Keys(it.goals)) {
		var needed []amqpside.Binding
		if slices.Contains(tappedAgain, queue) {
			needed = planned[queue]
		} else if slices.Contains(rebound, queue) {
			needed = journal.Without(planned[queue], live[queue])
		}
		for _, b := range needed {
			if _, err := keys.Bindable(it.now.Source, b, s.conn.BrokerVersion()); err != nil {
				problems = append(problems, refusal(queue, "cannot take this move: %v", err))
			}
		}
	}
	return errors.Join(problems...)
}
