package tap

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
)

func TestEnvelopeRoundTrip(t *testing.T) {
	for name, padding := range map[string]int{"in the headers": 1, "before the body": 2 * maxRecordInHeaders} {
		want := &Envelope{Reason: "too large", Routed: true, Owed: []string{"a", "b"}, ParkedAt: time.Unix(5, 0), Message: amqpside.Message{
			Exchange: "x", RoutingKey: "k\xff", Body: []byte("body"),
			Headers:    amqpside.Table{"CC": []any{"app"}, "pad": strings.Repeat("x", padding)},
			Properties: amqpside.Properties{UserID: "someone", Expiration: "1", Priority: 9, DeliveryMode: 1, Timestamp: time.Unix(7, 0)},
		}}
		sealed := want.Seal("parked")
		if sealed.Headers["CC"] != nil || sealed.UserID != "" || sealed.Expiration != "" || sealed.DeliveryMode != amqpside.Persistent {
			t.Errorf("%s: RabbitMQ would act on the original's properties: %+v", name, sealed.Properties)
		}
		if size := len(amqpside.MarshalValue(sealed.Headers)); size > maxRecordInHeaders {
			t.Errorf("%s: %d bytes of headers", name, size)
		}
		if got, err := OpenEnvelope(sealed); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: it did not come back whole: %v", name, err)
		}
	}
}

func TestForeignMessageIsNoEnvelope(t *testing.T) {
	if _, err := OpenEnvelope(&amqpside.Message{Body: []byte("stray")}); err == nil {
		t.Error("it was opened")
	}
}

func TestTheTapsOwnCountsAreNoPartOfAMessage(t *testing.T) {
	want := amqpside.Table{"kept": true}

	expired := amqpside.Table{"x-delivery-count": int64(1), "x-acquired-count": int64(2), "kept": true}
	expired["x-death"] = []any{amqpside.Table{"queue": Durable().Tap, "reason": "expired", "exchange": "x", "routing-keys": []any{"k"}}}
	e, err := OpenEnvelope(&amqpside.Message{Headers: expired})
	must(t, err)
	if !reflect.DeepEqual(e.Message.Headers, want) {
		t.Errorf("a dead letter has %v", e.Message.Headers)
	}

	p := newPeer(t, 0)
	consumer, err := p.dial(t, 0).Consume(t.Context(), "q", 10)
	must(t, err)
	to := await(t, p.consumers)
	const redelivered = 1
	deliver := method(to.channel, 60, 60, short(to.tag), []byte{0, 0, 0, 0, 0, 0, 0, 1, redelivered}, short("x"), short("k"))
	count := []byte{'l', 0, 0, 0, 0, 0, 0, 0, 1}
	table := slices.Concat(short("x-delivery-count"), count, short("x-acquired-count"), count, short("kept"), []byte{'t', 1})
	p.send(deliver, content(to.channel, append([]byte{hasHeaders >> 8, 0}, long(table)...), nil))
	if d := await(t, consumer.Deliveries()); !reflect.DeepEqual(d.Headers, want) {
		t.Errorf("a redelivery has %v", d.Headers)
	}
}

func TestCheckPolicies(t *testing.T) {
	policy := func(priority int, pattern, key string, value int64) amqpside.Policy {
		return amqpside.Policy{Name: key, Pattern: pattern, ApplyTo: "all", Priority: priority, Definition: amqpside.Table{key: value}}
	}
	ttl, override := policy(3, ".*", "message-ttl", 1), policy(4, `^topicbridge\.`, "max-length", unreachableLength)
	for _, c := range []struct {
		vhost amqpside.Vhost
		want  string
	}{
		{amqpside.Vhost{Policies: []amqpside.Policy{policy(0, "^orders", "max-length", 1), policy(0, "", "ha-params", 2)}}, ""},
		{amqpside.Vhost{Name: "it's", Policies: []amqpside.Policy{ttl}}, `set_policy -p 'it'\''s' --apply-to queues --priority 4`},
		{amqpside.Vhost{Policies: []amqpside.Policy{ttl, override}}, ""},
		{amqpside.Vhost{Policies: []amqpside.Policy{policy(0, "", "delivery-limit", 5)}}, "would set delivery-limit"},
		{amqpside.Vhost{Policies: []amqpside.Policy{override}, OperatorPolicies: []amqpside.Policy{ttl}}, "set_operator_policy"},
	} {
		err := Durable().CheckPolicies(&c.vhost)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.vhost, err, c.want)
		}
	}
}
