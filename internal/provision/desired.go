package provision

import (
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// The attributes on which it depends whether a refused message is reported or lost.
const (
	ingressEnabled   = "ingressEnabled"
	discardBehaviour = "rejectMsgToSenderOnDiscardBehavior"
)

// newVPNSpool is a new VPN's quota in MB. SEMP's default of 0 holds nothing.
const newVPNSpool int64 = 5000

// Desired returns the vhost's Message VPN with everything the plan needs in it.
func Desired(p *mapper.VhostPlan) *Resource {
	vpn := &Resource{Kind: VPN, ID: []string{p.VPN}, Initial: semp.Object{
		"enabled": true, "maxMsgSpoolUsage": newVPNSpool, "authenticationBasicType": "internal",
	}}
	for _, q := range p.Queues {
		if q.Mode == mapper.Skip {
			continue
		}
		if q.SelectorBy == mapper.ByEndpoint {
			attributes := queueAttributes(q)
			attributes["permission"] = "modify-topic" // binding sets the subscription
			endpoint := vpn.add(TopicEndpoint, attributes, q.Endpoint)
			endpoint.Initial = semp.Object{"maxBindCount": int64(1000)} // the default of 1 allows no second consumer
			endpoint.Filter = Filter{q.Subscriptions[0], q.Selector}
			continue
		}
		queue := vpn.add(Queue, queueAttributes(q), q.Endpoint)
		for _, topic := range q.Subscriptions {
			queue.add(Subscription, nil, topic)
		}
	}
	return vpn
}

// queueAttributes replaces SEMP's defaults, with which a queue takes nothing,
// lets nobody read, and drops messages without telling the sender.
func queueAttributes(q mapper.QueuePlan) semp.Object {
	return semp.Object{
		ingressEnabled: true, "egressEnabled": true, discardBehaviour: "always",
		"permission": "consume", "accessType": "non-exclusive",
		"respectTtlEnabled": true, "maxTtl": int64(q.Options.MirrorTTL.Seconds()),
	}
}
