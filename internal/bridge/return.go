package bridge

import (
	"context"
	"log/slog"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// returnFeed publishes to RabbitMQ what applications publish on the target.
type returnFeed struct {
	journal  *journal.Journal
	target   target.Target
	rabbitMQ tap.Options
	window   int
	outbox   *outbox
	seen     *sightings
	requests *requests
	// leading is closed once the session has the lease.
	leading <-chan struct{}
	stats   *vhostStats
	log     *slog.Logger
}

func (f *returnFeed) run(stop context.Context) error {
	queue := ownQueue{journal: f.journal, of: f.queueOf}
	queue.follow(stop, f.log, "the return path is held up", f.serve)
	return nil
}

// queueOf leaves the return queue to the holder of the lease if replies are carried. Of competing
// consumers it alone sees the replies, and so can tell which requests are still owed one.
func (f *returnFeed) queueOf(p *mapper.VhostPlan) *mapper.ReturnPlan {
	select {
	case <-f.leading:
	default:
		if p.Replies {
			return nil
		}
	}
	return p.Return
}

func (f *returnFeed) serve(ctx context.Context, endpoint string) error {
	const name = "return"
	// Each attempt gives the queues that do not refuse it another copy, so they are few.
	const maxRefusals = 3
	source, err := openEndpoint(ctx, f.target, endpoint, f.window)
	if err != nil {
		return err
	}
	defer source.close()
	defer f.stats.release(name)
	return relay.Run(ctx, relay.Feed[*target.Delivery, *amqpside.Message]{
		Source: source, Router: f, Gate: returnGate{endpoint, f.outbox, f.requests}, Dial: dialHomeward(f.rabbitMQ, mayBeUnroutable),
		Window: f.window, MaxRefusals: maxRefusals, Holding: f.stats.holding(name, "RabbitMQ", f.log),
	})
}

func (f *returnFeed) Route(job *homewardJob) {
	if job.Routed {
		f.requests.resume(job)
		return
	}
	d := job.Delivery
	if id, marked := mapper.MarkID(d.To, d.Message); marked && !f.seen.isRepeat(id, d.Redelivered) {
		return // the bridge's own
	}
	plan := f.journal.Versions().Plan()
	m, err := plan.ToRabbitMQ(d.To, d.Message)
	routeHomeward(job, m, err)
	f.requests.address(job, plan)
}

func (f *returnFeed) Park(ctx context.Context, job *homewardJob) error {
	return f.outbox.park(ctx, homewardEnvelope(job))
}

func (f *returnFeed) Finished(job *homewardJob) {
	if len(job.Copies) > 0 {
		f.stats.update(func(c *VhostCounts) { c.Returned++ })
	}
}

// returnGate answers the markers that a cutover sends through the return queue, and prepares for requests.
type returnGate struct {
	endpoint string
	outbox   *outbox
	requests *requests
}

func (g returnGate) IsMarker(d *target.Delivery) bool {
	return d.To == topicside.Destination{Name: g.endpoint, Queue: true} && d.Subject == journal.MarkerType
}

func (g returnGate) Prepare(ctx context.Context, markers []*target.Delivery) error {
	for _, marker := range markers {
		if err := g.outbox.signal(ctx, ReturnFlushed, marker.MessageID); err != nil {
			return err
		}
	}
	return g.requests.Prepare(ctx, nil)
}

func (returnGate) Stale() <-chan struct{} { return nil }
