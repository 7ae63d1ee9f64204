package tap

import (
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
)

// checkFits returns ErrPrecondition if m's properties outgrow a frame, for which
// RabbitMQ would close the whole connection. It delivers such messages, though.
func (c *Conn) checkFits(m *amqpside.Message) error {
	size, limit := headerFrameSize(m), c.conn.Config.FrameSize
	if limit > 0 && size > limit {
		return fmt.Errorf("%w - its headers and properties take %d bytes, and frame_max is %d", ErrPrecondition, size, limit)
	}
	return nil
}

func headerFrameSize(m *amqpside.Message) int {
	const flagsSize = 2
	size := frameOverhead + headerStartSize + flagsSize
	for _, text := range []string{m.ContentType, m.ContentEncoding, m.CorrelationID, m.ReplyTo, m.Expiration, m.MessageID, m.Type, m.UserID, m.AppID} {
		if text != "" {
			size += 1 + len(text)
		}
	}
	for _, octet := range []uint8{m.DeliveryMode, m.Priority} {
		if octet != 0 {
			size++
		}
	}
	if !m.Timestamp.IsZero() {
		size += 8
	}
	if len(m.Headers) > 0 {
		size += encodedSize(m.Headers)
	}
	return size
}

// encodedSize leaves out the byte that gives the value's type.
func encodedSize(value any) int {
	const lengthSize = 4
	switch v := value.(type) {
	case nil:
		return 0
	case bool, int8, uint8:
		return 1
	case int16, uint16:
		return 2
	case int, int32, uint32, float32:
		return 4
	case amqpside.Decimal:
		return 5
	case string:
		return lengthSize + len(v)
	case []byte:
		return lengthSize + len(v)
	case []any:
		size := lengthSize
		for _, item := range v {
			size += 1 + encodedSize(item)
		}
		return size
	case amqpside.Table:
		size := lengthSize
		for name, item := range v {
			size += 1 + len(name) + 1 + encodedSize(item)
		}
		return size
	default:
		return 8
	}
}
