package assumptions

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

var messages = []assumption{{
	id:          "fields-survive",
	claim:       "Durability, priority, TTL, ids, subject, reply-to, content type and encoding, and creation time survive",
	try:         tryFields,
	consequence: "Consumers on the target, and a rollback, lose the matching basic properties.",
	fix:         "Move only the consumers that do not read those, and attach the output of doctor --format json to a bug report.",
}, {
	id:          "properties-survive",
	claim:       "Strings, booleans, signed integers and floats keep their type, under any name",
	try:         tryProperties,
	consequence: "Headers change or vanish, or their messages are refused.",
	fix:         "Move only the consumers whose messages have no such header, and attach the output of doctor --format json to a bug report.",
}, {
	id:          "bodies-survive",
	claim:       "Bodies arrive byte for byte: UTF-8 as text, and gzip or invalid UTF-8 as application/octet-stream",
	try:         tryBodies,
	consequence: "Bodies are corrupted.",
	fix:         fixReport,
}, {
	id:          "delivery-names-topic",
	claim:       "A delivery's to is the topic that the bridge sent it to",
	try:         tryDeliveryNamesTopic,
	consequence: "Consumers and tail cannot tell the topic, and the return path does not know the bridge's own messages.",
	fix:         "Do not set return = true, and attach the output of doctor --format json to a bug report.",
}, {
	id:          "link-names-topic",
	claim:       "A delivery's to names its topic also when only the sender's link had the address",
	try:         tryLinkNamesTopic,
	reliance:    returnPath,
	consequence: "The return path parks what applications publish on the target.",
	fix:         "Have publishers on the target set each message's to, or move them only after their consumers.",
}, {
	id:          "unaccepted-kept",
	claim:       "A message that was not accepted outlives its consumer's connection",
	try:         tryUnacceptedKept,
	consequence: "A consumer's crash loses messages.",
	fix:         fixReport,
}}

// roundTrip returns nil if the trial is over.
func (t *trial) roundTrip(what string, m *topicside.Message) *amqp10.Delivery {
	t.addQueue("q", nil, "a", plain)
	t.sendAtIssue(what, t.topic("a"), m)
	taken := t.take("q")
	t.expect("the queue", taken, labelOf(m))
	if t.over() {
		return nil
	}
	return taken[0]
}

func same[T comparable](t *trial, field string, got, want T) {
	if got != want {
		t.fail("the %s %#v arrived as %#v", field, want, got)
	}
}

func tryFields(t *trial) {
	want := &topicside.Message{
		Durable: true, Priority: 7, TTL: time.Hour, MessageID: "id-1", CorrelationID: "correlation é", Subject: "order.created",
		ReplyTo: t.queue("replies"), ContentType: "application/x-thing", ContentEncoding: "identity",
		CreationTime: time.Unix(1_700_000_000, 0), Body: []byte("fields"),
	}
	started := time.Now()
	got := t.roundTrip("a message with every field", want)
	if got == nil {
		return
	}
	same(t, "durability", got.Durable, want.Durable)
	same(t, "priority", got.Priority, want.Priority)
	same(t, "message id", got.MessageID, want.MessageID)
	same(t, "correlation id", got.CorrelationID, want.CorrelationID)
	same(t, "subject", got.Subject, want.Subject)
	same(t, "reply-to", got.ReplyTo, want.ReplyTo)
	same(t, "content type", got.ContentType, want.ContentType)
	same(t, "content encoding", got.ContentEncoding, want.ContentEncoding)
	same(t, "creation time", got.CreationTime.UnixMilli(), want.CreationTime.UnixMilli())
	// A broker may deduct the time spent.
	if got.TTL > want.TTL || got.TTL < want.TTL-time.Since(started)-time.Second {
		t.fail("the TTL %s arrived as %s", want.TTL, got.TTL)
	}
}

func tryProperties(t *trial) {
	want := map[string]any{
		"text": "é", "empty": "", "flag": true, "i8": int8(-8), "i16": int16(-16), "i32": int32(-32), "i64": int64(math.MinInt64),
		"f32": float32(1.5), "f64": 1.0, "content-type": "hyphen", "a.b c": "odd", "ci": "short name", "日本": "not ASCII",
	}
	got := t.roundTrip("a message with properties of every type", labelled("properties", want))
	if got == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got.Properties[name] != want[name] {
			t.fail("the property %q, %T %#[2]v, arrived as %[3]T %#[3]v", name, want[name], got.Properties[name])
		}
	}
}

func tryBodies(t *trial) {
	const (
		binary  = "application/octet-stream"
		gzipped = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\xab\xae\x05\x00\x43\xbf\xa6\xa3\x02\x00\x00\x00" // of {}
	)
	bodies := []struct {
		what string
		topicside.Message
	}{
		{"an empty body", topicside.Message{}},
		{"an untyped body", topicside.Message{Body: []byte{0, 0xff, 0}}},
		{"a text body", topicside.Message{ContentType: "text/plain", Body: []byte("\ufeffé\r\n\x00")}},
		{"a JSON body", topicside.Message{ContentType: "application/json", Body: []byte(`{ "a": 1.0 }`)}},
		{"a gzip body", topicside.Message{ContentType: binary, ContentEncoding: "gzip", Body: []byte(gzipped)}},
		{"a body of invalid UTF-8", topicside.Message{ContentType: binary, Body: []byte("caf\xe9\xc3")}},
		{"a body of several frames", topicside.Message{ContentType: binary, Body: bytes.Repeat([]byte{0, 1, 0xfe}, bulk/3)}},
	}
	t.addQueue("q", nil, "a", plain)
	for _, sent := range bodies {
		sent.Durable = true
		t.sendAtIssue(sent.what, t.topic("a"), &sent.Message)
	}
	taken := t.take("q")
	if len(taken) != len(bodies) {
		t.fail("%d of %d messages came", len(taken), len(bodies))
		return
	}
	for i, sent := range bodies {
		if got := taken[i].Body; !bytes.Equal(got, sent.Body) {
			t.fail("%s, %d bytes %.20q, arrived as %d bytes %.20q", sent.what, len(sent.Body), sent.Body, len(got), got)
		}
	}
}

func tryDeliveryNamesTopic(t *trial) {
	if got := t.roundTrip("a message", labelled("by topic", nil)); got != nil {
		t.expectSentTo(got, t.topic("a"))
	}
}

func tryLinkNamesTopic(t *trial) {
	t.addQueue("q", nil, "a")
	conn := t.dial()
	if t.over() {
		return
	}
	err := conn.SendOnLink(t.ctx, t.topic("a"), []byte("on a link"))
	t.transcript.addOutcome("send on a link to "+t.topic("a").String(), "accepted", err)
	t.did("send on a link with an address", err)
	taken := t.take("q")
	t.expect("the queue", taken, "on a link")
	if !t.over() {
		t.expectSentTo(taken[0], t.topic("a"))
	}
}

func (t *trial) expectSentTo(d *amqp10.Delivery, want topicside.Destination) {
	switch {
	case d.To.Name == "":
		t.fail("a delivery does not say where it was sent")
	case d.To != want:
		t.fail("a message to %s says that it was sent to %s", want, d.To)
	}
}

func tryUnacceptedKept(t *trial) {
	t.addQueue("q", nil, "a")
	t.publish("a")
	t.crashConsumer("q")
	t.expect("the next consumer", t.take("q"), "a")
}
