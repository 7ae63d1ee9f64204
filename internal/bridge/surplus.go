package bridge

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// A subscription that the plan lacks, such as one of an earlier template, can be pruned at any
// moment. The target would then accept a message that counted on it, and drop it.

// plannedOfSurplusTwins routes by their planned subscriptions alone, for the twins that have others too.
// The keys are indexes in the plan's queues.
func (r *routes) plannedOfSurplusTwins() map[int]*topicside.Router {
	routers := map[int]*topicside.Router{}
	for i, q := range r.plan.Queues {
		planned := slices.Sorted(slices.Values(q.Subscriptions))
		isSurplus := func(subscription string) bool {
			_, found := slices.BinarySearch(planned, subscription)
			return !found
		}
		if !slices.ContainsFunc(r.deployed.endpoints[q.Endpoint].Subscriptions, isSurplus) {
			continue
		}
		if router, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: planned}}); err == nil {
			routers[i] = router
		}
	}
	return routers
}

// countsOnSurplus reports whether a topic reaches some twin only by such a subscription, and names would serve as well.
func (r *routes) countsOnSurplus(byTopic send, m *amqpside.Message) bool {
	routers := r.surplus()
	if len(routers) == 0 {
		return false
	}
	isUnplanned := func(queue int) bool {
		return routers[queue] != nil && len(routers[queue].Route(nil, byTopic.to.Name, nil)) == 0
	}
	return slices.ContainsFunc(byTopic.queues, isUnplanned) && byTopic.maySplit() && !r.isListenedTo(byTopic.to.Name, m)
}
