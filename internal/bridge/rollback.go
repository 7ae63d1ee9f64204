package bridge

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// Rollback moves what a twin holds into its legacy queue.
type Rollback struct {
	Source config.Source
	Target target.Target
	Plan   *journal.Plan
	Queue  string
	Log    *slog.Logger
	// Done counts the messages that have left the twin.
	Done *atomic.Int64
}

// Run goes on until ctx ends, and then settles what is in flight.
func (r Rollback) Run(ctx context.Context) error {
	source, err := openEndpoint(ctx, r.Target, r.Plan.Queue(r.Queue).Endpoint, r.Source.Prefetch())
	if err != nil {
		return err
	}
	defer source.close()
	options := r.Source.Tap(r.Plan.Name, "cutover")
	router := rollbackRouter{plan: r.Plan, queue: r.Queue, done: r.Done, outbox: newOutbox(options, r.Source.Queues(), r.Log)}
	defer router.outbox.close()
	router.requests = &requests{log: r.Log}
	if r.Plan.Replies {
		conn, err := tap.Dial(ctx, options)
		if err != nil {
			return err
		}
		defer conn.Close()
		router.requests.forwarder = newForwarder(conn, forwarding.OfCommand)
	}
	var held retry.Warning
	return relay.Run(ctx, relay.Feed[*target.Delivery, *amqpside.Message]{
		Source: source, Router: router, Gate: router.requests, Dial: dialHomeward(options, mustBeQueued), Window: r.Source.Prefetch(),
		Holding: func(cause error) { held.Note(ctx, r.Log.With("queue", r.Queue), "holding messages", cause) },
	})
}

type rollbackRouter struct {
	plan     *journal.Plan
	requests *requests
	queue    string
	done     *atomic.Int64
	outbox   *outbox
}

func (r rollbackRouter) Route(job *homewardJob) {
	if job.Routed {
		r.requests.resume(job)
		return
	}
	m, err := r.plan.PutBack(r.queue, job.Delivery.To, job.Delivery.Message)
	routeHomeward(job, m, err)
	r.requests.address(job, r.plan)
}

func (r rollbackRouter) Park(ctx context.Context, job *homewardJob) error {
	return r.outbox.park(ctx, homewardEnvelope(job))
}

func (r rollbackRouter) Finished(*homewardJob) { r.done.Add(1) }
