// Package relay is the message loop. It takes deliveries from a source, sends
// their copies to a sink with many in flight, and knows no broker.
//
// A delivery is acknowledged only after the sink has accepted every copy, or
// after it has been parked. Any other outcome holds it.
//
// D is the source's kind of delivery, and P what the sink sends.
package relay

import (
	"context"

	"github.com/topicbridge/topicbridge/topicside"
)

// Source is where deliveries come from. It keeps each until it is acknowledged.
type Source[D any] interface {
	// Deliveries is closed when no more will come.
	Deliveries() <-chan D
	// Err then tells why. After nil the relay finishes what it holds.
	Err() error
	// Ack acknowledges the oldest open deliveries, which are given in order.
	Ack(ctx context.Context, oldest []D) error
	// AckOne acknowledges a delivery that has overtaken an open one.
	AckOne(ctx context.Context, d D) error
}

// AckEach is Ack for a source that can acknowledge only one delivery at a time. It stops at the first failure.
func AckEach[D any](ctx context.Context, oldest []D, ackOne func(context.Context, D) error) error {
	for _, d := range oldest {
		if err := ackOne(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// Sink is one connection to where copies go, with the contract of a topicside.Publisher.
type Sink[P any] interface {
	Send(ctx context.Context, payload P) (topicside.Receipt, error)
	Close()
}

// Router decides what becomes of a delivery.
type Router[D, P any] interface {
	// Route sets a job's Copies, its Refusal or Unready. It must not block. An unfinished
	// job is routed again, with Routed set, after each call of the Gate's Prepare, and
	// after the sink has refused a copy for now.
	Route(job *Job[D, P])
	// Park stores a job that was refused, whole or in part, so that it may be acknowledged.
	Park(ctx context.Context, job *Job[D, P]) error
	// Finished is told of each job once, before its acknowledgement.
	Finished(job *Job[D, P])
}

// Gate is the slow side of routing.
type Gate[D any] interface {
	// IsMarker tells the deliveries that are not sent but given to Prepare, once
	// all before them are acknowledged.
	IsMarker(d D) bool
	// Prepare is also called without markers: after each dial, when Stale has
	// signalled, and for a job that is Unready. It has a goroutine of its own. Meanwhile
	// nothing is in flight, and Route is not called. If it fails, it is called again.
	Prepare(ctx context.Context, markers []D) error
	Stale() <-chan struct{}
}

// Cause is why a sink has refused a copy.
type Cause int

const (
	// NotRefused is the cause of a copy that has had no such answer.
	NotRefused Cause = iota
	// Unknown may or may not pass.
	Unknown
	// AtDestination will pass, and keeps no copy from other destinations.
	AtDestination
	// AtSink will pass, and until then the sink takes nothing.
	AtSink
	// ForGood will not pass.
	ForGood
	// Unwanted means that no destination wants the copy.
	Unwanted
)

// Feed is all that one relay works with.
type Feed[D, P any] struct {
	Source Source[D]
	Dial   func(context.Context) (Sink[P], error)
	Router Router[D, P]
	// Gate may be nil.
	Gate Gate[D]
	// Window is the most jobs in flight. The relay takes at most one delivery more.
	Window int
	// Diagnose, if set, finds out why the sink has refused a copy without saying whether that
	// will pass. It may be slow, and is not called on the goroutine that routes.
	Diagnose func(ctx context.Context, payload P) (cause Cause, detail string)
	// MaxRefusals, if set, parks a copy that has been refused so often for an Unknown cause.
	MaxRefusals int
	// LastChance, if set, tells the deliveries that the source would drop rather than
	// deliver again. They are parked when others would be held.
	LastChance func(D) bool
	// Holding is told the cause of each pause, and nil when the relay flows again.
	Holding func(cause error)
}
