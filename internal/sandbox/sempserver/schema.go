package sempserver

import (
	"math"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

// schema describes one kind of SEMP object. The broker checks names.
type schema[C any] struct {
	parents    []string // attributes that repeat the ids of the objects above it
	id         []string // attributes that identify it
	attributes []attribute[C]
	defaults   func() C // nil: it has no settings, and so no PUT or PATCH
	// idChoices limits the first part of a two-part id.
	idChoices []string
}

type (
	vpn      = broker.VPNConfig
	endpoint = broker.EndpointConfig
	username = broker.UsernameConfig
	profile  = broker.ClientProfileConfig
	acl      = broker.ACLProfileConfig
)

var inVPN = []string{"msgVpnName"}

var vpnSchema = schema[vpn]{
	id:       inVPN,
	defaults: broker.DefaultVPNConfig,
	attributes: []attribute[vpn]{
		boolean("enabled", func(c *vpn) *bool { return &c.Enabled }),
		choice("authenticationBasicType", func(c *vpn) *string { return &c.BasicAuthType }, "internal", "ldap", "radius", "none"),
		integer("maxEndpointCount", func(c *vpn) *int64 { return &c.MaxEndpoints }, 0, broker.MaxEndpoints),
		integer("maxMsgSpoolUsage", func(c *vpn) *int64 { return &c.MaxSpoolMB }, 0, broker.MaxSpoolMB),
		integer("maxSubscriptionCount", func(c *vpn) *int64 { return &c.MaxSubscriptions }, 0, math.MaxUint32),
		boolean("serviceAmqpPlainTextEnabled", func(c *vpn) *bool { return &c.AMQPEnabled }),
		integer("serviceAmqpPlainTextListenPort", func(c *vpn) *int64 { return &c.AMQPPort }, 0, math.MaxUint16),
	},
}

var queueSchema = schema[endpoint]{
	parents:  inVPN,
	id:       []string{"queueName"},
	defaults: broker.DefaultQueueConfig,
	attributes: append(endpointAttributes("maxMsgSpoolUsage", broker.RejectWhenQueueEnabled),
		integer("partitionCount", func(c *endpoint) *int64 { return &c.Partitions }, 0, 1000)),
}

var topicEndpointSchema = schema[endpoint]{
	parents:    inVPN,
	id:         []string{"topicEndpointName"},
	defaults:   broker.DefaultTopicEndpointConfig,
	attributes: endpointAttributes("maxSpoolUsage", broker.RejectWhenEndpointEnabled),
}

// endpointAttributes takes the two things that queues and topic endpoints spell differently.
func endpointAttributes(quota string, whenEnabled broker.DiscardBehavior) []attribute[endpoint] {
	return []attribute[endpoint]{
		boolean("ingressEnabled", func(c *endpoint) *bool { return &c.IngressEnabled }),
		boolean("egressEnabled", func(c *endpoint) *bool { return &c.EgressEnabled }),
		choice("accessType", func(c *endpoint) *broker.AccessType { return &c.AccessType }, broker.Exclusive, broker.NonExclusive),
		text("owner", func(c *endpoint) *string { return &c.Owner }, 189, ""),
		choice("permission", func(c *endpoint) *broker.Permission { return &c.Permission },
			broker.NoAccess, broker.ReadOnly, broker.Consume, broker.ModifyTopic, broker.Delete),
		integer("maxBindCount", func(c *endpoint) *int64 { return &c.MaxBinds }, 0, 10_000),
		integer("maxDeliveredUnackedMsgsPerFlow", func(c *endpoint) *int64 { return &c.MaxUnacked }, 1, 1_000_000),

		integer(quota, func(c *endpoint) *int64 { return &c.MaxSpoolMB }, 0, broker.MaxSpoolMB),
		integer("maxMsgSize", func(c *endpoint) *int64 { return &c.MaxMsgSize }, 0, broker.MaxMessageSize),
		choice("rejectMsgToSenderOnDiscardBehavior", func(c *endpoint) *broker.DiscardBehavior { return &c.OnDiscard },
			broker.RejectNever, whenEnabled, broker.RejectAlways),

		boolean("respectMsgPriorityEnabled", func(c *endpoint) *bool { return &c.RespectPriority }),
		boolean("respectTtlEnabled", func(c *endpoint) *bool { return &c.RespectTTL }),
		integer("maxTtl", func(c *endpoint) *int64 { return &c.MaxTTLSeconds }, 0, math.MaxUint32),
		integer("deliveryDelay", func(c *endpoint) *int64 { return &c.DeliveryDelaySeconds }, 0, math.MaxUint32),

		boolean("redeliveryEnabled", func(c *endpoint) *bool { return &c.RedeliveryEnabled }),
		integer("maxRedeliveryCount", func(c *endpoint) *int64 { return &c.MaxRedeliveries }, 0, 255),
		boolean("redeliveryDelayEnabled", func(c *endpoint) *bool { return &c.RedeliveryDelay.Enabled }),
		integer("redeliveryDelayInitialInterval", func(c *endpoint) *int64 { return &c.RedeliveryDelay.InitialMillis }, 1, 3_600_000),
		integer("redeliveryDelayMaxInterval", func(c *endpoint) *int64 { return &c.RedeliveryDelay.MaxMillis }, 1, 10_800_000),
		integer("redeliveryDelayMultiplier", func(c *endpoint) *int64 { return &c.RedeliveryDelay.MultiplierPercent }, 100, 500),
		text("deadMsgQueue", func(c *endpoint) *string { return &c.DeadMsgQueue }, 200, "'<>*?&;"),
		boolean("respectDmqEligibleEnabled", func(c *endpoint) *bool { return &c.RespectDMQEligible }),
	}
}

var subscriptionSchema = schema[struct{}]{
	parents: []string{"msgVpnName", "queueName"},
	id:      []string{"subscriptionTopic"},
}

var usernameSchema = schema[username]{
	parents:  inVPN,
	id:       []string{"clientUsername"},
	defaults: broker.DefaultUsernameConfig,
	attributes: []attribute[username]{
		boolean("enabled", func(c *username) *bool { return &c.Enabled }),
		text("aclProfileName", func(c *username) *string { return &c.ACLProfile }, 32, ""),
		text("clientProfileName", func(c *username) *string { return &c.ClientProfile }, 32, ""),
		secret("password", func(c *username) *string { return &c.Password }, 128),
	},
}

var clientProfileSchema = schema[profile]{
	parents:  inVPN,
	id:       []string{"clientProfileName"},
	defaults: broker.DefaultClientProfileConfig,
	attributes: []attribute[profile]{
		boolean("allowGuaranteedMsgSendEnabled", func(c *profile) *bool { return &c.AllowSend }),
		boolean("allowGuaranteedMsgReceiveEnabled", func(c *profile) *bool { return &c.AllowReceive }),
		boolean("allowGuaranteedEndpointCreateEnabled", func(c *profile) *bool { return &c.AllowCreate }),
		choice("allowGuaranteedEndpointCreateDurability", func(c *profile) *broker.Durability { return &c.CreateDurability },
			broker.AnyDurability, broker.DurableOnly, broker.TemporaryOnly),
		boolean("rejectMsgToSenderOnNoSubscriptionMatchEnabled", func(c *profile) *bool { return &c.RejectUnmatched }),
		integer("maxAmqpLinkCount", func(c *profile) *int64 { return &c.MaxLinks }, 0, broker.MaxAMQPLinks),
	},
}

var aclProfileSchema = schema[acl]{
	parents:  inVPN,
	id:       []string{"aclProfileName"},
	defaults: broker.DefaultACLProfileConfig,
	attributes: []attribute[acl]{
		choice("clientConnectDefaultAction", func(c *acl) *broker.Action { return &c.Connect }, broker.Allow, broker.Disallow),
		choice("publishTopicDefaultAction", func(c *acl) *broker.Action { return &c.Publish }, broker.Allow, broker.Disallow),
		choice("subscribeTopicDefaultAction", func(c *acl) *broker.Action { return &c.Subscribe }, broker.Allow, broker.Disallow),
	},
}

var (
	publishExceptionSchema   = exceptionSchema("publishTopicException")
	subscribeExceptionSchema = exceptionSchema("subscribeTopicException")
)

func exceptionSchema(name string) schema[struct{}] {
	return schema[struct{}]{
		parents:   []string{"msgVpnName", "aclProfileName"},
		id:        []string{name + "Syntax", name},
		idChoices: []string{"smf", "mqtt"},
	}
}
