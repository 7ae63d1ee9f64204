//go:build e2e

package target

import (
	"bytes"
	"compress/gzip"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

func (r *rig) roundTrip(m *topicside.Message) *amqp10.Delivery {
	r.t.Helper()
	r.addQueue("q", nil, "a")
	r.send(r.topic("a"), m)
	taken := r.take("q")
	if len(taken) != 1 {
		r.t.Fatalf("got %d messages, want 1", len(taken))
	}
	return taken[0]
}

func TestMessageFieldsSurvive(t *testing.T) {
	r := newRig(t)
	want := topicside.Message{
		Durable: true, Priority: 7, TTL: time.Hour, MessageID: "id-1", CorrelationID: "correlation é", Subject: "order.created",
		ReplyTo: r.queue("replies"), ContentType: "application/x-thing", ContentEncoding: "identity",
		CreationTime: time.Unix(1_700_000_000, 0).UTC(), Body: []byte("body"),
	}
	got := *r.roundTrip(&want).Message
	if got.TTL <= want.TTL && got.TTL > want.TTL-patience { // a broker may deduct the time spent
		got.TTL = want.TTL
	}
	got.CreationTime, got.Properties = got.CreationTime.UTC(), nil
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDeliveryNamesItsTopic(t *testing.T) {
	r := newRig(t)
	if got := r.roundTrip(labelled("m", nil)).To; got != r.topic("a") {
		t.Errorf("it was sent to %v, and says %v", r.topic("a"), got)
	}
}

func TestPropertiesKeepNamesAndTypes(t *testing.T) {
	want := map[string]any{
		"text": "é", "empty": "", "flag": true, "i8": int8(-8), "i16": int16(-16), "i32": int32(-32), "i64": int64(math.MinInt64),
		"f32": float32(1.5), "f64": 1.0, "content-type": "hyphen", "a.b c": "odd", "ci": "short name", "日本": "not ASCII",
	}
	got := newRig(t).roundTrip(labelled("m", want)).Properties
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s is %T %[2]v, want %T %[3]v", name, got[name], value)
		}
	}
}

func TestBodiesAreByteExact(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := zipper.Write([]byte(`{"a":1}`)); err != nil || zipper.Close() != nil {
		t.Fatal("cannot compress")
	}
	const binary = "application/octet-stream"
	for name, m := range map[string]*topicside.Message{
		"empty":         {},
		"untyped":       {Body: []byte{0, 0xff, 0}},
		"text":          {ContentType: "text/plain", Body: []byte("\ufeffé\r\n\x00")},
		"JSON":          {ContentType: "application/json", Body: []byte(`{ "a": 1.0 }`)},
		"gzip":          {ContentType: binary, ContentEncoding: "gzip", Body: zipped.Bytes()},
		"invalid UTF-8": {ContentType: binary, Body: []byte("caf\xe9\xc3")},
		"many frames":   {ContentType: binary, Body: bytes.Repeat([]byte{0, 1, 0xfe}, 1<<20)},
	} {
		t.Run(name, func(t *testing.T) {
			if got := newRig(t).roundTrip(m).Body; !bytes.Equal(got, m.Body) {
				t.Errorf("got %d bytes %.20q, want %d bytes %.20q", len(got), got, len(m.Body), m.Body)
			}
		})
	}
}

func TestUnacceptedMessageIsKept(t *testing.T) {
	r := newRig(t)
	r.addQueue("q", nil, "a")
	r.publish("a")
	conn, receiver := r.bind(amqp10.Source{Name: r.name("q")}, 1)
	_, err := receiver.Receive(r.ctx)
	r.check(err)
	conn.Close()
	r.assertLabels(r.take("q"), "a")
}
