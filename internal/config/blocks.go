package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// These types are the file's schema. Ranges are kept for the attributes whose
// values are checked after decoding.

type fileBlock struct {
	Listen    string          `hcl:"listen,optional"`
	ListenAt  hcl.Range       `hcl:"listen,attr_value_range"`
	Replies   *bool           `hcl:"replies,optional"`
	Source    *sourceBlock    `hcl:"source,block"`
	Target    *targetBlock    `hcl:"target,block"`
	Naming    *namingBlock    `hcl:"naming,block"`
	Exchanges []exchangeBlock `hcl:"exchange,block"`
	Queues    []queueBlock    `hcl:"queue,block"`
	Waivers   []waiveBlock    `hcl:"waive,block"`
	Services  []serviceBlock  `hcl:"service,block"`
	Vhosts    []vhostBlock    `hcl:"vhost,block"`
}

type vhostBlock struct {
	Label     string          `hcl:"name,label"`
	At        hcl.Range       `hcl:",def_range"`
	Literal   bool            `hcl:"literal,optional"`
	Replies   *bool           `hcl:"replies,optional"`
	Target    *targetBlock    `hcl:"target,block"`
	Naming    *namingBlock    `hcl:"naming,block"`
	Exchanges []exchangeBlock `hcl:"exchange,block"`
	Queues    []queueBlock    `hcl:"queue,block"`
	Waivers   []waiveBlock    `hcl:"waive,block"`
	Services  []serviceBlock  `hcl:"service,block"`
}

type waiveBlock struct {
	Code   string    `hcl:"code,label"`
	At     hcl.Range `hcl:",def_range"`
	Object *string   `hcl:"object,optional"`
	Reason string    `hcl:"reason"`
}

type serviceBlock struct {
	Label       string    `hcl:"name,label"`
	At          hcl.Range `hcl:",def_range"`
	Literal     bool      `hcl:"literal,optional"`
	Users       []string  `hcl:"users,optional"`
	Connections []string  `hcl:"connections,optional"`
	Queues      []string  `hcl:"queues,optional"`
}

type sourceBlock struct {
	URLs               []string  `hcl:"urls,optional"`
	URLsAt             hcl.Range `hcl:"urls,attr_value_range"`
	Username           string    `hcl:"username,optional"`
	Password           string    `hcl:"password,optional"`
	Management         string    `hcl:"management,optional"`
	ManagementAt       hcl.Range `hcl:"management,attr_value_range"`
	Definitions        string    `hcl:"definitions,optional"`
	Vhosts             []string  `hcl:"vhosts,optional"`
	Prefetch           *int      `hcl:"prefetch,optional"`
	PrefetchAt         hcl.Range `hcl:"prefetch,attr_value_range"`
	MaxMemory          *string   `hcl:"max_memory,optional"`
	MaxMemoryAt        hcl.Range `hcl:"max_memory,attr_value_range"`
	PollInterval       *string   `hcl:"poll_interval,optional"`
	PollIntervalAt     hcl.Range `hcl:"poll_interval,attr_value_range"`
	TapMaxBytes        *int      `hcl:"tap_max_bytes,optional"`
	TapMaxBytesAt      hcl.Range `hcl:"tap_max_bytes,attr_value_range"`
	CompetingConsumers bool      `hcl:"competing_consumers,optional"`
	AcceptLimits       bool      `hcl:"accept_limits,optional"`
	TLS                *tlsBlock `hcl:"tls,block"`
}

type targetBlock struct {
	URLs          []string   `hcl:"urls,optional"`
	URLsAt        hcl.Range  `hcl:"urls,attr_value_range"`
	Username      string     `hcl:"username,optional"`
	Password      string     `hcl:"password,optional"`
	VPN           *string    `hcl:"vpn,optional"`
	VPNAt         hcl.Range  `hcl:"vpn,attr_value_range"`
	Dialect       *string    `hcl:"dialect,optional"`
	DialectAt     hcl.Range  `hcl:"dialect,attr_value_range"`
	Timeout       *string    `hcl:"timeout,optional"`
	TimeoutAt     hcl.Range  `hcl:"timeout,attr_value_range"`
	Users         *bool      `hcl:"users,optional"`
	MirrorQuota   *int       `hcl:"mirror_quota_mb,optional"`
	MirrorQuotaAt hcl.Range  `hcl:"mirror_quota_mb,attr_value_range"`
	SEMP          *sempBlock `hcl:"semp,block"`
	TLS           *tlsBlock  `hcl:"tls,block"`
}

type sempBlock struct {
	URL      string    `hcl:"url"`
	URLAt    hcl.Range `hcl:"url,attr_value_range"`
	Username string    `hcl:"username,optional"`
	Password string    `hcl:"password,optional"`
	Rate     *int      `hcl:"rate,optional"`
	RateAt   hcl.Range `hcl:"rate,attr_value_range"`
	TLS      *tlsBlock `hcl:"tls,block"`
}

type tlsBlock struct {
	At                 hcl.Range `hcl:",def_range"`
	CAFile             string    `hcl:"ca_file,optional"`
	CertFile           string    `hcl:"cert_file,optional"`
	KeyFile            string    `hcl:"key_file,optional"`
	ServerName         string    `hcl:"server_name,optional"`
	InsecureSkipVerify bool      `hcl:"insecure_skip_verify,optional"`
}

type namingBlock struct {
	Prefix   *string   `hcl:"prefix,optional"`
	PrefixAt hcl.Range `hcl:"prefix,attr_value_range"`
	Root     *string   `hcl:"root,optional"`
	RootAt   hcl.Range `hcl:"root,attr_value_range"`
}

type exchangeBlock struct {
	Label         string    `hcl:"name,label"`
	At            hcl.Range `hcl:",def_range"`
	Literal       bool      `hcl:"literal,optional"`
	MaxKeyWords   *int      `hcl:"max_key_words,optional"`
	MaxKeyWordsAt hcl.Range `hcl:"max_key_words,attr_value_range"`
	Key           *string   `hcl:"key,optional"`
	KeyAt         hcl.Range `hcl:"key,attr_value_range"`
	Topic         *string   `hcl:"topic,optional"`
	TopicAt       hcl.Range `hcl:"topic,attr_value_range"`
	Return        *bool     `hcl:"return,optional"`
	Tap           cty.Value `hcl:"tap,optional"`
	TapAt         hcl.Range `hcl:"tap,attr_value_range"`
}

type queueBlock struct {
	Label              string    `hcl:"name,label"`
	At                 hcl.Range `hcl:",def_range"`
	Literal            bool      `hcl:"literal,optional"`
	Mode               *string   `hcl:"mode,optional"`
	ModeAt             hcl.Range `hcl:"mode,attr_value_range"`
	Twin               *string   `hcl:"twin,optional"`
	TwinAt             hcl.Range `hcl:"twin,attr_value_range"`
	MaxSubscriptions   *int      `hcl:"max_subscriptions,optional"`
	MaxSubscriptionsAt hcl.Range `hcl:"max_subscriptions,attr_value_range"`
	MirrorTTL          *string   `hcl:"mirror_ttl,optional"`
	MirrorTTLAt        hcl.Range `hcl:"mirror_ttl,attr_value_range"`
	Delays             *string   `hcl:"delays,optional"`
	DelaysAt           hcl.Range `hcl:"delays,attr_value_range"`
	Owner              *string   `hcl:"owner,optional"`
	SelectorBy         *string   `hcl:"selector_by,optional"`
	SelectorByAt       hcl.Range `hcl:"selector_by,attr_value_range"`
	Selector           *string   `hcl:"selector,optional"`
	SelectorAt         hcl.Range `hcl:"selector,attr_value_range"`
	Subscriptions      *[]string `hcl:"subscriptions,optional"`
	SubscriptionsAt    hcl.Range `hcl:"subscriptions,attr_value_range"`
}
