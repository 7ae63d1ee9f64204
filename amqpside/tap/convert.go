package tap

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

func toPublishing(m *amqpside.Message) amqp.Publishing {
	return amqp.Publishing{
		Headers: toWireTable(m.Headers), Body: m.Body,
		ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, DeliveryMode: m.DeliveryMode,
		Priority: m.Priority, CorrelationId: m.CorrelationID, ReplyTo: m.ReplyTo, Expiration: m.Expiration,
		MessageId: m.MessageID, Timestamp: m.Timestamp, Type: m.Type, UserId: m.UserID, AppId: m.AppID,
	}
}

func toWireTable(table amqpside.Table) amqp.Table {
	wire := make(amqp.Table, len(table))
	for name, value := range table {
		wire[name] = toWire(value)
	}
	return wire
}

func toWire(value any) any {
	switch v := value.(type) {
	case amqpside.Table:
		return toWireTable(v)
	case amqpside.Decimal:
		return amqp.Decimal(v)
	case []any:
		items := make([]any, len(v))
		for i := range v {
			items[i] = toWire(v[i])
		}
		return items
	default:
		return value
	}
}
