package status

import (
	"context"
	"time"

	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// ackLag outlasts the two steps of five seconds in which an acknowledgement reaches the statistics.
const ackLag = 11 * time.Second

// checkTap is for after the legacy queues were found empty, since those dead-letter into the tap.
func (q *inquiry) checkTap(ctx context.Context) error {
	found, err := q.gauge.measure(ctx, q.standing.Config.Source.Queues().Tap)
	if err != nil || found == nil {
		return err
	}
	if found.Held == nil {
		q.object("cannot see how many messages the bridge holds")
		return nil
	}
	passed := found.Depth == 0
	// Producers on the target keep the tap busy for good, with messages that every twin has already.
	if !passed && q.plan.Return != nil && found.Consumers == 1 && len(q.answer.Reasons) == 0 {
		if passed, err = q.awaitPassage(ctx); err != nil {
			return err
		}
	}
	if !passed {
		q.object("the tap holds %s", term.Count(found.Depth, "message"))
	}
	return nil
}

// awaitPassage reports whether all that the tap has now leaves it soon.
func (q *inquiry) awaitPassage(ctx context.Context) (passed bool, err error) {
	const poll, patience = 500 * time.Millisecond, 30 * time.Second
	name := q.standing.Config.Source.Queues().Tap
	var p passage
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && len(q.gauge.notices()) == 0; {
		if !retry.Sleep(ctx, poll) {
			return false, ctx.Err()
		}
		began := time.Now()
		if err := q.gauge.list(ctx); err != nil {
			return false, err
		}
		found, err := q.gauge.measure(ctx, name)
		if err != nil || found == nil || found.Held == nil {
			return false, err
		}
		counters, err := q.gauge.api.Counters(ctx, q.Name)
		if err != nil {
			return false, err
		}
		if p.note(tapSample{began: began, ended: time.Now(), ready: found.Depth - *found.Held, held: *found.Held, acks: counters[name].Acknowledged}) {
			return true, nil
		}
	}
	return false, nil
}

// tapSample is one look at the tap. Only ready is up to date.
type tapSample struct {
	began, ended time.Time
	ready, held  int
	acks         int64
}

// passage follows a tap that may never be empty. The bridge acknowledges in order, so once
// it has taken all and acknowledged as many as it then held, the earlier messages are through.
type passage struct {
	// taken is when the bridge was first seen to have taken all.
	taken time.Time
	// held is a count from after that, and acks one from later still.
	held *int
	acks *int64
}

// note reports whether they are through.
func (p *passage) note(s tapSample) bool {
	switch {
	case s.ready+s.held == 0:
		return true
	case p.taken.IsZero():
		if s.ready == 0 {
			p.taken = s.ended
		}
	case p.held == nil:
		if s.began.Sub(p.taken) >= countLag {
			p.held = &s.held
		}
	case p.acks == nil:
		if s.began.Sub(p.taken) >= ackLag {
			p.acks = &s.acks
		}
	default:
		return s.acks-*p.acks >= int64(max(*p.held, 1))
	}
	return false
}
