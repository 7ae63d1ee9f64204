package amqp10

import (
	"bytes"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/goamqp"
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
		wire.Value = goamqp.Verbatim(value)
	}
	for _, items := range body.Sequences() {
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = goamqp.Verbatim(item)
		}
		wire.Sequence = append(wire.Sequence, list)
	}
	var tail amqp.Message
	if tail.UnmarshalBinary(m.Footer) == nil {
		wire.Footer = tail.Footer
	}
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
	body, err = goamqp.EncodeBody(wire)
	return body, true, err
}

// joinSections does not copy the usual body, which has one.
func joinSections(data [][]byte) []byte {
	if len(data) == 1 {
		return data[0]
	}
	return bytes.Join(data, nil)
}
