package tap

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside"
)

func fromDelivery(d *amqp.Delivery) amqpside.Message {
	// The counts are of our own queue, and no part of what was published.
	if d.Redelivered {
		delete(d.Headers, "x-delivery-count")
		delete(d.Headers, "x-acquired-count")
	}
	return amqpside.Message{
		Exchange: d.Exchange, RoutingKey: d.RoutingKey, Headers: fromWireTable(d.Headers), Body: d.Body,
		Properties: amqpside.Properties{
			ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
			Priority: d.Priority, CorrelationID: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
			MessageID: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserID: d.UserId, AppID: d.AppId,
		},
	}
}

func toPublishing(m *amqpside.Message) amqp.Publishing {
	return amqp.Publishing{
		Headers: toWireTable(m.Headers), Body: m.Body,
		ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, DeliveryMode: m.DeliveryMode,
		Priority: m.Priority, CorrelationId: m.CorrelationID, ReplyTo: m.ReplyTo, Expiration: m.Expiration,
		MessageId: m.MessageID, Timestamp: m.Timestamp, Type: m.Type, UserId: m.UserID, AppId: m.AppID,
	}
}

// fromWireTable converts in place: the delivery's table has no other user.
func fromWireTable(table amqp.Table) amqpside.Table {
	if len(table) == 0 {
		return nil
	}
	for name, value := range table {
		table[name] = fromWire(value)
	}
	return amqpside.Table(table)
}

func fromWire(value any) any {
	switch v := value.(type) {
	case amqp.Table:
		if len(v) == 0 {
			return amqpside.Table{}
		}
		return fromWireTable(v)
	case amqp.Decimal:
		return amqpside.Decimal(v)
	case []any:
		if len(v) == 0 {
			return []any{}
		}
		for i := range v {
			v[i] = fromWire(v[i])
		}
	}
	return value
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
