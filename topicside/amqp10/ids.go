package amqp10

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/topicside"
)

// wireID gives an id its type. Text that is not of that type stays a string.
func wireID(text string, kind topicside.IDType) any {
	if text == "" {
		return nil
	}
	switch kind {
	case topicside.UUID:
		if raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && len(raw) == len(amqp.UUID{}) {
			return amqp.UUID(raw)
		}
	case topicside.ULongID:
		if number, err := strconv.ParseUint(text, 10, 64); err == nil {
			return number
		}
	case topicside.BinaryID:
		return []byte(text)
	case topicside.StringID:
	}
	return text
}

func readID(id any) (text string, kind topicside.IDType) {
	switch v := id.(type) {
	case nil:
		return "", topicside.StringID
	case amqp.UUID:
		return v.String(), topicside.UUID
	case uint64:
		return strconv.FormatUint(v, 10), topicside.ULongID
	case []byte:
		return string(v), topicside.BinaryID
	default:
		return fmt.Sprint(v), topicside.StringID
	}
}
