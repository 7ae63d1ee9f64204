package bridge

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// upkeep removes the forwarding queues that have no more use, and keeps the others.
type upkeep struct {
	forwarder *forwarder
	callers   *callerCensus
	journal   *journal.Journal
	api       *journal.Vhost // nil without the management API
	poll      time.Duration
	log       *slog.Logger
}

func (u upkeep) run(ctx context.Context) {
	// A round may list the target's queues. Every few rounds RabbitMQ's are listed too.
	const pollsEach, adoptEvery = 2, 6
	var failure retry.Warning
	for round := 0; retry.Sleep(ctx, pollsEach*u.poll); round++ {
		var err error
		if round%adoptEvery == 0 {
			err = u.adopt(ctx)
		}
		failure.Note(ctx, u.log, "cannot tend the forwarding queues", errors.Join(err, u.count(ctx), u.review(ctx)))
	}
}

// adopt finds the queues of an earlier bridge, a rollback or a replay.
func (u upkeep) adopt(ctx context.Context) error {
	if u.api == nil {
		return nil
	}
	queues, err := u.api.QueueNames(ctx, amqpside.ForwardingPrefix)
	u.forwarder.adopt(queues)
	return err
}

func (u upkeep) count(ctx context.Context) error {
	if u.callers.admin == nil || !u.forwarder.table.WantsCensus() {
		return nil
	}
	began := time.Now()
	queues, err := u.callers.queuesSince(ctx, u.journal.Versions().Plan().VPN, began)
	if err == nil {
		u.forwarder.table.Census(slices.Collect(maps.Keys(queues)), began)
	}
	return err
}

func (u upkeep) review(ctx context.Context) (failure error) {
	surplus, due := u.forwarder.table.Review(time.Now())
	for i := 0; i < len(surplus) && ctx.Err() == nil; i++ {
		failure = cmp.Or(failure, u.forwarder.remove(ctx, surplus[i]))
	}
	for i := 0; i < len(due) && ctx.Err() == nil; i++ {
		if err := u.forwarder.conn.RenewForwarding(context.WithoutCancel(ctx), due[i]); !errors.Is(err, tap.ErrNotFound) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}
