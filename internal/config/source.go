package config

import (
	"cmp"
	"crypto/tls"
	"errors"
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
	// AcceptLimits lets the bridge run although a policy limits the length of its queues.
	AcceptLimits bool

	prefetch     int
	pollInterval time.Duration
	maxMemory    int64
	tapMaxBytes  int64
	competing    bool
	tls          *tls.Config // nil without a source block
}

// Prefetch is how many messages a feed holds at once.
func (s Source) Prefetch() int { return cmp.Or(s.prefetch, defaultPrefetch) }

// Poll is the pause between two readings of a broker's topology.
func (s Source) Poll() time.Duration { return cmp.Or(s.pollInterval, 5*time.Second) }

// MaxMemory bounds the bytes of the messages that the process holds at once.
func (s Source) MaxMemory() int64 { return cmp.Or(s.maxMemory, defaultMaxMemory) }

// Follows reports whether the live broker is the only topology.
func (s Source) Follows() bool { return s.Definitions == "" && s.Management != nil }

// NeedAMQP tells how to say where RabbitMQ is, if the source does not.
func (s Source) NeedAMQP() error {
	if len(s.Nodes) == 0 {
		return errors.New(`no RabbitMQ to connect to: give a config with -c FILE whose source has "urls", or --url if the command takes it`)
	}
	return nil
}

// NeedManagement is NeedAMQP for work that takes the management API as well.
func (s Source) NeedManagement() error {
	if len(s.Nodes) > 0 && s.Management == nil {
		return errors.New(`this needs RabbitMQ's management API: give the config's source a "management" URL`)
	}
	return s.NeedAMQP()
}

// WithoutTopology keeps only the ways into RabbitMQ and the prefetch. A bridge then takes its plan as given.
func (s Source) WithoutTopology() Source { return Source{Nodes: s.Nodes, prefetch: s.prefetch} }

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
