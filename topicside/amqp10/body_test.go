package amqp10

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"

	"github.com/Azure/go-amqp"
	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/internal/sections"
	"github.com/topicbridge/topicbridge/topicside"
)

// encoded draws a value of any type, also of those that the client library lacks.
func encoded(depth int) *rapid.Generator[[]byte] {
	return rapid.Custom(func(r *rapid.T) []byte {
		code := drawCode(r, depth)
		return append([]byte{code}, drawData(r, code, depth)...)
	})
}

func drawCode(r *rapid.T, depth int) byte {
	codes, _ := hex.DecodeString("404142434445505152535455566061707172737480818283849498a0a1a3b0b1b3")
	if depth > 0 && rapid.Bool().Draw(r, "compound") {
		codes = []byte{0x00, 0xc0, 0xc1, 0xd0, 0xd1, 0xe0, 0xf0}
	}
	return rapid.SampledFrom(codes).Draw(r, "code")
}

func drawData(r *rapid.T, code byte, depth int) []byte {
	length := func(n int) []byte { return append(make([]byte, 3*int(code>>4&1)), byte(n)) }
	count := rapid.IntRange(0, 2).Draw(r, "count")
	var data []byte
	switch category := code >> 4; {
	case code == 0x00:
		return append(encoded(0).Draw(r, "descriptor"), encoded(depth-1).Draw(r, "described")...)
	case category == 0x4:
		return nil
	case category <= 0x9:
		size := 1 << (category - 0x5)
		return rapid.SliceOfN(rapid.Byte(), size, size).Draw(r, "bits")
	case category <= 0xb:
		data = rapid.SliceOfN(rapid.Byte(), 0, 2).Draw(r, "text")
	case category <= 0xd:
		data = append(length(count), bytes.Join(rapid.SliceOfN(encoded(depth-1), count, count).Draw(r, "items"), nil)...)
	default:
		element := drawCode(r, depth-1)
		data = append(length(count), element)
		for range count {
			data = append(data, drawData(r, element, depth-1)...)
		}
	}
	return append(length(len(data)), data...)
}

// cross gives the bytes that m is sent as, and what is received from them.
func cross(t rapid.TB, m *topicside.Message) (sent []byte, received *topicside.Message) {
	sent, err := toWire(Solace, topicside.Destination{Name: "t"}, m).MarshalBinary()
	if err != nil {
		t.Fatalf("send %x: %v", m.Body, err)
	}
	var wire amqp.Message
	if err := wire.UnmarshalBinary(sent); err != nil {
		t.Fatalf("receive %x: %v", m.Body, err)
	}
	if _, received, err = fromWire(&wire); err != nil {
		t.Fatalf("read %x: %v", m.Body, err)
	}
	return sent, received
}

func TestAnyBodyIsSentAsItIsAndCanBeReceived(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		body := append([]byte{0x00, 0x53, 0x77}, encoded(2).Draw(r, "value")...)
		sent, received := cross(r, &topicside.Message{Body: body, Structured: true})
		if !bytes.HasSuffix(sent, body) {
			r.Fatalf("%x was sent as %x", body, sent)
		}
		parsed, valid := sections.Parse(body)
		_, content, plain := parsed.Plain()
		again, _ := sections.Parse(received.Body)
		switch {
		case !valid && !bytes.Equal(received.Body, body), plain && !bytes.Equal(received.Body, content):
			r.Fatalf("%x was received as the bytes %x", body, received.Body)
		case valid && !plain && again.Digest != parsed.Digest:
			r.Fatalf("%x was received as another value, %x", body, received.Body)
		}
	})
}

func TestIDsKeepTheirTypes(t *testing.T) {
	for kind, text := range map[topicside.IDType]string{
		topicside.StringID: "7", topicside.ULongID: "18446744073709551615", topicside.BinaryID: "\xff\x00",
		topicside.UUID: "00112233-4455-6677-8899-aabbccddeeff",
	} {
		m := &topicside.Message{MessageID: text, MessageIDType: kind, CorrelationID: text, CorrelationIDType: kind, Body: []byte("x")}
		if _, got := cross(t, m); !reflect.DeepEqual(got, m) {
			t.Errorf("got %+v, want %+v", got, m)
		}
	}
}
