package mapper

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// The application properties that the bridge adds.
const (
	propExchange        = bridgePrefix + "exchange"
	propRoutingKey      = bridgePrefix + "routing_key"
	propTypes           = bridgePrefix + "types"
	propAppID           = bridgePrefix + "app_id"
	propUserID          = bridgePrefix + "user_id"
	propClusterID       = bridgePrefix + "cluster_id"
	propReplyTo         = bridgePrefix + "reply_to"
	propExpiration      = bridgePrefix + "expiration"
	propDeliveryMode    = bridgePrefix + "delivery_mode"
	propTimestamp       = bridgePrefix + "timestamp"
	propMessageID       = bridgePrefix + "message_id"
	propCorrelationID   = bridgePrefix + "correlation_id"
	propType            = bridgePrefix + "type"
	propContentType     = bridgePrefix + "content_type"
	propContentEncoding = bridgePrefix + "content_encoding"
)

// Convert maps a RabbitMQ message to the target's form. Restore reverses it.
// The body is shared, not copied.
func (p *VhostPlan) Convert(m *amqpside.Message) *topicside.Message {
	m, form := unwrapBody(m)
	props := propertyWriter{values: make(map[string]any, len(m.Headers)+3)}
	props.set(propExchange, m.Exchange)
	props.set(propRoutingKey, m.RoutingKey)
	props.setText(propAppID, m.AppID)
	props.setText(propUserID, m.UserID)
	props.setText(propClusterID, m.ClusterID)
	props.setText(propExpiration, m.Expiration)
	if m.DeliveryMode != 0 && m.DeliveryMode != amqpside.Persistent {
		props.set(propDeliveryMode, int32(m.DeliveryMode))
	}
	for name, value := range m.Headers {
		if name != headerReturned && name != headerReplaced && name != headerReplyTo && (name != headerBody || !form.byHeader) {
			props.setHeader(name, value)
		}
	}

	out := &topicside.Message{
		Durable:         m.DeliveryMode == amqpside.Persistent,
		Priority:        m.Priority,
		TTL:             ttl(m.Expiration),
		MessageID:       props.field(propMessageID, m.MessageID, utf8.ValidString),
		CorrelationID:   props.field(propCorrelationID, m.CorrelationID, utf8.ValidString),
		Subject:         props.field(propType, m.Type, utf8.ValidString),
		ContentType:     props.field(propContentType, m.ContentType, func(t string) bool { return isASCII(t) && (!form.isBytes() || !posesAsText(m)) }),
		ContentEncoding: props.field(propContentEncoding, m.ContentEncoding, isASCII),
		ReplyTo:         p.convertReplyTo(m, &props),
		Body:            m.Body,
	}
	convertAMQP10(m, form, out, &props)
	if out.ContentType != m.ContentType {
		out.ContentType = "application/octet-stream"
	}
	// Publishers also put milliseconds here, which no date field could hold.
	if seconds := m.Timestamp.Unix(); seconds > 0 && seconds < math.MaxInt64/int64(time.Second) {
		out.CreationTime = m.Timestamp
	} else if !m.Timestamp.IsZero() {
		props.set(propTimestamp, seconds)
	}
	out.Properties = props.finish()
	return out
}

// ttl maps an expiration to the 32 bits of AMQP 1.0, where 0 means "never".
// One that is too long is left off, since expiring early would lose the message.
func ttl(expiration string) time.Duration {
	if expiration == "" {
		return 0
	}
	millis, err := strconv.ParseInt(expiration, 10, 64)
	if err != nil || millis < 0 || millis > math.MaxUint32 {
		return 0
	}
	return time.Duration(max(millis, 1)) * time.Millisecond
}

// posesAsText reports whether the content type could make the target turn a
// body that is not UTF-8 text into a string.
func posesAsText(m *amqpside.Message) bool {
	contentType := strings.ToLower(m.ContentType)
	marks := []string{"text", "json", "xml", "script", "yaml", "urlencoded", "charset"}
	if !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(contentType, mark) }) {
		return false
	}
	_, charset, _ := strings.Cut(contentType, "charset=")
	charset, _, _ = strings.Cut(charset, ";")
	plain := func(encoding string) bool {
		return slices.Contains([]string{"", "utf-8", "utf8", "us-ascii", "identity"}, strings.Trim(encoding, `" `))
	}
	return !plain(charset) || !plain(strings.ToLower(m.ContentEncoding)) || !utf8.Valid(m.Body)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
