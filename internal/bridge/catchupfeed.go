package bridge

import (
	"context"
	"fmt"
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

// catchUpFeed is one consumer of an overflow queue. It sends by name, which needs no subscription.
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

	// awaited is a twin that is not known to be there, or "".
	awaited string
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
	twin := f.awaited
	f.awaited = ""
	if twin != "" && !f.twins.takesMessages(twin) {
		return fmt.Errorf("twin %q does not exist, or is set to drop messages", twin)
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
	w, plan := job.Delivery, f.journal.Versions().Plan()
	if w.unreadable != nil || len(w.Owed) != 1 {
		job.Refusal = "it was in an overflow queue, and is not a copy for one twin"
		return
	}
	r, queue := &routes{plan: plan}, w.Owed[0]
	switch i := r.index(queue); {
	case isWrittenOff(plan, queue):
		f.announceWriteOff()
		job.Copies, job.Refusal = nil, ""
	case i < 0:
		job.Copies, job.Refusal = nil, noTwinFor(queue)
	case !f.twins.takesMessages(plan.Queues[i].Endpoint): // all that waits would be parked
		f.awaited, job.Unready = plan.Queues[i].Endpoint, true
	case len(job.Copies) == 0:
		job.Copies, job.Refusal = []twinCopy{r.byName(plan.Convert(&w.Message), []int{i}, f.twins.deployed.Load())}, ""
	}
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
	e.Routed, e.Owed = job.Delivery.Routed, job.Delivery.Owed
	return f.outbox.park(ctx, e)
}

func (f *catchUpFeed) Finished(job *catchUpJob) {
	f.held.Add(-1)
	f.stats.countCopies(job.Copies)
}
