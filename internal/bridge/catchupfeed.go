package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
)

// waitingCopy is a message of an overflow queue.
type waitingCopy struct {
	*tap.Envelope
	tag uint64
	// marker is the id of a marker, or "". unreadable is set for anything else that is no waiting copy.
	marker     string
	unreadable error
}

type catchUpJob = relay.Job[*waitingCopy, send]

// catchUpFeed is one consumer of an overflow queue. It sends by name wherever it can,
// since that needs no subscription.
type catchUpFeed struct {
	consumer         *tap.Consumer
	deliveries       chan *waitingCopy // has room for all that RabbitMQ may send
	held             *atomic.Int64
	flushed          chan string
	journal          *journal.Journal
	twins            *twins
	outbox           *outbox
	stats            *vhostStats
	announceWriteOff func()

	routes *routes
	// hindrance is why a job is not ready. Prepare fails with it, which makes the relay pause.
	hindrance error
}

func (f *catchUpFeed) takeIn() {
	defer close(f.deliveries)
	for d := range f.consumer.Deliveries() {
		w := &waitingCopy{tag: d.Tag}
		if journal.IsMarker(&d.Message) {
			w.marker = d.MessageID
		} else {
			f.held.Add(1)
			w.Envelope, w.unreadable = tap.OpenEnvelope(&d.Message)
		}
		if w.unreadable != nil {
			w.Envelope = &tap.Envelope{Message: d.Message}
		}
		f.deliveries <- w
	}
}

func (f *catchUpFeed) Deliveries() <-chan *waitingCopy { return f.deliveries }

func (f *catchUpFeed) Err() error { return f.consumer.Err() }

func (f *catchUpFeed) Ack(ctx context.Context, oldest []*waitingCopy) error {
	return f.consumer.AckThrough(ctx, oldest[len(oldest)-1].tag)
}

func (f *catchUpFeed) AckOne(ctx context.Context, w *waitingCopy) error {
	return f.consumer.Ack(ctx, w.tag)
}

func (f *catchUpFeed) IsMarker(w *waitingCopy) bool { return w.Envelope == nil }

func (f *catchUpFeed) Stale() <-chan struct{} { return nil }

func (f *catchUpFeed) Prepare(_ context.Context, markers []*waitingCopy) error {
	hindrance := f.hindrance
	f.hindrance = nil
	if hindrance != nil {
		return hindrance
	}
	if len(markers) > 0 {
		select {
		case <-f.flushed: // that of a flush that has given up
		default:
		}
		f.flushed <- markers[len(markers)-1].marker
	}
	return nil
}

func (f *catchUpFeed) Route(job *catchUpJob) {
	w, r := job.Delivery, f.currentRoutes()
	if w.unreadable != nil || len(w.Owed) == 0 {
		job.Refusal = "it was in an overflow queue, and is no waiting copy"
		return
	}
	owed := slices.DeleteFunc(slices.Clone(w.Owed), func(queue string) bool { return isWrittenOff(r.plan, queue) })
	if len(owed) == 0 {
		f.announceWriteOff()
		job.Copies, job.Refusal = nil, ""
		return
	}
	if slices.ContainsFunc(job.Copies, func(c twinCopy) bool { return c.Settled() || c.Payload.routes == r }) {
		return // it keeps its outcome, and its count of refusals
	}
	switch i := r.index(owed[0]); {
	case i < 0:
		job.Copies, job.Refusal = r.toOrphan(&w.Message, owed)
	case !f.twins.takesMessages(r.plan.Queues[i].Endpoint): // all that waits would be parked
		f.hindrance = fmt.Errorf("twin %q does not exist, or is set to drop messages", r.plan.Queues[i].Endpoint)
	case len(owed) == 1 && !r.isTopicEndpoint(i):
		job.Copies, job.Refusal = []twinCopy{r.byName(r.plan.Convert(&w.Message), []int{i}, r.deployed)}, ""
	case r.deployed.partial():
		f.hindrance = errors.New("its topic cannot be used until every twin is checked")
	default:
		job.Copies, job.Refusal = r.owedCopies(&w.Message, owed)
	}
	job.Unready = f.hindrance != nil
}

func (f *catchUpFeed) currentRoutes() *routes {
	plan, deployed := f.journal.Versions().Plan(), f.twins.deployed.Load()
	if f.routes == nil || f.routes.plan != plan || f.routes.deployed != deployed {
		f.routes = newRoutes(plan, deployed)
	}
	return f.routes
}

// isWrittenOff reports whether a queue's mirror has ended. Its legacy queue had the originals,
// and a cutover must not find copies of them coming after it has emptied the twin.
func isWrittenOff(p *journal.Plan, queue string) bool {
	stage, known := p.Stage(queue)
	_, twinned := p.Stages[queue]
	return stage == journal.Emptying || known && !twinned && stage == journal.Mirrored
}

func (f *catchUpFeed) Park(ctx context.Context, job *catchUpJob) error {
	e := envelopeOf(&job.Delivery.Message, job)
	if job.Refusal != "" || len(e.Owed) == 0 {
		e.Routed, e.Owed = job.Delivery.Routed, job.Delivery.Owed
	}
	return f.outbox.park(ctx, e)
}

func (f *catchUpFeed) Finished(job *catchUpJob) {
	f.held.Add(-1)
	f.stats.countCopies(job.Copies)
}
