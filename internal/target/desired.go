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

// defaultEndpoints is how many a new VPN allows, unless it is told otherwise.
const defaultEndpoints = 1000

// MaxMessageSize is the most that Solace allows. Its default is less than RabbitMQ's.
const MaxMessageSize int64 = 30_000_000

// Desired returns the vhost's Message VPN with everything the plan needs in it.
func Desired(p *mapper.VhostPlan, twins []settings.Twin, users []access.User) *Resource {
	// SEMP's default quota of 0 holds nothing.
	vpn := &Resource{Kind: VPN, ID: []string{p.VPN}, Initial: semp.Object{
		"enabled": true, VPN.QuotaAttribute(): DefaultSpool, "authenticationBasicType": "internal",
	}}
	deadQueues := deadQueuesOf(p, twins)
	vpn.Children = catchAlls(p, deadQueues) // before the twins that name them
	for _, queue := range vpn.Children {
		queue.Parent = vpn
	}
	for i, q := range p.Queues {
		if q.Mode == mapper.Skip {
			continue
		}
		twin := addEndpoint(vpn, &q, twins[i])
		twin.Role, twin.Attributes[DeadMsgQueue] = Originals, deadQueues[i]
		if q.Mode == mapper.Mirror {
			twin.Role = Mirror
		}
	}
	if p.Return != nil {
		// Exclusive, so that one bridge at a time returns, in order. It needs no dead
		// message queue: nothing expires there, and the bridge parks what it cannot return.
		back := mapper.QueuePlan{Endpoint: p.Return.Endpoint, Subscriptions: p.Return.Subscriptions}
		addEndpoint(vpn, &back, settings.Twin{Attributes: semp.Object{"accessType": "exclusive"}})
	}
	if replies := p.ReplyQueue(); replies != nil {
		// It is closed to all but its owner, since a reply is for its caller alone.
		back := mapper.QueuePlan{Endpoint: replies.Endpoint, Subscriptions: replies.Subscriptions}
		addEndpoint(vpn, &back, settings.Twin{Attributes: semp.Object{"accessType": "exclusive", "permission": "no-access"}})
	}
	for _, user := range users {
		addUser(vpn, user)
	}
	return vpn
}

// GiveToBridge makes the bridge's client username, unless that is not known, the owner of the reply
// queue. In a shared VPN it gets the return queue too, which other vhosts' users must not read.
func GiveToBridge(vpn *Resource, username string) {
	for _, r := range vpn.Children {
		isBehindRoot := r.Name() != mapper.ReturnName
		if r.Kind == Queue && username != "" && (r.IsReplyQueue() || r.IsReturnQueue() && isBehindRoot) {
			r.Attributes["owner"], r.Attributes["permission"] = username, "no-access"
		}
	}
}

// SizeNewVPN gives a VPN that is to be made no more spool than the broker has, in
// bytes or Unknown, and leave to have its endpoints.
func SizeNewVPN(vpn *Resource, brokerSpool int64) {
	if brokerSpool != Unknown {
		vpn.Initial[VPN.QuotaAttribute()] = min(DefaultQuota, brokerSpool/Megabyte)
	}
	var planned int64
	for _, r := range vpn.Children {
		if r.Kind.IsEndpoint() {
			planned++
		}
	}
	if planned > defaultEndpoints {
		vpn.Initial["maxEndpointCount"] = planned + defaultEndpoints
	}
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

// OpenEndpoint returns the attributes that replace SEMP's defaults, with which an endpoint takes
// nothing, lets nobody read, and drops messages without telling the sender.
func OpenEndpoint() semp.Object {
	return semp.Object{IngressEnabled: true, "egressEnabled": true, DiscardBehaviour: "always", "permission": "consume"}
}

func addEndpoint(vpn *Resource, q *mapper.QueuePlan, twin settings.Twin) *Resource {
	attributes := OpenEndpoint()
	maps.Copy(attributes, twin.Attributes)
	initial := semp.Object{"maxMsgSize": MaxMessageSize}
	if q.SelectorBy == mapper.ByEndpoint {
		attributes["permission"] = "modify-topic" // binding sets the subscription
		initial["maxBindCount"] = int64(1000)     // the default of 1 allows no second consumer
		endpoint := vpn.add(TopicEndpoint, attributes, q.Endpoint)
		endpoint.Initial, endpoint.Filter = initial, Filter{q.Subscriptions[0], q.Selector}
		return endpoint
	}
	if owner := access.Owner(q); owner != "" {
		attributes["owner"], attributes["permission"] = owner, "no-access"
	}
	queue := vpn.add(Queue, attributes, q.Endpoint)
	queue.Initial = initial
	for _, topic := range q.Subscriptions {
		queue.add(Subscription, nil, topic)
	}
	return queue
}

func addUser(vpn *Resource, u access.User) {
	profile := vpn.add(ClientProfile, semp.Object{
		"allowGuaranteedMsgSendEnabled":           true, // the ACL profile says where to
		"allowGuaranteedEndpointCreateDurability": "non-durable",
	}, u.Profile)
	consuming := semp.Object{"allowGuaranteedMsgReceiveEnabled": u.Consume, "allowGuaranteedEndpointCreateEnabled": u.TemporaryQueues}
	if u.Undecided { // one vhost's bridge must not shut out those whom a plan of the whole VPN has let in
		profile.Initial = consuming
	} else {
		maps.Copy(profile.Attributes, consuming)
	}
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
