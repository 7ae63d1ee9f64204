package config

import (
	"cmp"
	"crypto/tls"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// Source is the RabbitMQ side.
type Source struct {
	Nodes       []tap.Node
	Management  *management.Options
	Definitions string   // a path, or "-" for standard input
	Vhosts      []string // all if empty
	Prefetch    int
	// AcceptLimits lets the bridge run although a policy limits the length of its queues.
	AcceptLimits bool

	pollInterval time.Duration
	maxMemory    int64
	tapMaxBytes  int64
	competing    bool
	tls          *tls.Config // nil without a source block
}

// Poll is the pause between two readings of a broker's topology.
func (s Source) Poll() time.Duration { return cmp.Or(s.pollInterval, 5*time.Second) }

// MaxMemory bounds the bytes of the messages that the process holds at once.
func (s Source) MaxMemory() int64 { return cmp.Or(s.maxMemory, defaultMaxMemory) }

// Follows reports whether the live broker is the only topology.
func (s Source) Follows() bool { return s.Definitions == "" && s.Management != nil }

// Queues describes the bridge's durable queues.
func (s Source) Queues() tap.Queues {
	queues := tap.Durable()
	queues.MaxBytes, queues.Shared = s.tapMaxBytes, s.competing
	queues.AcceptLimits = s.AcceptLimits
	return queues
}

// Tap returns the options for a connection to a vhost.
func (s Source) Tap(vhost, purpose string) tap.Options {
	return tap.Options{Nodes: s.Nodes, Vhost: vhost, Name: "topicbridge " + purpose, MaxMemory: s.MaxMemory()}
}

// Node is the way into RabbitMQ at an AMQP address, with the source's TLS settings.
func (s Source) Node(a Address) tap.Node {
	return tap.Node{Address: a.HostPort(), Username: a.Username, Password: a.Password, TLS: a.amqpTLS(s.tlsConfig())}
}

// API locates the management API at an HTTP address, with the source's TLS settings.
func (s Source) API(a Address) *management.Options {
	return &management.Options{URL: a.String(), Username: a.Username, Password: a.Password, TLS: s.tlsConfig()}
}

func (s Source) tlsConfig() *tls.Config { return cmp.Or(s.tls, defaultTLS()) }
