package assumptions

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

const fixBystander = "Run doctor on another Message VPN of the same broker, or start the exchange's topic template with a fixed level."

// bystanders are the plans' endpoints that have a subscription whose first level is a wildcard.
// Only a rule of Solace's keeps the trials' messages from them, and to try that rule is to risk
// them. Their consumers, or RabbitMQ by the return path, would take such a message for a real one.
type bystanders struct {
	names  []string
	router *topicside.Router
}

func findBystanders(plans []*mapper.VhostPlan, found *inventory) bystanders {
	var b bystanders
	var endpoints []topicside.Endpoint
	consider := func(name string, subscriptions []string) {
		if !slices.ContainsFunc(subscriptions, startsWithWildcard) {
			return
		}
		if _, isTopicEndpoint := found.topicEndpoints[name]; isTopicEndpoint || slices.Contains(found.queues, name) {
			b.names = append(b.names, name)
			endpoints = append(endpoints, topicside.Endpoint{Subscriptions: subscriptions})
		}
	}
	for _, p := range plans {
		for _, q := range p.Queues {
			consider(q.Endpoint, q.Subscriptions)
		}
		for _, q := range p.OwnQueues() {
			consider(q.Endpoint, q.Subscriptions)
		}
	}
	b.router, _ = topicside.NewRouter(endpoints) // only a selector can make it fail
	return b
}

func startsWithWildcard(subscription string) bool {
	first, _, _ := strings.Cut(subscription, "/")
	return first == "*" || first == ">"
}

// atRisk names one that would get what is sent there if a wildcard matched any first level, or returns "".
func (b bystanders) atRisk(to topicside.Destination) string {
	topic := to.Name
	if to.Queue {
		topic = topicside.QueueTopicPrefix + topic
	}
	const ordinaryStart = "~"
	if matched := b.router.Route(nil, ordinaryStart+topic, nil); len(matched) > 0 {
		return b.names[matched[0]]
	}
	return ""
}

// maySend reports whether the trial goes on, and can send there without risk.
func (t *trial) maySend(to topicside.Destination) bool {
	if name := t.bystanders.atRisk(to); name != "" {
		t.end(notChecked(fixBystander, "nothing was sent to %s, since only its first level keeps it from %q, which subscribes with a wildcard there", to, name))
	}
	return t.connected()
}
