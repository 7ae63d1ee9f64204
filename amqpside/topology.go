// Package amqpside models RabbitMQ: its topology, its definitions exports and
// its routing rules. It does no network I/O.
package amqpside

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
)

// Topology is what a broker holds, less its messages and its secrets.
type Topology struct {
	Vhosts []Vhost // sorted by name
	// Unread names the kinds of object that the reader was not allowed to see,
	// so that their absence is not taken for emptiness.
	Unread []string
	// Shovels are those of every vhost, since one may send to another.
	Shovels []Shovel
	// ShovelSources are the exchanges that shovels read, in every vhost.
	ShovelSources []ShovelSource
	// Doubts are where the input left open what the broker holds.
	Doubts []Doubt
}

// Doubt says what an input left open, and what was assumed in its place.
type Doubt struct {
	Vhost  string // empty if it concerns them all
	Object string // as the input names it
	Text   string
}

// Vhost is one virtual host.
type Vhost struct {
	Name string
	// BrokerVersion selects the few rules that differ between releases. Empty
	// means the current rules.
	BrokerVersion    string
	DefaultQueueType QueueType
	Exchanges        []Exchange // sorted by name; has the amq.* ones, not the default one
	Queues           []Queue    // sorted by name
	Bindings         []Binding
	Policies         []Policy
	OperatorPolicies []Policy
	Parameters       []Parameter
	Permissions      []Permission
	// Shovelled names, by queue, a shovel of any vhost that may send to it by name.
	Shovelled map[string]string
	// BlankBindingArguments is set if the vhost's source may have left out the arguments of its bindings.
	BlankBindingArguments bool
}

// ExchangeType is the type an exchange was declared with.
type ExchangeType string

// The exchange types whose routing is modelled.
const (
	Direct  ExchangeType = "direct"
	Fanout  ExchangeType = "fanout"
	Topic   ExchangeType = "topic"
	Headers ExchangeType = "headers"
	Delayed ExchangeType = "x-delayed-message"
)

// Exchange is a declared exchange.
type Exchange struct {
	Name       string
	Type       ExchangeType
	Durable    bool
	AutoDelete bool
	Internal   bool
	Arguments  Table
}

// RoutesAs is the type whose rules the exchange follows: its own, or the
// underlying one for a delayed-message exchange.
func (e Exchange) RoutesAs() ExchangeType {
	if underlying, ok := e.Arguments["x-delayed-type"].(string); ok && e.Type == Delayed {
		return ExchangeType(underlying)
	}
	return e.Type
}

// Modelled reports whether this package knows how the exchange routes.
func (e Exchange) Modelled() bool {
	t := e.RoutesAs()
	return t == Direct || t == Fanout || t == Topic || t == Headers
}

// IsBrokers reports whether the broker itself publishes to the exchange.
func (e Exchange) IsBrokers() bool { return strings.HasPrefix(e.Name, brokerPrefix) }

// QueueType is a queue's implementation.
type QueueType string

// The queue types.
const (
	Classic QueueType = "classic"
	Quorum  QueueType = "quorum"
	Stream  QueueType = "stream"
)

// Queue is a declared queue.
type Queue struct {
	Name       string
	Type       QueueType
	Durable    bool
	AutoDelete bool
	Exclusive  bool
	Arguments  Table
}

// ServerNamed reports whether the broker chose the queue's name.
func (q Queue) ServerNamed() bool { return strings.HasPrefix(q.Name, "amq.gen-") }

// Binding leads from an exchange to a queue or to another exchange.
type Binding struct {
	Source      string
	Destination string
	ToExchange  bool
	RoutingKey  string
	Arguments   Table
}

// Identity is equal for two bindings exactly when they declare the same thing.
func (b Binding) Identity() string {
	id := strconv.Quote(b.Source) + strconv.Quote(b.Destination) + strconv.FormatBool(b.ToExchange) + strconv.Quote(b.RoutingKey)
	if len(b.Arguments) > 0 {
		id += MarshalValue(b.Arguments)
	}
	return id
}

// IsListedFaithfully reports whether RabbitMQ's HTTP API shows the binding as it
// is: it writes a void argument as a string.
func (b Binding) IsListedFaithfully() bool {
	for _, value := range b.Arguments {
		if value == nil {
			return false
		}
	}
	return true
}

// Parameter names a runtime parameter, such as a shovel or a federation
// upstream. Its value holds credentials and is never kept.
type Parameter struct {
	Component string
	Name      string
	// Route is equal for federation upstreams, or sets of them, that fetch from the same places, whatever their logins.
	Route [sha256.Size]byte
}

// Permission is what one user may do in a vhost, as regular expressions over names.
type Permission struct {
	User                   string
	Configure, Write, Read string
	Topics                 []TopicPermission
}

// TopicPermission narrows a Permission on one topic exchange by routing key.
type TopicPermission struct {
	Exchange    string
	Write, Read string
}

// ReservedPrefix starts the name of every queue and exchange that topicbridge
// declares. They are never part of a topology.
const ReservedPrefix = "topicbridge."

// ForwardingPrefix starts the name of each queue that stands for a caller on the target, and passes its replies on.
const ForwardingPrefix = ReservedPrefix + "reply."

// Words splits a routing key as a topic exchange does. The empty key has no
// words, while "." has two empty ones.
func Words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

// OlderThan reports whether the broker's version is known and before major.minor.
func (v *Vhost) OlderThan(major, minor int) bool {
	parts := strings.SplitN(v.BrokerVersion, ".", 3)
	if len(parts) < 2 {
		return false
	}
	haveMajor, errMajor := strconv.Atoi(parts[0])
	haveMinor, errMinor := strconv.Atoi(parts[1])
	if errMajor != nil || errMinor != nil {
		return false
	}
	return haveMajor < major || haveMajor == major && haveMinor < minor
}

// Exchange finds an exchange by its name.
func (v *Vhost) Exchange(name string) (Exchange, bool) {
	i, found := slices.BinarySearchFunc(v.Exchanges, name, func(x Exchange, name string) int { return strings.Compare(x.Name, name) })
	if !found {
		return Exchange{}, false
	}
	return v.Exchanges[i], true
}
