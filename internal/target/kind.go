package target

import "github.com/topicbridge/topicbridge/topicside/semp"

// Kind is a type of SEMP object.
type Kind struct {
	Name       string // as people call it
	Collection string
	// IDs are the attributes that identify an object within its collection.
	IDs []string
}

// The kinds of object that a plan needs.
var (
	VPN           = &Kind{"Message VPN", "msgVpns", []string{"msgVpnName"}}
	Queue         = &Kind{"queue", "queues", []string{"queueName"}}
	TopicEndpoint = &Kind{"topic endpoint", "topicEndpoints", []string{"topicEndpointName"}}
	Subscription  = &Kind{"subscription", "subscriptions", []string{"subscriptionTopic"}}

	ClientProfile      = &Kind{"client profile", "clientProfiles", []string{"clientProfileName"}}
	ACLProfile         = &Kind{"ACL profile", "aclProfiles", []string{"aclProfileName"}}
	PublishException   = &Kind{"publish topic", "publishTopicExceptions", []string{"publishTopicExceptionSyntax", "publishTopicException"}}
	SubscribeException = &Kind{"subscribe topic", "subscribeTopicExceptions", []string{"subscribeTopicExceptionSyntax", "subscribeTopicException"}}
	ClientUsername     = &Kind{"client username", "clientUsernames", []string{"clientUsername"}}
)

// IsEndpoint reports whether objects of the kind hold messages.
func (k *Kind) IsEndpoint() bool { return k == Queue || k == TopicEndpoint }

// InVPN is the path of a Message VPN in one of SEMP's APIs.
func InVPN(api semp.Path, vpn string) semp.Path { return api.Join(VPN.Collection, vpn) }

// Path is that of an object of the kind in a Message VPN or, without a name, of them all.
func (k *Kind) Path(api semp.Path, vpn string, name ...string) semp.Path {
	return InVPN(api, vpn).Join(k.Collection, name...)
}
