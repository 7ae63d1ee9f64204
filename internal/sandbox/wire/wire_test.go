package wire

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

func sampleBodies() []Body {
	failure := Errorf(NotFound, "%s", strings.Repeat("é", 300))
	source := &Terminus{
		Address: "topic://a", Durability: 2, ExpiryPolicy: "never", DistributionMode: "move",
		Selector: Selector{Key: "jms-selector", Text: "a = 1"}, Capabilities: []string{"topic", "shared"},
	}
	return []Body{
		nil,
		&SASLMechanisms{Mechanisms: []string{"PLAIN", "ANONYMOUS"}},
		&SASLInit{Mechanism: "PLAIN", Response: []byte("\x00a\x00b")},
		&SASLOutcome{Failed: true},
		&Open{ContainerID: "c", MaxFrameSize: 512, ChannelMax: 3, IdleTimeout: time.Second, Properties: map[string]string{"a": "b"}},
		&Begin{RemoteChannel: new(uint16(1)), NextOutgoingID: 2, IncomingWindow: 3, OutgoingWindow: 4},
		&Attach{Name: "l", Handle: 1, Role: Receiver, SettleSecond: true, Source: source, Target: &Terminus{Dynamic: true}, MaxMessageSize: 9},
		&Attach{SendMode: SendMixed, Target: &Terminus{Coordinator: true}, DeliveryCount: 7},
		&Flow{IncomingWindow: 1, Handle: new(uint32(0)), LinkCredit: new(uint32(5)), Drain: true, Echo: true},
		&Transfer{DeliveryID: new(uint32(1)), DeliveryTag: []byte{1}, More: true, Aborted: true, Payload: []byte("abc")},
		&Disposition{Role: Receiver, First: 1, Last: 5, Settled: true, Outcome: Rejected, Error: failure},
		&Detach{Handle: 1, Closed: true, Error: failure},
		&End{},
		&Close{Error: failure},
	}
}

func readFrame(encoded []byte) (Frame, error) { return NewReader(bytes.NewReader(encoded)).ReadFrame() }

func TestFramesSurviveTheRoundTrip(t *testing.T) {
	for _, body := range sampleBodies() {
		want := Frame{Channel: 258, Body: body}
		encoded := AppendFrame(nil, want)
		got, err := readFrame(encoded)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%T came back as %+v, %v", body, got.Body, err)
		}
		if len(encoded) > MinFrameSize {
			t.Errorf("%T takes %d bytes, more than every peer accepts", body, len(encoded))
		}
	}
}

func framed(body string) []byte {
	size := frameHeaderSize + len(body)
	return append([]byte{0, 0, byte(size >> 8), byte(size), 2, 0, 0, 0}, body...)
}

func TestSymbolicDescriptor(t *testing.T) {
	got, err := readFrame(framed("\x00\xa3\x0famqp:close:list\x45"))
	if err != nil || !reflect.DeepEqual(got.Body, &Close{}) {
		t.Fatalf("got %+v, %v", got.Body, err)
	}
}

func TestMalformedFrames(t *testing.T) {
	for name, encoded := range map[string][]byte{
		"huge frame":           []byte("\xff\xff\xff\xff\x02\x00\x00\x00"),
		"tiny frame":           []byte("\x00\x00\x00\x04\x02\x00\x00\x00"),
		"body beyond the end":  []byte("\x00\x00\x00\x08\x09\x00\x00\x00"),
		"unknown performative": framed("\x00\x53\x99\x45"),
		"huge list":            framed("\x00\x53\x10\xd0\xff\xff\xff\xff"),
		"huge array":           framed("\x00\x53\x40\xc0\x0b\x01\xf0\x00\x00\x00\x05\xff\xff\xff\xff\x40"),
		"deep descriptors":     framed(strings.Repeat("\x00\x53\x18", 1000) + "\x45"),
		"missing field":        framed("\x00\x53\x16\x45"),
		"wrong type":           framed("\x00\x53\x16\xc0\x03\x01\xa1\x00"),
	} {
		if _, err := readFrame(encoded); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: error = %v, want ErrMalformed", name, err)
		}
	}
}

func sampleMessage(t testing.TB) []byte {
	m := amqp.Message{
		Header:      &amqp.MessageHeader{Priority: 7, TTL: time.Second},
		Annotations: amqp.Annotations{"x-opt-jms-dest": int8(1)},
		Properties:  &amqp.MessageProperties{MessageID: amqp.UUID{1}, To: new("a/b")},
		ApplicationProperties: map[string]any{
			"s": "x", "b": true, "small": int8(-2), "big": int64(-1 << 40), "u": uint16(3), "f": float32(0.5),
			"binary": []byte{1}, "time": time.Unix(1, 0), "null": nil,
		},
		Value: []any{"nested", []any{1}},
	}
	encoded, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestReadsAnotherEncodersMessage(t *testing.T) {
	envelope, err := ReadEnvelope(sampleMessage(t))
	if want := (Envelope{To: Address{"a/b", TopicAddress}, Priority: 7, TTL: time.Second}); err != nil || envelope != want {
		t.Errorf("envelope = %+v, %v, want %+v", envelope, err, want)
	}
	properties, err := ApplicationProperties(sampleMessage(t))
	want := map[string]any{"s": "x", "b": true, "small": int64(-2), "big": int64(-1 << 40), "u": int64(3), "f": 0.5}
	if err != nil || !reflect.DeepEqual(properties, want) {
		t.Errorf("properties = %v, %v, want %v", properties, err, want)
	}
}

func FuzzFrame(f *testing.F) {
	for _, body := range sampleBodies() {
		f.Add(AppendFrame(nil, Frame{Body: body}))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		frame, err := readFrame(input)
		encoded := AppendFrame(nil, frame)
		if err != nil || len(encoded) > BufferSize {
			return
		}
		again, err := readFrame(encoded)
		if err != nil || !reflect.DeepEqual(again, frame) {
			t.Fatalf("%+v came back as %+v, %v", frame.Body, again.Body, err)
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add(sampleMessage(f))
	f.Add([]byte("\x00\x53\x75\xa0\x01x"))
	f.Fuzz(func(t *testing.T, input []byte) {
		if _, err := ApplicationProperties(input); err != nil && !errors.Is(err, ErrMalformed) {
			t.Fatalf("error = %v, want ErrMalformed", err)
		}
		before, err := ReadEnvelope(input)
		if err != nil {
			return
		}
		if _, err := Readdress(input, Address{Name: "q"}, before.ReplyTo); err != nil && !errors.Is(err, ErrMalformed) {
			t.Fatalf("error = %v, want ErrMalformed", err)
		}
		raised, err := RaiseDeliveryCount(input, 1)
		if err != nil {
			t.Fatalf("an accepted message cannot be redelivered: %v", err)
		}
		if after, err := ReadEnvelope(raised); err != nil || after.To != before.To || after.Priority != before.Priority {
			t.Fatalf("redelivery turned %+v into %+v, %v", before, after, err)
		}
	})
}
