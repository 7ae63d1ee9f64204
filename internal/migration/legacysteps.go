package migration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// routingLag is time for a message that RabbitMQ routed just before a binding changed
// to reach its queues. Nothing tells when it has.
const routingLag = 250 * time.Millisecond

// rebind flushes the tap afterwards, since only the tap has what was published before.
func (x *executor) rebind(ctx context.Context, p *journal.Plan, queues []string) error {
	bindings := p.LegacyBindings()
	for _, queue := range queues {
		if err := x.declare(ctx, p, queue); err != nil {
			return err
		}
		for _, b := range bindings[queue] {
			if err := x.bindAgain(ctx, p, queue, b); err != nil {
				return err
			}
		}
	}
	retry.Sleep(ctx, routingLag)
	_, err := x.stages.store(ctx, change{queues: queues, from: journal.Moving, to: journal.Moving, reflush: true})
	return err
}

// unbind takes a binding away only if the tap has it at this moment.
func (x *executor) unbind(ctx context.Context, p *journal.Plan, queues []string) error {
	tapped, err := x.stages.api.Bindings(ctx, tap.Durable().Tap)
	if err != nil {
		return err
	}
	planned := p.LegacyBindings()
	for _, queue := range queues {
		live, err := x.stages.api.Bindings(ctx, queue)
		if err != nil {
			return err
		}
		for _, b := range journal.Intersect(planned[queue], live) {
			if copies := p.TapBindings([]amqpside.Binding{b}); len(journal.Intersect(copies, tapped)) == 0 {
				return refusal(queue, "is bound to exchange %q with %q, and the tap is not", b.Source, b.RoutingKey)
			}
			if err := x.conn.Unbind(ctx, queue, b); err != nil && !errors.Is(err, tap.ErrNotFound) {
				return err
			}
		}
	}
	retry.Sleep(ctx, routingLag)
	return ctx.Err()
}

func (x *executor) awaitEmpty(ctx context.Context, queues []string) error {
	for _, queue := range queues {
		err := x.wait.Until(ctx, "queue "+queue+" to empty", func() (string, error) {
			depth, err := depthOf(ctx, x.conn, queue)
			if depth.Ready > 0 {
				return fmt.Sprintf("it holds %d messages", depth.Ready), nil
			}
			return "", err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *executor) awaitQuiet(ctx context.Context, queues []string) error {
	if err := x.awaitEmpty(ctx, queues); err != nil {
		return err
	}
	// What the backlog held says nothing of what is published now.
	if _, err := x.awaitSignal(ctx, 2*bridge.SignalInterval, "", nil); err != nil {
		return err
	}
	queue, err := x.awaitSignal(ctx, x.quiet, bridge.SawDefaultExchange, queues)
	if queue != "" {
		return refusal(queue, "still gets messages by the default exchange: it stays in drain mode until those producers have moved")
	}
	return err
}
