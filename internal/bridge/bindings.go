package bridge

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
)

func (w *worker) readLive(ctx context.Context) (*amqpside.Vhost, error) {
	source := w.source
	source.Vhosts = []string{w.vhost}
	topology, err := estate.ReadLive(ctx, source)
	if err != nil {
		return nil, err
	}
	return &topology.Vhosts[0], nil
}

// tapBindings lists a tap's bindings. Without the management API it finds none.
func tapBindings(ctx context.Context, source config.Source, vhost, queue string) ([]amqpside.Binding, error) {
	if source.Management == nil {
		return nil, nil
	}
	client := management.New(*source.Management)
	defer client.Close()
	return client.QueueBindings(ctx, vhost, queue)
}

// bindTap gives the tap the plan's bindings and takes away any others, which
// would keep messages routable that no queue wants.
func (w *worker) bindTap(ctx context.Context) error {
	have, err := tapBindings(ctx, w.source, w.vhost, w.queues.Tap)
	if err != nil {
		return err
	}
	for _, b := range without(w.plan.Tap, have) {
		if err := w.conn.Bind(ctx, w.queues.Tap, b); errors.Is(err, tap.ErrNotFound) {
			w.log.Warn("an exchange of the plan is not on RabbitMQ, and is not tapped", "exchange", b.Source)
		} else if err != nil {
			return err
		}
	}
	for _, b := range without(have, w.plan.Tap) {
		if err := w.conn.Unbind(ctx, w.queues.Tap, b); err != nil {
			return err
		}
	}
	return nil
}

func without(bindings, others []amqpside.Binding) []amqpside.Binding {
	known := make(map[string]bool, len(others))
	for _, b := range others {
		known[b.Identity()] = true
	}
	var rest []amqpside.Binding
	for _, b := range bindings {
		if !known[b.Identity()] {
			rest = append(rest, b)
		}
	}
	return rest
}
