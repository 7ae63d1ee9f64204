package bridge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// job is a delivery on its way to the twins of its queues.
type job struct {
	delivery *tap.Delivery
	routes   *routes // that made the copies
	message  *topicside.Message
	copies   []messageCopy
	// unexplained is set when no rule says where the delivery should go.
	unexplained bool
	// alone is set when nothing else was in flight during the last attempt.
	alone  bool
	parked bool
	done   bool
}

// messageCopy is one send. Its outcome is kept, so that a retry repeats no copy
// that the target has.
type messageCopy struct {
	to       topicside.Destination
	queues   []int // the twins it reaches
	receipt  topicside.Receipt
	accepted bool
	// refusal is why it will never be accepted.
	refusal string
	// failure is why the last attempt failed.
	failure error
}

func (c *messageCopy) settled() bool { return c.accepted || c.refusal != "" }

// route works out the copies, or works out again those that are still owed
// after the target has changed.
func (j *job) route(r *routes) {
	m := &j.delivery.Message
	var decision mapper.Decision
	if slices.ContainsFunc(j.copies, func(c messageCopy) bool { return c.accepted }) {
		if r.edition != j.routes.edition {
			r = j.routes // the copies name their twins by index into that plan
		}
		j.copies = slices.DeleteFunc(j.copies, func(c messageCopy) bool {
			if !c.accepted {
				decision.Direct = append(decision.Direct, c.queues...)
			}
			return !c.accepted
		})
	} else {
		r.Decide(&decision, m)
		j.copies, j.unexplained = nil, !decision.Tapped
	}
	if j.routes = r; j.unexplained {
		return
	}
	j.message = r.Plan().Convert(m)
	if decision.Topic != "" {
		j.copies = append(j.copies, messageCopy{to: topicside.Destination{Name: decision.Topic}, queues: decision.Subscribed})
	}
	for i := range decision.Direct {
		j.copies = append(j.copies, r.directCopy(decision.Direct[i:i+1]))
	}
}

func (r *routes) directCopy(queue []int) messageCopy {
	q := &r.Plan().Queues[queue[0]]
	c := messageCopy{to: topicside.Destination{Name: q.Endpoint, Queue: true}, queues: queue}
	if r.lost[queue[0]] {
		c.refusal = "the twin does not exist on the target, or is set to drop messages"
	} else if q.SelectorBy == mapper.ByEndpoint {
		c.refusal = "its topic does not serve, and a topic endpoint cannot be sent to by name"
	}
	return c
}

// send starts the copies that are not settled. If alone, it waits for each.
func (j *job) send(ctx context.Context, publisher topicside.Publisher, alone bool) {
	j.alone = alone
	for i := range j.copies {
		if c := &j.copies[i]; !c.settled() {
			// Always, since a return queue may subscribe before this bridge knows of it.
			mapper.Mark(c.to, j.message)
			if c.receipt, c.failure = publisher.Send(ctx, c.to, j.message); alone {
				c.await(ctx)
			}
		}
	}
}

func (c *messageCopy) await(ctx context.Context) {
	if c.receipt != nil {
		c.failure = c.receipt.Wait(ctx)
		c.receipt, c.accepted = nil, c.failure == nil
	}
}

// judge reads the failures of the last attempt. It returns one that calls for
// another attempt, and whether that needs a new connection.
func (j *job) judge() (reconnect bool, retry error) {
	for i := range j.copies {
		c := &j.copies[i]
		if c.settled() {
			continue
		}
		refusal, refused := errors.AsType[*topicside.Refusal](c.failure)
		// Copies go one by one when the job is alone, so the first to fail is at fault.
		atFault := refused && refusal.Kind == topicside.Fatal && j.alone && !reconnect
		reconnect = reconnect || !refused || refusal.Kind == topicside.Fatal
		switch {
		case atFault:
			c.refusal, retry = refusal.Reason, c.failure
		case refused && refusal.Kind == topicside.Permanent:
			c.refusal = refusal.Reason
		case refused && refusal.Kind == topicside.Unsubscribed && len(c.queues) == 0:
			c.accepted = true // no twin was meant to get this copy
		case retry == nil:
			retry = c.failure
		}
	}
	return reconnect, retry
}

// envelope returns what to park once every copy is settled, or nil for nothing.
func (j *job) envelope() *tap.Envelope {
	var reasons, owed []string
	if j.unexplained {
		reasons = []string{"no binding explains this delivery: it came by a BCC key, through a plugin exchange, or by a binding that is gone"}
	}
	for _, c := range j.copies {
		if !c.accepted {
			reasons, owed = append(reasons, c.refusal), append(owed, j.routes.Plan().QueueNames(c.queues)...)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	slices.Sort(reasons)
	return &tap.Envelope{Message: j.delivery.Message, Reason: strings.Join(slices.Compact(reasons), "; "), Routed: !j.unexplained, Owed: owed}
}
