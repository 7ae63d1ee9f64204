package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// mostOverflows spares RabbitMQ. When more twins refuse, the trouble is the target's, and the tap holds.
	mostOverflows = 100
	// reopenAfter is how long the tap just holds after an overflow queue could not be made.
	reopenAfter = 10 * time.Second
)

// overflows lets the copies for twins that refuse wait on RabbitMQ, so that the tap goes on.
// It belongs to the tap's relay and its gate, except for discover.
type overflows struct {
	catchUpTools
	publishing tap.Options
	api        *journal.Vhost // nil without the management API

	open map[Overflow]*catchUp
	// sink is there while any is open.
	sink *rabbitSink
	// failedAt is when one last could not be made.
	failedAt time.Time
	failure  retry.Warning

	// wanted are those that a refused copy waits for.
	wanted map[Overflow]bool
	// listed brings those that discover has seen, and that were not open then.
	listed chan []Overflow
}

func newOverflows(tools catchUpTools, publishing tap.Options, api *journal.Vhost) *overflows {
	return &overflows{
		catchUpTools: tools, publishing: publishing, api: api,
		open: map[Overflow]*catchUp{}, wanted: map[Overflow]bool{}, listed: make(chan []Overflow, 1),
	}
}

// isRefusedLocally reports whether the target has refused the copy, but may take what is for other twins.
func isRefusedLocally(c twinCopy) bool {
	return (c.Refused == relay.Unknown || c.Refused == relay.AtDestination) && c.Payload.waiting == nil
}

// diverting returns the catch-up of a twin that the copy reaches and must be kept from, or nil.
func (o *overflows) diverting(s send) *catchUp {
	for _, i := range s.queues {
		if c := o.open[OverflowOf(s.routes.plan.Queues[i].Name)]; c != nil && c.diverting.Load() {
			return c
		}
	}
	return nil
}

// divert keeps a job's copies away from the twins that refuse. One such twin has its
// topics refused for all, so the others are sent to by name.
func (o *overflows) divert(job *tapJob, d *deployment) {
	if len(o.open) == 0 && !job.Routed {
		return
	}
	var copies []twinCopy
	for _, c := range job.Copies {
		switch s := c.Payload; {
		case c.Settled() || s.to.Queue || s.needsTopic():
			copies = append(copies, c)
		case isRefusedLocally(c) && len(s.queues) == 0: // some endpoint that is no twin refuses it
			c.Refusal = c.Failure.Error()
			copies = append(copies, c)
		case goesByNameNext(c) || o.diverting(s) != nil:
			copies = append(copies, s.oneByOne(d)...)
		default:
			copies = append(copies, c)
		}
	}
	for i := range copies {
		if c := &copies[i]; !c.Settled() && c.Payload.mayWait() && !o.divertOne(c, &job.Delivery.Message) {
			job.Unready = true
		}
	}
	job.Copies = copies
}

// divertOne reports false if the copy's overflow queue has to be opened first.
func (o *overflows) divertOne(c *twinCopy, m *amqpside.Message) (ready bool) {
	refused, waitsFor := isRefusedLocally(*c), o.diverting(c.Payload)
	c.Payload.waiting = nil
	if waitsFor == nil && refused {
		name := OverflowOf(o.twins.diagnoser.culprit(c.Payload))
		waitsFor = o.open[name]
		if waitsFor == nil && !o.queues.Temporary && time.Since(o.failedAt) >= reopenAfter {
			o.wanted[name] = true
			return false
		}
	}
	if waitsFor == nil {
		return true
	}
	if refused {
		waitsFor.divert()
	}
	e := tap.Envelope{Message: *m, Reason: "its twin has not caught up", Routed: true, Owed: queueNames(*c), ParkedAt: time.Now()}
	c.Payload.waiting = e.Seal(waitsFor.name.Queue())
	return true
}

// resume opens those that an earlier session has left. Until they are empty, nothing may overtake their copies.
func (o *overflows) resume(ctx context.Context, plan *journal.Plan) error {
	if o.queues.Temporary {
		return nil
	}
	found, err := FindOverflows(ctx, o.conn, o.api, plan)
	for _, name := range found {
		o.open[name] = newCatchUp(o.catchUpTools, name)
		o.open[name].measure(ctx) // it starts only once the target has been read
	}
	return err
}

// discover looks out for those that a backup brings back, or that a competing consumer has left.
func (o *overflows) discover(ctx context.Context, poll time.Duration) {
	for o.api != nil && !o.queues.Temporary && retry.Sleep(ctx, poll) {
		found, _ := listOverflows(ctx, o.api) // the tap's writer tells when the API is down
		found = slices.DeleteFunc(found, o.stats.knowsOverflow)
		if len(found) > 0 && len(o.listed) == 0 {
			o.listed <- found
			notify(o.twins.stale)
		}
	}
}

// prepare is called while the tap has nothing in flight.
func (o *overflows) prepare(ctx context.Context) (err error) {
	o.openListed(ctx)
	o.openWanted(ctx)
	if len(o.open) > 0 && o.sink == nil {
		if o.sink, err = dialRabbitMQ(ctx, o.publishing, mustBeQueued); err != nil {
			return err
		}
	}
	for _, c := range o.open {
		c.start()
		if err := o.rejoin(ctx, c); err != nil {
			return err
		}
	}
	if len(o.open) == 0 {
		o.hangUp()
	}
	return nil
}

// openListed asks again, since a list may be from before a twin rejoined.
func (o *overflows) openListed(ctx context.Context) {
	if len(o.listed) == 0 {
		return
	}
	for _, name := range <-o.listed {
		_, err := o.conn.Inspect(context.WithoutCancel(ctx), name.Queue())
		stillThere := err == nil || errors.Is(err, tap.ErrRefused) // a refusal leaves only the list to go by
		if stillThere && o.open[name] == nil {
			o.open[name] = newCatchUp(o.catchUpTools, name)
		}
	}
}

func (o *overflows) openWanted(ctx context.Context) {
	defer clear(o.wanted)
	for name := range o.wanted {
		if o.open[name] != nil {
			continue
		}
		err := o.add(ctx, name)
		o.failure.Note(ctx, o.log, "a twin's copies cannot wait on RabbitMQ, so the whole tap does", err)
		if err != nil {
			o.failedAt = time.Now()
		}
	}
}

func (o *overflows) add(ctx context.Context, name Overflow) error {
	if len(o.open) >= mostOverflows {
		return fmt.Errorf("%d others have overflow queues already", len(o.open))
	}
	if err := o.checkPolicies(name); err != nil {
		return err
	}
	calls := context.WithoutCancel(ctx)
	if err := o.conn.StoreRecord(calls, OverflowRecord, nil); err != nil {
		return err
	}
	if err := o.conn.DeclareQueue(calls, name.definition(o.queues)); err != nil {
		return err
	}
	o.open[name] = newCatchUp(o.catchUpTools, name)
	return nil
}

func (o *overflows) checkPolicies(name Overflow) error {
	return o.queues.CheckOverflowPolicies(o.journal.Versions().Plan().Source, []string{string(name)})
}

// rejoin has the tap feed a twin again, if that has caught up.
func (o *overflows) rejoin(ctx context.Context, c *catchUp) error {
	if !c.nearlyDone.Swap(false) || !c.diverting.Load() {
		return nil
	}
	if o.queues.Shared { // the others may be filling the queue, and there is no order to keep
		c.rejoined()
		return nil
	}
	if o.checkPolicies(c.name) != nil {
		return nil //nolint:nilerr // what has expired may not be parked yet, so the queue stays; the monitor tells of the policy
	}
	err := c.flush(ctx, o.sink)
	if errors.Is(err, errNotCaughtUp) {
		return nil
	}
	if err != nil {
		return err
	}
	c.stop()
	delete(o.open, c.name)
	// Over the connection that has the lease, so that no other bridge can be filling it.
	if err := o.conn.Delete(context.WithoutCancel(ctx), c.name.Queue()); err != nil {
		o.open[c.name] = newCatchUp(o.catchUpTools, c.name)
		return err
	}
	c.rejoined()
	return nil
}

func (o *overflows) hangUp() {
	if o.sink != nil {
		o.sink.Close()
		o.sink = nil
	}
}

// close returns when every catch-up has settled.
func (o *overflows) close() {
	var stopping sync.WaitGroup
	for _, c := range o.open {
		stopping.Go(c.stop)
	}
	stopping.Wait()
	clear(o.open)
	o.hangUp()
}
