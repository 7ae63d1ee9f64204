package relay

import (
	"context"
	"errors"
	"fmt"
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
	// Unready is set by Route if it cannot decide until the Gate has prepared.
	Unready bool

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
	// Refused is why the last attempt was refused, and Failure says so in words.
	Refused Cause
	Failure error

	receipt  topicside.Receipt
	refusals int // for an Unknown cause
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
		c.Refused = NotRefused
		c.receipt, c.Failure = sink.Send(ctx, c.Payload)
		if alone {
			c.await(ctx)
		}
	}
}

func (c *Copy[P]) await(ctx context.Context) {
	if c.receipt != nil {
		c.Failure = c.receipt.Wait(ctx)
		c.receipt = nil
		c.Accepted = c.Failure == nil
	}
}

// judge waits for the outcomes of the last attempt, and reads them.
func (j *Job[D, P]) judge(ctx context.Context, feed *Feed[D, P]) {
	j.failure, j.redial = nil, false
	for i := range j.Copies {
		c := &j.Copies[i]
		c.await(ctx)
		if !c.Settled() {
			j.judgeFailure(ctx, c, feed)
		}
	}
}

func (j *Job[D, P]) judgeFailure(ctx context.Context, c *Copy[P], feed *Feed[D, P]) {
	refusal, refused := errors.AsType[*topicside.Refusal](c.Failure)
	switch {
	case !refused:
		j.redial = true
	case refusal.Kind == topicside.Fatal:
		// Copies go one by one when the job is alone, so the first to fail is at fault.
		if j.alone && !j.redial {
			c.Refusal = refusal.Reason
		}
		j.redial = true
	default:
		c.Refused = c.causeOf(ctx, refusal, feed.Diagnose)
		c.settleRefused(feed.MaxRefusals)
		if c.Settled() {
			return
		}
	}
	if j.failure == nil {
		j.failure = c.Failure
	}
}

// causeOf adds to the copy's Failure what a diagnosis has found.
func (c *Copy[P]) causeOf(ctx context.Context, refusal *topicside.Refusal, diagnose func(context.Context, P) (Cause, string)) Cause {
	switch {
	case refusal.Kind == topicside.Permanent:
		return ForGood
	case refusal.Kind == topicside.Unsubscribed:
		return Unwanted
	case diagnose == nil:
		return Unknown
	}
	cause, detail := diagnose(ctx, c.Payload)
	if detail != "" {
		c.Failure = fmt.Errorf("%w; %s", c.Failure, detail)
	}
	return cause
}

// settleRefused settles a copy that is not worth another attempt.
func (c *Copy[P]) settleRefused(maxRefusals int) {
	switch c.Refused {
	case ForGood:
		c.Refusal = c.Failure.Error()
	case Unwanted:
		c.Accepted = c.Optional
	case Unknown:
		c.refusals++
		if c.refusals == maxRefusals {
			c.Refusal = c.Failure.Error()
		}
	default:
	}
}

// wasRefused reports whether the sink has refused a copy that is still open.
func (j *Job[D, P]) wasRefused() bool {
	return slices.ContainsFunc(j.Copies, func(c Copy[P]) bool { return c.Refused != NotRefused && !c.Settled() })
}

// giveUp refuses every copy that is still open.
func (j *Job[D, P]) giveUp(reason string) {
	for i := range j.Copies {
		if c := &j.Copies[i]; !c.Settled() {
			c.Refusal = reason
		}
	}
}
