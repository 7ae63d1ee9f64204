package bridge

import (
	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// headerParkedReply lets a replay drop a reply whose caller has gone meanwhile.
const headerParkedReply = "x-topicbridge-parked-reply"

const droppedReply = "dropped a reply whose caller has gone"

// replyEnvelope is for a reply that a caller on RabbitMQ is owed.
func replyEnvelope(home *amqpside.Message, reason string) *tap.Envelope {
	home.Headers[headerParkedReply] = true
	return &tap.Envelope{Message: *home, Reason: reason, Returning: true}
}

func isParkedReply(m *amqpside.Message) bool {
	return m.Exchange == "" && m.Headers[headerParkedReply] == true
}
