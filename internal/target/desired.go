package target

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// The attributes on which it depends whether a refused message is reported or lost.
const (
	IngressEnabled   = "ingressEnabled"
	DiscardBehaviour = "rejectMsgToSenderOnDiscardBehavior"
)

// newVPNSpool is a new VPN's quota in MB. SEMP's default of 0 holds nothing.
const newVPNSpool int64 = 5000

// maxMessageSize is the most that Solace allows. Its default is less than RabbitMQ's.
const maxMessageSize int64 = 30_000_000

// Desired returns the vhost's Message VPN with everything the plan needs in it.
func Desired(p *mapper.VhostPlan, twins []settings.Twin, users []access.User) *Resource {
	vpn := &Resource{Kind: VPN, ID: []string{p.VPN}, Initial: semp.Object{
		"enabled": true, "maxMsgSpoolUsage": newVPNSpool, "authenticationBasicType": "internal",
	}}
	for i := range p.Queues {
		if p.Queues[i].Mode != mapper.Skip {
			addTwin(vpn, &p.Queues[i], twins[i])
		}
	}
	if p.Return != nil {
		// Exclusive, so that one bridge at a time returns, in order.
		back := mapper.QueuePlan{Endpoint: p.Return.Endpoint, Subscriptions: p.Return.Subscriptions}
		addTwin(vpn, &back, settings.Twin{Attributes: semp.Object{"accessType": "exclusive"}})
	}
	for _, user := range users {
		addUser(vpn, user)
	}
	return vpn
}

// Differing names the endpoints that after has, and before lacks or plans otherwise.
func Differing(before, after *mapper.VhostPlan) (endpoints []string) {
	planned := func(p *mapper.VhostPlan) []*Resource {
		twins, _ := settings.Map(p)
		return Desired(p, twins, nil).Children
	}
	earlier := map[string]*Resource{}
	for _, endpoint := range planned(before) {
		earlier[endpoint.Name()] = endpoint
	}
	sameName := func(a, b *Resource) bool { return a.Name() == b.Name() }
	for _, now := range planned(after) {
		was := earlier[now.Name()]
		if was == nil || was.Filter != now.Filter || !maps.Equal(was.Attributes, now.Attributes) || !slices.EqualFunc(was.Children, now.Children, sameName) {
			endpoints = append(endpoints, now.Name())
		}
	}
	return endpoints
}

// addTwin replaces SEMP's defaults, with which an endpoint takes nothing, lets
// nobody read, and drops messages without telling the sender.
func addTwin(vpn *Resource, q *mapper.QueuePlan, twin settings.Twin) {
	attributes := semp.Object{IngressEnabled: true, "egressEnabled": true, DiscardBehaviour: "always", "permission": "consume"}
	maps.Copy(attributes, twin.Attributes)
	initial := semp.Object{"maxMsgSize": maxMessageSize}
	if q.SelectorBy == mapper.ByEndpoint {
		attributes["permission"] = "modify-topic" // binding sets the subscription
		initial["maxBindCount"] = int64(1000)     // the default of 1 allows no second consumer
		endpoint := vpn.add(TopicEndpoint, attributes, q.Endpoint)
		endpoint.Initial, endpoint.Filter = initial, Filter{q.Subscriptions[0], q.Selector}
		return
	}
	if q.Options.Owner != "" {
		attributes["owner"], attributes["permission"] = q.Options.Owner, "no-access"
	}
	queue := vpn.add(Queue, attributes, q.Endpoint)
	queue.Initial = initial
	for _, topic := range q.Subscriptions {
		queue.add(Subscription, nil, topic)
	}
}

func addUser(vpn *Resource, u access.User) {
	vpn.add(ClientProfile, semp.Object{
		"allowGuaranteedMsgSendEnabled":           true, // the ACL profile says where to
		"allowGuaranteedMsgReceiveEnabled":        u.Consume,
		"allowGuaranteedEndpointCreateEnabled":    u.TemporaryQueues,
		"allowGuaranteedEndpointCreateDurability": "non-durable",
	}, u.Profile)
	acl := vpn.add(ACLProfile, semp.Object{
		"clientConnectDefaultAction": "allow", "publishTopicDefaultAction": "disallow", "subscribeTopicDefaultAction": "disallow",
	}, u.Profile)
	for _, topic := range u.Publish {
		acl.add(PublishException, nil, "smf", topic)
	}
	for _, topic := range u.Subscribe {
		acl.add(SubscribeException, nil, "smf", topic)
	}
	// A username that exists already is someone's working login, and stays as it is.
	vpn.add(ClientUsername, nil, u.Username).Initial = semp.Object{"enabled": false, "clientProfileName": u.Profile, "aclProfileName": u.Profile}
}
