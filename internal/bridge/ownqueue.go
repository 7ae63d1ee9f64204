package bridge

import (
	"context"
	"log/slog"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/mapper"
)

// ownQueue is a queue on the target that the bridge consumes from while the plan in effect has it.
type ownQueue struct {
	journal *journal.Journal
	of      func(*mapper.VhostPlan) *mapper.ReturnPlan
}

// name is "" while the plan in effect lacks the queue.
func (q ownQueue) name() string {
	if planned := q.of(q.journal.Versions().Plan().VhostPlan); planned != nil {
		return planned.Endpoint
	}
	return ""
}

// awaitOther returns when the queue's name is no longer that one, or when ctx ends.
func (q ownQueue) awaitOther(ctx context.Context, name string) {
	const check = 100 * time.Millisecond
	for q.name() == name {
		if !retry.Sleep(ctx, check) {
			return
		}
	}
}

// follow keeps serve running until stop ends. Its context ends when the plan drops or renames the queue.
func (q ownQueue) follow(stop context.Context, log *slog.Logger, warning string, serve func(ctx context.Context, name string) error) {
	once := func() error {
		q.awaitOther(stop, "")
		name := q.name()
		if name == "" {
			return nil
		}
		ctx, cancel := context.WithCancel(stop)
		defer cancel()
		go func() {
			q.awaitOther(ctx, name)
			cancel()
		}()
		return serve(ctx, name)
	}
	var failure retry.Warning
	retry.Forever(stop, once, func(err error) { failure.Note(stop, log, warning, err) })
}
