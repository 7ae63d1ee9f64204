package mapper

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

// What propTypes says of a property that does not have its original type.
const (
	wasBytes  = "bytes"
	wasUint8  = "uint8"
	wasUint16 = "uint16"
	wasUint32 = "uint32"
	wasTagged = "tagged"
)

// propertyWriter builds application properties and notes every change of type.
type propertyWriter struct {
	values map[string]any
	types  map[string]string
}

// field returns a value that fits its field, and moves any other to a property.
func (w *propertyWriter) field(property, value string, fits func(string) bool) string {
	if value == "" || fits(value) {
		return value
	}
	w.set(property, value)
	return ""
}

func (w *propertyWriter) setText(name, value string) {
	if value != "" {
		w.set(name, value)
	}
}

func (w *propertyWriter) setHeader(name string, value any) {
	alias := selectorName(name)
	w.set(alias, value)
	if alias != name && name != "" && utf8.ValidString(name) && !strings.HasPrefix(name, bridgePrefix) {
		w.set(name, value)
	}
}

func (w *propertyWriter) set(name string, value any) {
	value, was := propertyValue(value)
	w.values[name] = value
	if was != "" {
		if w.types == nil {
			w.types = map[string]string{}
		}
		w.types[name] = was
	}
}

func (w *propertyWriter) finish() map[string]any {
	if w.types != nil {
		text, _ := json.Marshal(w.types) // a map of strings always encodes
		w.values[propTypes] = string(text)
	}
	return w.values
}

// propertyValue keeps to the types that Solace is known to carry.
func propertyValue(value any) (carried any, was string) {
	switch v := value.(type) {
	case bool, int8, int16, int32, int64, float32, float64:
		return value, ""
	case uint8:
		return int16(v), wasUint8
	case uint16:
		return int32(v), wasUint16
	case uint32:
		return int64(v), wasUint32
	case string:
		if utf8.ValidString(v) {
			return value, ""
		}
	case []byte:
		// RabbitMQ matches bytes against string bindings, so selectors must too.
		if utf8.Valid(v) {
			return string(v), wasBytes
		}
	}
	return amqpside.MarshalValue(value), wasTagged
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

func originalText(m *topicside.Message, property string) string {
	if m.Properties[propTypes] == nil {
		text, _ := m.Properties[property].(string)
		return text
	}
	values, _ := originalValues(map[string]any{propTypes: m.Properties[propTypes], property: m.Properties[property]})
	text, _ := values[property].(string)
	return text
}
