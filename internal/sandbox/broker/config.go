package broker

// The highest values that SEMP allows.
const (
	MaxSpoolMB   = 6_000_000
	MaxEndpoints = 200_000
	MaxAMQPLinks = 146_625
	// MaxMessageSize is the largest message in bytes, whatever its destination.
	MaxMessageSize = 30_000_000
)

const megabyte = 1 << 20

// VPNConfig holds the settings of a Message VPN.
type VPNConfig struct {
	Enabled          bool
	AMQPEnabled      bool
	AMQPPort         int64
	BasicAuthType    string // matters only with Options.CheckLogins
	MaxSpoolMB       int64
	MaxEndpoints     int64
	MaxSubscriptions int64
}

// DefaultVPNConfig returns the settings of a new VPN, which can do nothing yet.
func DefaultVPNConfig() VPNConfig {
	return VPNConfig{BasicAuthType: "radius", MaxEndpoints: 1000, MaxSubscriptions: 500_000}
}

func usableVPNConfig(port int64, limits Limits) VPNConfig {
	c := DefaultVPNConfig()
	c.Enabled, c.AMQPEnabled, c.AMQPPort = true, true, port
	c.BasicAuthType = "none"
	c.MaxSpoolMB = limits.SpoolMB()
	c.MaxEndpoints = max(c.MaxEndpoints, limits.Endpoints)
	c.MaxSubscriptions = max(c.MaxSubscriptions, limits.Subscriptions)
	return c
}

// ServesAMQP reports whether the VPN has a listener.
func (c VPNConfig) ServesAMQP() bool { return c.Enabled && c.AMQPEnabled && c.AMQPPort != 0 }

// AccessType says how many of an endpoint's consumers get messages.
type AccessType string

// The access types.
const (
	Exclusive    AccessType = "exclusive"
	NonExclusive AccessType = "non-exclusive"
)

// Permission is what clients other than its owner may do with an endpoint.
type Permission string

// The permissions. Each includes those before it.
const (
	NoAccess    Permission = "no-access"
	ReadOnly    Permission = "read-only"
	Consume     Permission = "consume"
	ModifyTopic Permission = "modify-topic"
	Delete      Permission = "delete"
)

// DiscardBehavior says when a publisher hears that an endpoint refused its message.
type DiscardBehavior string

// The discard behaviours. The two in the middle mean the same.
const (
	RejectNever               DiscardBehavior = "never"
	RejectWhenQueueEnabled    DiscardBehavior = "when-queue-enabled"
	RejectWhenEndpointEnabled DiscardBehavior = "when-topic-endpoint-enabled"
	RejectAlways              DiscardBehavior = "always"
)

// EndpointConfig holds the settings of a queue or topic endpoint.
type EndpointConfig struct {
	IngressEnabled bool
	EgressEnabled  bool
	AccessType     AccessType
	Owner          string
	Permission     Permission
	MaxBinds       int64
	MaxUnacked     int64 // per consumer
	Partitions     int64

	MaxSpoolMB int64 // zero keeps only the last message
	MaxMsgSize int64
	OnDiscard  DiscardBehavior

	RespectPriority      bool
	RespectTTL           bool
	MaxTTLSeconds        int64
	DeliveryDelaySeconds int64

	RedeliveryEnabled  bool
	MaxRedeliveries    int64 // zero: for ever
	RedeliveryDelay    Backoff
	DeadMsgQueue       string
	RespectDMQEligible bool // changes nothing: AMQP messages are always eligible
}

// Backoff is kept and changes nothing: Solace delays redeliveries only for JCSMP and JMS clients.
type Backoff struct {
	Enabled           bool
	InitialMillis     int64
	MaxMillis         int64
	MultiplierPercent int64
}

// DefaultQueueConfig returns the settings of a new queue: shut, and nobody's.
func DefaultQueueConfig() EndpointConfig {
	return EndpointConfig{
		AccessType:        Exclusive,
		Permission:        NoAccess,
		MaxBinds:          1000,
		MaxUnacked:        10_000,
		MaxSpoolMB:        5000,
		MaxMsgSize:        10_000_000,
		OnDiscard:         RejectWhenQueueEnabled,
		RedeliveryEnabled: true,
		RedeliveryDelay:   Backoff{InitialMillis: 1000, MaxMillis: 64_000, MultiplierPercent: 200},
		DeadMsgQueue:      defaultDeadMsgQueue,
	}
}

// DefaultTopicEndpointConfig returns the settings of a new topic endpoint.
func DefaultTopicEndpointConfig() EndpointConfig {
	c := DefaultQueueConfig()
	c.MaxBinds, c.OnDiscard = 1, RejectNever
	return c
}

// UsernameConfig holds the settings of a client username.
type UsernameConfig struct {
	Enabled       bool
	Password      string
	ClientProfile string
	ACLProfile    string
}

// DefaultUsernameConfig returns the settings of a new, disabled username.
func DefaultUsernameConfig() UsernameConfig {
	return UsernameConfig{ClientProfile: DefaultName, ACLProfile: DefaultName}
}

// Durability says which endpoints a client may create.
type Durability string

// The choices of Durability.
const (
	AnyDurability Durability = "all"
	DurableOnly   Durability = "durable"
	TemporaryOnly Durability = "non-durable"
)

// ClientProfileConfig holds the settings of a client profile.
type ClientProfileConfig struct {
	AllowSend        bool
	AllowReceive     bool
	AllowCreate      bool
	CreateDurability Durability
	RejectUnmatched  bool
	MaxLinks         int64
}

// DefaultClientProfileConfig returns the settings of a new profile, which allows nothing.
func DefaultClientProfileConfig() ClientProfileConfig {
	return ClientProfileConfig{CreateDurability: AnyDurability, MaxLinks: MaxAMQPLinks}
}

// Action is what an ACL profile does where no exception applies.
type Action string

// The actions.
const (
	Allow    Action = "allow"
	Disallow Action = "disallow"
)

// ACLProfileConfig holds the settings of an ACL profile.
type ACLProfileConfig struct {
	Connect, Publish, Subscribe Action
}

// DefaultACLProfileConfig returns the settings of a new profile, which allows nothing.
func DefaultACLProfileConfig() ACLProfileConfig {
	return ACLProfileConfig{Connect: Disallow, Publish: Disallow, Subscribe: Disallow}
}
