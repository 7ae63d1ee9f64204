package mapper

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
)

// The level of a header that is present starts with an ASCII letter, a digit, % or =.
// Subscriptions to those few prefixes can therefore say "present".
const (
	// AbsentHeader is the level of a header that the message lacks.
	AbsentHeader = "-"
	// typedPrefix starts the level of a value that is not a string.
	typedPrefix = "="
)

// EncodeHeader returns the topic level that stands for a header's value. Values that
// share a level are equal to every RabbitMQ: integers of any width, and bytes and strings.
func EncodeHeader(value any) string {
	switch v := value.(type) {
	case string:
		return encodeText(v)
	case []byte:
		return encodeText(string(v))
	default:
		return typedPrefix + EncodeLevel(typedText(value))
	}
}

func encodeText(text string) string {
	if text == "" || isAlphanumeric(text[0]) {
		return EncodeLevel(text)
	}
	_, size := utf8.DecodeRuneInString(text)
	var level []byte
	for _, c := range []byte(text[:size]) {
		level = appendEscape(level, c)
	}
	if size < len(text) {
		level = appendLevel(level, text[size:])
	}
	return string(level)
}

// typedText is JSON where JSON has the value's type.
func typedText(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(v)
	case int, int8, int16, int32, int64, uint8, uint16, uint32:
		return fmt.Sprint(v)
	case float32:
		return typedText(float64(v))
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if !math.IsInf(v, 0) && !strings.ContainsAny(text, ".eN") {
			text += ".0"
		}
		return text
	default:
		return amqpside.MarshalValue(value)
	}
}

// DecodeHeader reverses EncodeHeader. It reports false for a level that no value gives.
func DecodeHeader(level string) (value any, ok bool) {
	if text, typed := strings.CutPrefix(level, typedPrefix); typed {
		value = typedValue(DecodeLevel(text))
	} else {
		value = DecodeLevel(level)
	}
	return value, EncodeHeader(value) == level
}

// typedValue returns nil for "null", and for text that it cannot read.
func typedValue(text string) any {
	if text == "true" || text == "false" {
		return text == "true"
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f
	}
	value, _ := amqpside.UnmarshalValue(text)
	return value
}
