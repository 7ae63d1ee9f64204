package bridge

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// deliveryLimit is how often RabbitMQ delivers a message again before it drops it, or noLimit.
type deliveryLimit int64

const noLimit deliveryLimit = -1

func deliveryLimitOf(p *journal.Plan, queue string) deliveryLimit {
	const quorumDefault = 20 // from RabbitMQ 4
	q := p.Legacy(queue)
	limit, set := p.Router.Policies().Settings(q).Number("delivery-limit")
	switch {
	case q.Type != amqpside.Quorum || set && limit < 0 || !set && p.Source.OlderThan(4, 0):
		return noLimit
	case set:
		return deliveryLimit(limit)
	default:
		return quorumDefault
	}
}

// isLastChance reports whether RabbitMQ drops a message that goes back after so many earlier deliveries.
func (l deliveryLimit) isLastChance(deliveries int64) bool {
	return l != noLimit && deliveries >= int64(l)
}
