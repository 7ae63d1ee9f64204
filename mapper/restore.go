package mapper

import (
	"encoding/json"
	"fmt"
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

func originalValues(properties map[string]any) (amqpside.Table, error) {
	var types map[string]string
	if text, ok := properties[propTypes].(string); ok {
		if err := json.Unmarshal([]byte(text), &types); err != nil {
			return nil, fmt.Errorf("property %s: %w", propTypes, err)
		}
	}
	values := make(amqpside.Table, len(properties))
	for name, carried := range properties {
		var err error
		if values[name], err = originalValue(carried, types[name]); err != nil {
			return nil, fmt.Errorf("property %q: %w", name, err)
		}
	}
	return values, nil
}

func originalValue(carried any, was string) (any, error) {
	switch v := carried.(type) {
	case string:
		switch was {
		case wasTagged:
			return amqpside.UnmarshalValue(v)
		case wasBytes:
			return []byte(v), nil
		}
	case int16:
		if was == wasUint8 {
			return uint8(v), nil
		}
	case int32:
		if was == wasUint16 {
			return uint16(v), nil
		}
	case int64:
		if was == wasUint32 {
			return uint32(v), nil
		}
	}
	return carried, nil
}
