package mapper_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func assertRestored(t *testing.T, converted *topicside.Message, want *amqpside.Message) {
	t.Helper()
	if got, err := mapper.Restore(converted); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("restored as %#v, %v\nwant        %#v", got, err, want)
	}
}

func TestEncodedBodiesAreUnwrappedAndRestored(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	const list, footer = "\x00Sw\xc0\x02\x01\x41", "\x00Sx\xc1\x05\x02\xa3\x01k\x41"
	long := strings.Repeat("x", 256)
	for _, c := range []struct{ encoded, body, form string }{
		{"\x00Sw\xa1\x05hello", "hello", "string"},
		{"\x00Sw\xa1\x05hello" + footer, "hello", "string"},
		{"\x00Sw\xb1\x00\x00\x01\x00" + long, long, "string"},
		{"\x00Sw\xa3\x01s", "s", "symbol"},
		{"\x00Sw\xa0\x01\xff", "\xff", "binary"},
		{"\x00Sw\x40", "", "null"},
		{list + footer, list, "structured"},
		{"\x00Sv\x45\x00Sv\x45", "\x00Sv\x45\x00Sv\x45", "structured"},
	} {
		m := &amqpside.Message{Properties: amqpside.Properties{Type: "amqp-1.0", AppID: "group"}, Body: []byte(c.encoded)}
		got := plan.Convert(m)
		if string(got.Body) != c.body || got.Properties["amqp_body"] != c.form || got.Subject != "" || got.GroupID != "group" {
			t.Errorf("%q became %+v", c.encoded, got)
		}
		assertRestored(t, got, m)
	}
}

func TestABodyThatOnlyClaimsToBeEncodedStaysBytes(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	for _, body := range []string{
		"", "hello", "\x00Sw", "\x00Sw\xa1\x06hello", "\x00Sw\xa1\x04hello", "\x00Sw\xa1\x01\xff", "\x00Sw\x40\x00Sw\x40", "\x00Sv\x40",
		"\x00Su\xa0\x01x", "\x00Sx\xc1\x01\x00", "\x00Sw\xd0\x00\x00\x00\x04\xff\xff\xff\xff",
		"\x00Sw" + strings.Repeat("\x00\xa3\x01d", 100_000) + "\x40",
	} {
		for _, m := range []*amqpside.Message{
			{Properties: amqpside.Properties{Type: "amqp-1.0", AppID: "shop"}, Body: []byte(body)},
			{Headers: amqpside.Table{"x-topicbridge-body": "amqp-1.0"}, Body: []byte(body)},
		} {
			got := plan.Convert(m)
			if string(got.Body) != body || got.Structured || got.ValueType != "" || got.Subject != m.Type || got.GroupID != "" {
				t.Errorf("%.40q was taken for a value", body)
			}
			assertRestored(t, got, m)
		}
	}
}

func TestCopiedPropertiesDoNotEncodeAnotherKindOfBody(t *testing.T) {
	for _, form := range []string{"string", "null", "structured", "unknown"} {
		m := &topicside.Message{Properties: map[string]any{"amqp_body": form}, Body: []byte("\xff")}
		assertRestored(t, m, &amqpside.Message{Body: m.Body})
	}
}

func TestIDsGetTheTypesThatRabbitMQTookFromThem(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	const uuid = "00112233-4455-6677-8899-aabbccddeeff"
	long := strings.Repeat("i", 256)
	for _, c := range []struct {
		property string
		header   any
		want     string
		kind     topicside.IDType
	}{
		{"urn:uuid:" + uuid, "", uuid, topicside.UUID},
		{"urn:uuid:" + strings.ToUpper(uuid), "", "urn:uuid:" + strings.ToUpper(uuid), topicside.StringID},
		{uuid, "", uuid, topicside.StringID},
		{"", []byte{0xff}, "\xff", topicside.BinaryID},
		{"", long, long, topicside.StringID},
		{"", "an application's own", "", topicside.StringID},
		{"same", []byte("same"), "same", topicside.StringID},
	} {
		m := &amqpside.Message{
			Properties: amqpside.Properties{MessageID: c.property, CorrelationID: c.property, Type: "amqp-1.0"},
			Body:       []byte("\x00Sw\x40"),
			Headers:    amqpside.Table{"x-message-id": c.header, "x-correlation-id": c.header},
		}
		got := plan.Convert(m)
		if got.MessageID != c.want || got.MessageIDType != c.kind || got.CorrelationID != c.want || got.CorrelationIDType != c.kind {
			t.Errorf("%+v became %+v", c, got)
		}
		assertRestored(t, got, m)
	}
}

func TestAPlainPublishersIDStaysAStringThoughItReadsLikeAUUID(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	const id = "urn:uuid:00112233-4455-6677-8899-aabbccddeeff"
	m := &amqpside.Message{Properties: amqpside.Properties{MessageID: id, CorrelationID: id}}
	got := plan.Convert(m)
	if got.MessageID != id || got.MessageIDType != topicside.StringID || got.CorrelationID != id || got.CorrelationIDType != topicside.StringID {
		t.Errorf("got %+v", got)
	}
	assertRestored(t, got, m)
}

func TestAUUIDFromTheTargetIsBareTextExceptInAReply(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{Replies: true})
	const uuid = "00112233-4455-6677-8899-aabbccddeeff"
	m := &topicside.Message{CorrelationID: uuid, CorrelationIDType: topicside.UUID}
	returned, err := plan.ToRabbitMQ(topicside.Destination{Name: "q", Queue: true}, m)
	if err != nil || returned.CorrelationID != uuid {
		t.Errorf("returned %+v, %v", returned, err)
	}
	reply, err := plan.ToCaller("caller", m)
	if err != nil || reply.CorrelationID != "urn:uuid:"+uuid {
		t.Errorf("replied %+v, %v", reply, err)
	}
}

func TestAReplyCarriesALongCorrelationIDWhereRabbitMQPutsIt(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{Replies: true})
	long := strings.Repeat("i", 256)
	got, err := plan.ToCaller("caller", &topicside.Message{CorrelationID: long})
	if err != nil || got.CorrelationID != "" || got.Headers["x-correlation-id"] != long {
		t.Errorf("got %+v, %v", got, err)
	}
}
