package mapper

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/topicside"
)

// overrule puts hand-written subscriptions and selectors in place of the planner's.
func (p *VhostPlan) overrule(q *QueuePlan) error {
	if !q.borrowsSubscriptions() {
		q.Planned = q.Twin()
	}
	if p.leavesNoTopic(q) {
		q.SelectorProblem = endpointWithoutTopic
		return nil
	}
	o := q.Options
	q.HandWritten = (o.Subscriptions != nil || o.Selector != nil) && q.Mode != Drain
	if !q.HandWritten {
		return nil
	}
	if o.Subscriptions != nil {
		q.Subscriptions = slices.Clone(o.Subscriptions)
		slices.SortFunc(q.Subscriptions, func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
		q.Subscriptions = slices.Compact(q.Subscriptions)
	}
	if o.Selector != nil {
		q.Selector, q.SelectorBy, q.SelectorProblem = *o.Selector, o.selectorBy(), ""
		if _, err := topicside.ParseSelector(q.Selector); err != nil {
			return fmt.Errorf("the selector of queue %q: %w", q.Name, err)
		}
	}
	switch {
	case o.Selector != nil && q.SelectorBy == ByBridge:
		return fmt.Errorf(`queue %q has a selector of its own, which the bridge does not apply: set selector_by to "consumer" or "endpoint"`, q.Name)
	case q.SelectorBy == ByEndpoint && (len(q.Subscriptions) != 1 || rank(q.Subscriptions[0]) == 0):
		return fmt.Errorf("queue %q is a topic endpoint, which has exactly one subscription", q.Name)
	}
	return nil
}

// borrowsSubscriptions reports whether the queue gets subscriptions for the sake
// of a hand-written selector, where the planner has no exact one and would give none.
func (q *QueuePlan) borrowsSubscriptions() bool {
	return q.Options.Selector != nil && q.Options.Subscriptions == nil && q.SelectorProblem != ""
}

// leavesNoTopic reports whether a topic endpoint with a hand-written selector has nothing to subscribe
// to, in a vhost where an exchange gave way. Applications can bring that about, so it is no error.
func (p *VhostPlan) leavesNoTopic(q *QueuePlan) bool {
	o := q.Options
	wantsPlannedTopic := o.SelectorBy == ByEndpoint && o.Selector != nil && o.Subscriptions == nil && q.Mode != Drain
	return wantsPlannedTopic && len(q.Subscriptions) == 0 && len(p.Confusions) > 0
}

// selectorBy takes a hand-written selector to be the consumer's unless told otherwise.
func (o QueueOptions) selectorBy() SelectorBy {
	if o.SelectorBy == "" && o.Selector != nil {
		return ByConsumer
	}
	return o.SelectorBy
}
