package tap

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Limit bounds the messages that wait in a queue. Zero means no bound.
type Limit struct{ Messages, Bytes int64 }

// Limits returns the lowest that the vhost's policies and MaxBytes may put on the durable queues.
func (q Queues) Limits(v *amqpside.Vhost) (tap, parked Limit, err error) {
	resolver, err := amqpside.NewResolver(v)
	if err != nil || q.Temporary {
		return Limit{}, Limit{}, err
	}
	tap = limitOf(policiesOn(resolver, quorum(q.Tap)))
	tap.Bytes = lower(tap.Bytes, q.MaxBytes)
	return tap, limitOf(policiesOn(resolver, quorum(q.Parked))), nil
}

func quorum(name string) amqpside.Queue { return amqpside.Queue{Name: name, Type: amqpside.Quorum} }

func limitOf(policies []appliedPolicy) (limit Limit) {
	for _, p := range policies {
		messages, _ := p.Definition["max-length"].(int64)
		bytes, _ := p.Definition["max-length-bytes"].(int64)
		if messages < unreachableLength {
			limit.Messages = lower(limit.Messages, messages)
		}
		limit.Bytes = lower(limit.Bytes, bytes)
	}
	return limit
}

func lower(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// CheckParkedLimit returns a *PolicyError if a limit would make the parked queue drop its
// oldest messages, as it does to one that was declared without AcceptLimits. No client
// can prevent that, since the tap dead-letters there. It changes nothing.
func (c *Conn) CheckParkedLimit(ctx context.Context, q Queues, v *amqpside.Vhost) error {
	resolver, err := amqpside.NewResolver(v)
	if err != nil || q.Temporary {
		return err
	}
	policies := policiesOn(resolver, quorum(q.Parked))
	if limitOf(policies) == (Limit{}) {
		return nil
	}
	overflow := resolver.Settings(quorum(q.Parked))["overflow"]
	tied := len(resolver.QueuePolicies(quorum(q.Parked))) > 1
	if overflow.Value == rejectPublish && (overflow.Operator || !tied) {
		return nil
	}
	if overflow.Value == nil || overflow.Value == rejectPublish {
		if refuses, err := c.isParkedRefusing(ctx, q); err != nil || refuses {
			return err
		}
	}
	return droppingError(v.Name, q.Parked, policies)
}

// isParkedRefusing reports whether the queue's own arguments make it refuse when full.
func (c *Conn) isParkedRefusing(ctx context.Context, q Queues) (bool, error) {
	_, err := c.Inspect(ctx, q.Parked)
	if errors.Is(err, ErrNotFound) {
		return q.AcceptLimits, nil
	}
	if err != nil {
		return false, err
	}
	err = c.declareParked(ctx, q, true)
	if errors.Is(err, ErrPrecondition) {
		return false, nil
	}
	return err == nil, err
}

func droppingError(vhost, queue string, policies []appliedPolicy) *PolicyError {
	fix := override{name: "topicbridge-parked", pattern: "^" + regexp.QuoteMeta(queue) + "$", definition: `{"overflow":"reject-publish"}`}
	var limiting appliedPolicy
	for _, p := range policies {
		if !p.operator {
			fix.priority = p.Priority + 1
		}
		if limitOf([]appliedPolicy{p}) != (Limit{}) {
			limiting = p
		}
	}
	e := newPolicyError(vhost, fix)
	e.Policy = limiting.Name
	e.Problem = fmt.Sprintf("%s limits %s, which was declared without accept_limits and would drop its oldest messages", limiting, queue)
	return e
}
