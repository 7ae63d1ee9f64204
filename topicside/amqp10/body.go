package amqp10

import (
	"bytes"
	"reflect"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sections"
	"github.com/topicbridge/topicbridge/topicside"
)

// setValue leaves the body as data if it is not the value that m says it is.
func setValue(wire *amqp.Message, m *topicside.Message) {
	encoded := m.Body
	if !m.Structured {
		encoded, _ = sections.Encode(sections.Kind(m.ValueType), m.Body)
	}
	body, valid := sections.Parse(encoded)
	if !valid {
		return
	}
	wire.Data = nil
	if value := body.Value(); value != nil {
		wire.Value = verbatim(value)
	}
	for _, items := range body.Sequences() {
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = verbatim(item)
		}
		wire.Sequence = append(wire.Sequence, list)
	}
	var tail amqp.Message
	if tail.UnmarshalBinary(m.Footer) == nil {
		wire.Footer = tail.Footer
	}
}

// verbatim has the client library send an encoded value as it is. Decoded and encoded
// again, a map would lose its order, and its symbols would become strings.
func verbatim(encoded []byte) any { return marshalerLike(amqp.Null{}.Marshal, encoded) }

// marshalerLike takes the type of the library's buffer, which is internal, from one of its methods.
func marshalerLike[B appender](_ func(B) error, encoded []byte) any { return encodedValue[B](encoded) }

type appender interface{ Append([]byte) }

type encodedValue[B appender] []byte

func (v encodedValue[B]) Marshal(buffer B) error {
	buffer.Append(v)
	return nil
}

func bodyOf(wire *amqp.Message) (body []byte, structured bool, err error) {
	switch value := wire.Value.(type) {
	case string:
		return []byte(value), false, nil
	case []byte:
		return value, false, nil
	case nil:
		if wire.Sequence == nil {
			return joinSections(wire.Data), false, nil
		}
	}
	for _, list := range wire.Sequence {
		withWideArrays(list)
	}
	body, err = (&amqp.Message{Value: withWideArrays(wire.Value), Sequence: wire.Sequence}).MarshalBinary()
	return body, true, err
}

// withWideArrays encodes, in place, the arrays in a value that the client library would damage.
// It cuts negative numbers to one byte unless some other is over 127, and wraps dates after 2262.
func withWideArrays(value any) any {
	switch v := value.(type) {
	case []int32:
		return verbatim(sections.EncodeInts(v))
	case []int64:
		return verbatim(sections.EncodeLongs(v))
	case []time.Time:
		return verbatim(sections.EncodeTimestamps(v))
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
	case nil:
	default:
		return describedWithWideArrays(value)
	}
	return value
}

// describedWithWideArrays reaches into a described value, whose type the library keeps internal.
func describedWithWideArrays(value any) any {
	kind := reflect.TypeOf(value)
	if kind.Name() != "DescribedType" {
		return value
	}
	described := reflect.New(kind).Elem()
	described.Set(reflect.ValueOf(value))
	if inner := described.FieldByName("Value"); !inner.IsNil() {
		inner.Set(reflect.ValueOf(withWideArrays(inner.Interface())))
	}
	return described.Interface()
}

// joinSections does not copy the usual body, which has one.
func joinSections(data [][]byte) []byte {
	if len(data) == 1 {
		return data[0]
	}
	return bytes.Join(data, nil)
}
