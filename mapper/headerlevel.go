package mapper

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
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

// presentPrefixes start the levels of all values, and not AbsentHeader.
const presentPrefixes = "%" + typedPrefix + "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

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

// satisfyingLevels returns the level of every value that meets a condition with a value.
// Which values are equal depends on the broker's version.
func satisfyingLevels(vhost *amqpside.Vhost, c amqpside.Condition) []string {
	levels := []string{EncodeHeader(c.Value)}
	for _, value := range lookalikes(c.Value) {
		if level := EncodeHeader(value); vhost.Satisfies(value, c) && !slices.Contains(levels, level) {
			levels = append(levels, level)
		}
	}
	return levels
}

// lookalikes returns the values of other levels that some RabbitMQ may hold equal to a value.
func lookalikes(value any) []any {
	var n int64
	switch v := value.(type) {
	case string, []byte:
		return nil
	case []any, amqpside.Table:
		return []any{[]any{}, amqpside.Table{}}
	case time.Time:
		n = v.Unix()
	case float32:
		n = int64(v)
	case float64:
		n = int64(v)
	default:
		n, _ = typedValue(typedText(v)).(int64) // an integer of any width
	}
	return []any{n, float64(n), math.Copysign(0, -1), time.Unix(n, 0)}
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
