package assumptions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// reliance tells whether a plan depends on an assumption. With the zero value, all do.
type reliance struct {
	// on returns the queues that do.
	on func(*mapper.VhostPlan) []string
	// otherwise says why a plan does not, if there are none.
	otherwise string
}

// weigh returns whether the plans depend on an assumption, and what it means for them if that is false.
func (r reliance) weigh(consequence string, plans []*mapper.VhostPlan) (needed bool, meaning string) {
	if r.on == nil {
		return true, consequence
	}
	var queues []string
	for _, p := range plans {
		queues = append(queues, r.on(p)...)
	}
	switch {
	case len(queues) > 0:
		return true, fmt.Sprintf("%s This affects %s.", consequence, briefly(queues))
	case r.otherwise != "":
		return false, "None for this plan, " + r.otherwise + "."
	}
	return false, consequence
}

// noPlan is for what no run of the bridge depends on.
var noPlan = reliance{on: func(*mapper.VhostPlan) []string { return nil }}

var (
	exceptions = reliance{subscribing(func(s string) bool { return strings.HasPrefix(s, "!") }), "in which no twin has an exception"}
	wildcards  = reliance{subscribing(hasWildcard), "in which no twin has a wildcard"}
	overlaps   = reliance{twins(hasOverlap), "in which no twin's subscriptions overlap"}

	prefixWildcards  = reliance{subscribing(hasPrefixWildcard), "in which no wildcard follows text in its level"}
	leadingWildcards = reliance{subscribing(startsWithWildcard), "in which no subscription starts with a wildcard"}

	topicEndpoints    = reliance{selectingBy(mapper.ByEndpoint), "which has no topic endpoint"}
	consumerSelectors = reliance{selectingBy(mapper.ByConsumer), "in which no consumer selects"}
	anySelectors      = reliance{selectingBy(mapper.ByEndpoint, mapper.ByConsumer), "which leaves no selector to the broker"}

	returnPath    = reliance{target.ReturnQueue, "which has no return path"}
	replies       = reliance{replyQueue, "which carries no replies"}
	watchedNames  = reliance{repliedTo, "in which no queue subscribes to a twin's name, unless tail does"}
	returnedNames = reliance{repliedTo, "which returns nothing that is sent by name, but tail and reconcile --trace miss such sends"}

	ttls           = reliance{havingSet("maxTtl"), "in which no twin has a TTL of its own"}
	deliveryLimits = reliance{havingSet("maxRedeliveryCount"), "in which no twin has a delivery limit"}
)

func twins(relies func(*mapper.QueuePlan) bool) func(*mapper.VhostPlan) []string {
	return func(p *mapper.VhostPlan) []string { return target.TwinsWhere(p, relies) }
}

// subscribing counts the bridge's own queues as well.
func subscribing(relies func(subscription string) bool) func(*mapper.VhostPlan) []string {
	return func(p *mapper.VhostPlan) []string {
		names := twins(func(q *mapper.QueuePlan) bool { return slices.ContainsFunc(q.Subscriptions, relies) })(p)
		for _, q := range p.OwnQueues() {
			if slices.ContainsFunc(q.Subscriptions, relies) {
				names = append(names, q.Endpoint)
			}
		}
		return names
	}
}

func selectingBy(places ...mapper.SelectorBy) func(*mapper.VhostPlan) []string {
	return twins(func(q *mapper.QueuePlan) bool { return slices.Contains(places, q.SelectorBy) })
}

func hasWildcard(subscription string) bool {
	s := topicside.ParseSubscription(subscription)
	return s.Open || slices.ContainsFunc(s.Levels, func(l topicside.Level) bool { return l.Prefix })
}

func hasPrefixWildcard(subscription string) bool {
	return slices.ContainsFunc(topicside.ParseSubscription(subscription).Levels, func(l topicside.Level) bool { return l.Prefix && l.Text != "" })
}

func hasOverlap(q *mapper.QueuePlan) bool {
	var earlier []topicside.Subscription
	for _, subscription := range q.Subscriptions {
		s := topicside.ParseSubscription(subscription)
		if s.Exception {
			continue
		}
		if slices.ContainsFunc(earlier, func(other topicside.Subscription) bool { return overlap(s, other) }) {
			return true
		}
		earlier = append(earlier, s)
	}
	return false
}

func replyQueue(p *mapper.VhostPlan) []string {
	if !p.Replies {
		return nil
	}
	return []string{p.ReplyQueue().Endpoint}
}

// repliedTo returns the twins whose own topics the return queue subscribes to.
func repliedTo(p *mapper.VhostPlan) (names []string) {
	if p.Return == nil {
		return nil
	}
	for _, subscription := range p.Return.Subscriptions {
		if name, byName := strings.CutPrefix(subscription, topicside.QueueTopicPrefix); byName {
			names = append(names, name)
		}
	}
	return names
}

// havingSet finds the twins that have a number above zero, now or once their consumers have moved.
func havingSet(attribute string) func(*mapper.VhostPlan) []string {
	return func(p *mapper.VhostPlan) (names []string) {
		moved := *p
		moved.Queues = slices.Clone(p.Queues)
		for i := range moved.Queues {
			if moved.Queues[i].Mode == mapper.Mirror {
				moved.Queues[i].Mode = mapper.Moved
			}
		}
		now, _ := settings.Map(p)
		later, _ := settings.Map(&moved)
		for i, q := range p.Queues {
			if number(now[i].Attributes, attribute) > 0 || number(later[i].Attributes, attribute) > 0 {
				names = append(names, q.Endpoint)
			}
		}
		return names
	}
}
