package forwarding

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// Server tells where a request is expected to be answered.
type Server int

// A server on the target sends to the caller itself. Its request gets a forwarding queue all the same,
// for a rollback or a queue that the plan lacks, but that queue owes no reply.
const (
	OnRabbitMQ Server = iota
	OnTarget
)

// ServerOf returns OnRabbitMQ if the plan takes a request to any queue that is read there.
func ServerOf(p *journal.Plan, request *amqpside.Message) Server {
	for _, i := range p.Router.Route(nil, request) {
		if i < len(p.Queues) && !p.IsReadOnTarget(p.Queues[i].Name) {
			return OnRabbitMQ
		}
	}
	return OnTarget
}
