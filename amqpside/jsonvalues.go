package amqpside

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// UnmarshalJSON reads a table as RabbitMQ's HTTP API writes one: 1 is an int64,
// 1.0 a float64 and null a void. Old exports write an empty table as [].
func (t *Table) UnmarshalJSON(data []byte) error {
	if string(data) == "{}" { // nearly every table of a large export
		*t = nil
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var raw any
	if err := decoder.Decode(&raw); err != nil {
		return err
	}
	value, err := fromJSON(raw)
	if err != nil {
		return err
	}
	table, isTable := value.(Table)
	if list, isList := value.([]any); !isTable && value != nil && (!isList || len(list) > 0) {
		return errors.New("arguments, headers and policy definitions must be JSON objects")
	}
	*t = table
	return nil
}

// MarshalJSON writes what UnmarshalJSON reads, keeping 1.0 apart from 1.
func (t Table) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(toJSON(t))
	return bytes.TrimSpace(text.Bytes()), err
}

func fromJSON(raw any) (any, error) {
	var err error
	switch v := raw.(type) {
	case string:
		return DecodeText(v), nil
	case json.Number:
		var number any
		if strings.ContainsAny(v.String(), ".eE") {
			number, err = v.Float64()
		} else {
			number, err = v.Int64()
		}
		if err != nil {
			return nil, fmt.Errorf("the number %s does not fit 64 bits", v)
		}
		return number, nil
	case []any:
		for i := range v {
			if v[i], err = fromJSON(v[i]); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for name := range v {
			if v[name], err = fromJSON(v[name]); err != nil {
				return nil, err
			}
		}
		return Table(v), nil
	}
	return raw, nil
}

const binaryPrefix = "Not UTF-8, base64 is: "

// DecodeText undoes what RabbitMQ's HTTP API does to a string that is not UTF-8.
func DecodeText(text string) string {
	if encoded, ok := strings.CutPrefix(text, binaryPrefix); ok {
		if raw, err := base64.StdEncoding.DecodeString(encoded); err == nil && !utf8.Valid(raw) {
			return string(raw)
		}
	}
	return text
}

// EncodeText reverses DecodeText.
func EncodeText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return binaryPrefix + base64.StdEncoding.EncodeToString([]byte(text))
}

func toJSON(value any) any {
	switch v := value.(type) {
	case float32:
		return toJSON(float64(v))
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if strings.ContainsAny(text, "NI") { // JSON has no NaN or Inf
			return text
		}
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return json.Number(text)
	case []byte:
		return EncodeText(string(v))
	case string:
		return EncodeText(v)
	case []any:
		items := make([]any, len(v))
		for i := range v {
			items[i] = toJSON(v[i])
		}
		return items
	case Table:
		entries := make(map[string]any, len(v))
		for name := range v {
			entries[name] = toJSON(v[name])
		}
		return entries
	default:
		return v
	}
}

// looseBool is a boolean that templates may have quoted.
type looseBool bool

func (b *looseBool) UnmarshalJSON(data []byte) error {
	switch strings.ToLower(strings.Trim(string(data), `"`)) {
	case "true":
		*b = true
	case "false":
		*b = false
	case "null", "undefined": // RabbitMQ 3 says "undefined" of a field that an import left out
	default:
		return fmt.Errorf("%.40s is neither true nor false", data)
	}
	return nil
}

// looseInt is an integer that templates may have quoted.
type looseInt int

func (n *looseInt) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil || value != float64(int(value)) {
		return fmt.Errorf("%.40s is not a whole number", data)
	}
	*n = looseInt(value)
	return nil
}

// looseKey is a routing key. Hand-written files leave the quotes off the
// weights of a consistent-hash exchange.
type looseKey string

func (k *looseKey) UnmarshalJSON(data []byte) error {
	if _, err := strconv.Atoi(string(data)); err == nil {
		*k = looseKey(data)
		return nil
	}
	if json.Unmarshal(data, (*string)(k)) != nil {
		return errors.New(`"routing_key" must be a string`)
	}
	*k = looseKey(DecodeText(string(*k)))
	return nil
}
