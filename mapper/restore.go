package mapper

import (
	"strconv"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// Restore gives back the RabbitMQ message that Convert was given.
func Restore(m *topicside.Message) (*amqpside.Message, error) {
	values, err := originalValues(m.Properties)
	if err != nil {
		return nil, err
	}
	text := func(property, field string) string {
		if value, ok := values[property].(string); ok {
			return value
		}
		return field
	}
	out := &amqpside.Message{
		Exchange:   text(propExchange, ""),
		RoutingKey: text(propRoutingKey, ""),
		Body:       m.Body,
		Properties: amqpside.Properties{
			ContentType:     text(propContentType, m.ContentType),
			ContentEncoding: text(propContentEncoding, m.ContentEncoding),
			Priority:        m.Priority,
			CorrelationID:   text(propCorrelationID, restoreID(m.CorrelationID, m.CorrelationIDType, values, headerCorrelationID)),
			ReplyTo:         text(propReplyTo, ""),
			Expiration:      text(propExpiration, expiration(m.TTL)),
			MessageID:       text(propMessageID, restoreID(m.MessageID, m.MessageIDType, values, headerMessageID)),
			Type:            text(propType, m.Subject),
			UserID:          text(propUserID, ""),
			AppID:           text(propAppID, ""),
			ClusterID:       text(propClusterID, ""),
		},
	}
	if mode, ok := values[propDeliveryMode].(int32); ok {
		out.DeliveryMode = uint8(mode)
	} else if m.Durable {
		out.DeliveryMode = amqpside.Persistent
	}
	if seconds, ok := values[propTimestamp].(int64); ok {
		out.Timestamp = time.Unix(seconds, 0)
	} else if !m.CreationTime.IsZero() {
		out.Timestamp = time.Unix(m.CreationTime.Unix(), 0)
	}
	restoreBody(m, values, out)
	for property, value := range values {
		if header, ok := HeaderName(property); ok {
			if out.Headers == nil {
				out.Headers = amqpside.Table{}
			}
			out.Headers[header] = value
		}
	}
	return out, nil
}

func expiration(ttl time.Duration) string {
	if ttl == 0 {
		return ""
	}
	return strconv.FormatInt(ttl.Milliseconds(), 10)
}
