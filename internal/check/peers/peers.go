// Package peers tells RabbitMQ's connections apart.
package peers

import (
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// ID identifies a connection as a trace and a queue's list of consumers do.
type ID struct{ Address, User string }

// Index holds connections by their IDs.
func Index(all []management.Peer) map[ID]management.Peer {
	index := make(map[ID]management.Peer, len(all))
	for _, p := range all {
		index[ID{p.Address, p.User}] = p
	}
	return index
}

// ClaimsToBeOurs reports whether a connection names itself as those of topicbridge do. Any client could.
func ClaimsToBeOurs(p management.Peer) bool {
	return p.Product == tap.Product && strings.HasPrefix(p.Name, tap.Product+" ")
}
