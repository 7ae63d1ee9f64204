package mapper

import "time"

// Options steer the plan. The zero value gives the defaults.
type Options struct {
	Vhosts map[string]VhostOptions // by vhost name
}

// VhostOptions steer the plan of one vhost.
type VhostOptions struct {
	// VPN is the Message VPN. By default it is named after the vhost.
	VPN string
	// Broker tells target brokers apart: vhosts share a VPN only on the same one.
	Broker    string
	Naming    Naming
	Exchanges map[string]ExchangeOptions // by exchange name
	Queues    map[string]QueueOptions    // by queue name
	// TwinNames are kept for the queues whose Twin they are, even while those do not exist.
	// So a twin keeps its name, and its messages, whichever queues come and go.
	TwinNames []string `json:",omitempty"`
	// Replies carries the answers to requests across, in both directions.
	Replies bool `json:",omitempty"`
}

// ExchangeOptions steer how one exchange is mapped and tapped.
type ExchangeOptions struct {
	// MaxKeyWords promises that no key published to the exchange has more words.
	// Zero promises nothing.
	MaxKeyWords int
	// KeyTemplate promises the words of its keys, and names them: "{noun}.{verb}".
	KeyTemplate string `json:",omitempty"`
	// TopicTemplate arranges those words, fixed levels and headers, after the root:
	// "acme/{verb}/{header.format}". By default the key follows the exchange's name.
	TopicTemplate string `json:",omitempty"`
	// Yields has it give way in a Confusion, as it must to an exchange that had its topics first.
	Yields bool `json:",omitempty"`
	// NoTopics has all its messages go by name, as they must while its topics are kept for another exchange.
	NoTopics bool `json:",omitempty"`
	// TapAll and TapKeys make the tap take messages that no queue is bound for.
	// Both silence the alternate exchange and mandatory returns for those.
	TapAll  bool
	TapKeys []string
	// Return brings what applications publish to its topics back to RabbitMQ.
	Return bool
}

// QueueOptions steer how one queue is carried across.
type QueueOptions struct {
	Mode Mode
	// Twin is the twin's whole name, which no root precedes. By default it is named after the queue.
	Twin string `json:",omitempty"`
	// MaxSubscriptions caps what the planner emits. Zero means DefaultMaxSubscriptions.
	MaxSubscriptions int
	// MirrorTTL bounds how long a mirrored twin keeps a message. Zero is for ever.
	MirrorTTL time.Duration
	// Owner is the only client username that may consume from the twin. If it is
	// empty, any may.
	Owner string
	// Delays says whether the queue only delays messages.
	Delays Delays `json:",omitempty"`
	// SelectorBy asks who should apply the selector. By default the bridge does.
	SelectorBy SelectorBy
	// Subscriptions and Selector, unless nil, replace the planner's.
	Subscriptions []string
	Selector      *string
}

// SelectorBy says who filters the messages of a headers-bound queue.
type SelectorBy string

// The places for a selector.
const (
	ByBridge   SelectorBy = "bridge"   // it sends what matches to a queue by name
	ByEndpoint SelectorBy = "endpoint" // a durable topic endpoint filters on ingress
	ByConsumer SelectorBy = "consumer" // a queue takes all, and its consumer selects
)

const (
	// DefaultMaxKeyWords is how far a "#" before a literal is expanded when no
	// promise is made.
	DefaultMaxKeyWords = 8
	// DefaultMaxSubscriptions keeps one queue from using up a VPN's allowance.
	DefaultMaxSubscriptions = 1000
	// MostSubscriptions is the highest max_subscriptions that a config may have.
	MostSubscriptions = 500_000
)

// Mode is how far the config takes a queue in the migration.
type Mode string

// The modes. Exclusive and server-named queues, and those that a framework makes
// for one process, default to Skip, others to Mirror.
const (
	Mirror Mode = "mirror" // consumers are on RabbitMQ, and the tap feeds the twin
	Drain  Mode = "drain"  // consumers are on the target, fed from the legacy queue
	Moved  Mode = "moved"  // consumers are on the target, fed by the tap
	Skip   Mode = "skip"   // the queue has no twin
)

// Tapped reports whether the tap feeds a queue in this mode.
func (m Mode) Tapped() bool { return m == Mirror || m == Moved }

// OnTarget reports whether a queue in this mode has its consumers on the target.
func (m Mode) OnTarget() bool { return m == Drain || m == Moved }
