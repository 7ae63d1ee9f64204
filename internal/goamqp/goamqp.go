// Package goamqp keeps the AMQP 1.0 client library from changing the values that pass through it.
package goamqp

import (
	"reflect"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sections"
)

// Verbatim has the client library send an encoded value as it is. Decoded and encoded
// again, a map would lose its order, and its symbols would become strings.
func Verbatim(encoded []byte) any { return marshalerLike(amqp.Null{}.Marshal, encoded) }

// marshalerLike takes the type of the library's buffer, which is internal, from one of its methods.
func marshalerLike[B appender](_ func(B) error, encoded []byte) any { return encodedValue[B](encoded) }

type appender interface{ Append([]byte) }

type encodedValue[B appender] []byte

func (v encodedValue[B]) Marshal(buffer B) error {
	buffer.Append(v)
	return nil
}

// EncodeBody encodes the value or the sequences of a received message, which it spoils for any other use.
func EncodeBody(m *amqp.Message) ([]byte, error) {
	for _, list := range m.Sequence {
		withWideArrays(list)
	}
	body := amqp.Message{Value: withWideArrays(m.Value), Sequence: m.Sequence}
	if body.Value == nil && body.Sequence == nil {
		body.Value = amqp.Null{}
	}
	return body.MarshalBinary()
}

// withWideArrays encodes, in place, the arrays in a value that the client library would damage.
// It cuts negative numbers to one byte unless some other is over 127, and wraps dates after 2262.
func withWideArrays(value any) any {
	switch v := value.(type) {
	case []int32:
		return Verbatim(sections.EncodeInts(v))
	case []int64:
		return Verbatim(sections.EncodeLongs(v))
	case []time.Time:
		return Verbatim(sections.EncodeTimestamps(v))
	case []any:
		for i := range v {
			v[i] = withWideArrays(v[i])
		}
	case []map[any]any:
		for _, entries := range v {
			withWideArrays(entries)
		}
	case map[string]any:
		for key := range v {
			v[key] = withWideArrays(v[key])
		}
	case map[any]any:
		for key := range v {
			v[key] = withWideArrays(v[key])
		}
	default:
		return describedWithWideArrays(value)
	}
	return value
}

// Described returns what a described value holds. The library keeps the type of those internal.
func Described(value any) (inner any, isDescribed bool) {
	if value == nil || reflect.TypeOf(value).Name() != "DescribedType" {
		return nil, false
	}
	return reflect.ValueOf(value).FieldByName("Value").Interface(), true
}

func describedWithWideArrays(value any) any {
	inner, _ := Described(value)
	if inner == nil {
		return value
	}
	described := reflect.New(reflect.TypeOf(value)).Elem()
	described.Set(reflect.ValueOf(value))
	described.FieldByName("Value").Set(reflect.ValueOf(withWideArrays(inner)))
	return described.Interface()
}

// OrZero reads a field that the library leaves nil if it is absent.
func OrZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
