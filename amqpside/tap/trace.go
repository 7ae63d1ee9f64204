package tap

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Trace is RabbitMQ's account of one publish.
type Trace struct {
	// Visible is the address and the headers as consumers see them, without BCC.
	Visible amqpside.Message
	BCC     []string
	// Queues are where it was routed. For the default exchange they are just the
	// keys, whether or not such queues exist.
	Queues []string
	// User published it, over the Connection with those two ends.
	User, Connection string
	// ReplyTo, CorrelationID and MessageID are those of its properties.
	ReplyTo, CorrelationID, MessageID string
}

// ReadTrace reads a message of the firehose. It reports false for any other.
func ReadTrace(m *amqpside.Message) (Trace, bool) {
	exchange, named := m.Headers["exchange_name"].(string)
	keys := texts(m.Headers["routing_keys"])
	if !named || len(keys) == 0 {
		return Trace{}, false
	}
	properties, _ := m.Headers["properties"].(amqpside.Table)
	headers, _ := properties["headers"].(amqpside.Table)
	delete(headers, "BCC")
	cc := texts(headers["CC"])
	trace := Trace{
		Visible: amqpside.Message{Exchange: exchange, RoutingKey: keys[0], Headers: headers},
		BCC:     slices.DeleteFunc(keys[1:], func(key string) bool { return slices.Contains(cc, key) }),
		Queues:  texts(m.Headers["routed_queues"]),
	}
	trace.User, _ = m.Headers["user"].(string)
	trace.Connection, _ = m.Headers["connection"].(string)
	trace.ReplyTo, _ = properties["reply_to"].(string)
	trace.CorrelationID, _ = properties["correlation_id"].(string)
	trace.MessageID, _ = properties["message_id"].(string)
	return trace, true
}

func texts(array any) []string {
	items, _ := array.([]any)
	var all []string
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}
