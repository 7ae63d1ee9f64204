package relay

import (
	"context"
	"errors"
	"slices"

	"github.com/topicbridge/topicbridge/topicside"
)

// Job is a delivery on its way.
type Job[D, P any] struct {
	Delivery D
	Copies   []Copy[P]
	// Refusal is why the delivery has no copies, and must be parked.
	Refusal string
	// Routed is set once Route has seen the job.
	Routed bool

	marker bool
	// routing counts the calls of Prepare before the job was last routed.
	routing int
	// alone is set when nothing else was in flight during the last attempt.
	alone bool
	// failure calls for another attempt, and redial for a new connection.
	failure error
	redial  bool
	done    bool
}

// Copy is one send. Its outcome is kept, so that a retry repeats no copy that the sink has.
type Copy[P any] struct {
	Payload P
	// Optional is set if nobody is known to want the copy.
	Optional bool
	Accepted bool
	// Refusal is why it will never be accepted.
	Refusal string

	receipt  topicside.Receipt
	failure  error // of the last attempt
	refusals int
}

// Settled reports whether the copy will not be sent again.
func (c Copy[P]) Settled() bool { return c.Accepted || c.Refusal != "" }

// Refusals gives the reasons for parking the job, each once. There may be none.
func (j *Job[D, P]) Refusals() (reasons []string) {
	if j.Refusal != "" {
		reasons = append(reasons, j.Refusal)
	}
	for i := range j.Copies {
		if reason := j.Copies[i].Refusal; reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// send starts the copies that are not settled. If alone, it waits for each.
func (j *Job[D, P]) send(ctx context.Context, sink Sink[P], alone bool) {
	j.alone = alone
	for i := range j.Copies {
		c := &j.Copies[i]
		if c.Settled() {
			continue
		}
		c.receipt, c.failure = sink.Send(ctx, c.Payload)
		if alone {
			c.await(ctx)
		}
	}
}

func (c *Copy[P]) await(ctx context.Context) {
	if c.receipt != nil {
		c.failure = c.receipt.Wait(ctx)
		c.receipt = nil
		c.Accepted = c.failure == nil
	}
}

// judge waits for the outcomes of the last attempt, and reads them.
func (j *Job[D, P]) judge(ctx context.Context, maxRefusals int) {
	j.failure, j.redial = nil, false
	for i := range j.Copies {
		c := &j.Copies[i]
		c.await(ctx)
		if !c.Settled() {
			j.judgeFailure(c, maxRefusals)
		}
	}
}

func (j *Job[D, P]) judgeFailure(c *Copy[P], maxRefusals int) {
	refusal, refused := errors.AsType[*topicside.Refusal](c.failure)
	switch {
	case !refused:
		j.redial = true
	case refusal.Kind == topicside.Fatal:
		// Copies go one by one when the job is alone, so the first to fail is at fault.
		if j.alone && !j.redial {
			c.Refusal = refusal.Reason
		}
		j.redial = true
	case refusal.Kind == topicside.Permanent:
		c.Refusal = refusal.Reason
		return
	case refusal.Kind == topicside.Unsubscribed && c.Optional:
		c.Accepted = true
		return
	default:
		c.refusals++
		if c.refusals == maxRefusals {
			c.Refusal = refusal.Reason
			return
		}
	}
	if j.failure == nil {
		j.failure = c.failure
	}
}

// giveUp refuses every copy that is still open.
func (j *Job[D, P]) giveUp(reason string) {
	for i := range j.Copies {
		if c := &j.Copies[i]; !c.Settled() {
			c.Refusal = reason
		}
	}
}
