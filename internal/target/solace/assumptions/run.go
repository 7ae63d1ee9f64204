package assumptions

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// mostUnanswered is how many trials may give up on the broker before the rest are not begun.
const mostUnanswered = 3

// site is what the trials of one run share.
type site struct {
	broker  Broker
	vpn     vpnName
	client  *semp.Client
	scratch *scratch
	timing  timing
	// filling is held by the one trial that may have large messages in the spool.
	filling *sync.Mutex
	// bystanders is set before the first trial.
	bystanders bystanders
}

// run is one go through the table.
type run struct {
	site
	id      runID
	plans   []*mapper.VhostPlan
	trials  []assumption
	found   *results
	sweeper *sweeper
	// cleaning outlasts an interruption.
	cleaning context.Context
	giveUp   context.CancelCauseFunc
}

func tryAll(ctx context.Context, b Broker, rows []assumption, limits timing, plans []*mapper.VhostPlan) *results {
	b.AMQP.Timeout, b.AMQP.MaxMemory = limits.answer, 0
	client := semp.New(b.SEMP)
	defer client.Close()
	vpn := vpnName(b.VPN)
	objects := &scratch{client: client, vpn: vpn, grace: limits.cleanup / 2}

	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	cleaning, cancel := retry.WithGrace(ctx, limits.cleanup)
	defer cancel()
	r := &run{
		site: site{broker: b, vpn: vpn, client: client, scratch: objects, timing: limits, filling: new(sync.Mutex)},
		id:   newRunID(), plans: plans, found: new(results), cleaning: cleaning, giveUp: giveUp,
		trials:  slices.DeleteFunc(slices.Clone(rows), func(a assumption) bool { return a.try == nil }),
		sweeper: &sweeper{scratch: objects, patience: limits.start},
	}

	var beside sync.WaitGroup
	beside.Go(func() { r.found.set(idHeartbeats, tryHeartbeats(ctx, b.AMQP, limits.idle)) })
	rest := r.inScratchSpace(ctx)
	beside.Wait()
	r.found.rest = verdict{outcome: checkup.NotChecked, observed: rest.observed, fix: rest.fix}
	return r.found
}

// inScratchSpace makes the trials that need SEMP. Like the steps below it, it returns
// the reason for any that it did not reach.
func (r *run) inScratchSpace(ctx context.Context) verdict {
	found, err := takeInventory(ctx, r.client, r.vpn)
	if err != nil {
		return hindered(ctx, "list the Message VPN's endpoints", err)
	}
	defer r.cleanUp(ctx)
	found.endpoints -= r.sweeper.sweepKilled(ctx, found.others)

	left, err := readRoom(ctx, r.client, r.vpn)
	if err != nil {
		return hindered(ctx, "read how much room the Message VPN has", err)
	}
	atOnce := trialsAtOnce(left.endpointLimit - int64(found.endpoints))
	switch {
	case left.spool < roomToBegin:
		return left.tooLittleSpool(roomToBegin)
	case atOnce == 0:
		return notChecked(fixRoom, "the Message VPN has %d of its %d endpoints, and trying needs %d free", found.endpoints, left.endpointLimit, trialEndpoints+2)
	}

	privacy, mayProceed := findListeners(ctx, r.client, r.vpn, r.id, found)
	r.found.set(idPrivate, privacy)
	switch {
	case privacy.outcome == checkup.Fail:
		return notChecked(fixListeners, "the trials' messages were not sent, since %s", privacy.observed)
	case !mayProceed:
		return privacy
	}
	r.bystanders = findBystanders(r.plans, found)
	return r.underLease(ctx, atOnce)
}

func (r *run) underLease(ctx context.Context, atOnce int) verdict {
	opening := newTrial(ctx, r.site, leaseCorner(r.id))
	defer opening.disconnect()
	held := takeLease(opening)
	arrival := opening.conclude()
	r.found.set(idArrival, arrival)
	switch arrival.outcome {
	case checkup.Fail:
		return notChecked("Mend "+idArrival+" first.", "no trial can work while %s fails", idArrival)
	case checkup.NotChecked:
		return arrival
	case checkup.Pass:
	}

	keeping, release := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { held.keep(keeping) })
	defer keeper.Wait()
	defer release()

	var unanswered atomic.Int32
	_ = fanout.Each(r.trials, atOnce, func(_ int, a assumption) error { // the error is that of ctx
		v := r.try(ctx, a, held)
		r.found.set(a.id, v)
		if v.unanswered && unanswered.Add(1) == mostUnanswered {
			r.giveUp(errUnanswering)
		}
		return ctx.Err()
	})
	return stopped(ctx)
}

func (r *run) try(ctx context.Context, a assumption, held *lease) verdict {
	t := newTrial(ctx, r.site, corner{r.id, a.id})
	a.try(t)
	t.disconnect()
	v := t.conclude()
	if v.outcome == checkup.Fail {
		// An outage, or a spool that others have filled, breaks no assumption.
		if err := held.confirm(ctx); err != nil {
			t.verdict = hindered(ctx, "send a plain message either", err)
			v = t.conclude()
		}
	}
	for _, o := range slices.Backward(t.made) {
		_, _ = r.scratch.remove(r.cleaning, o) // cleanUp tries again, and reports it
	}
	if t.fills {
		r.filling.Unlock()
	}
	return v
}

func (r *run) cleanUp(ctx context.Context) {
	r.sweeper.sweepOwn(r.cleaning)
	r.sweeper.sweepStarting(ctx)
	r.found.set(removal.id, r.sweeper.verdict())
}
