package mapper_test

import (
	"math"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func fieldValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Bool().AsAny(), rapid.Int8().AsAny(), rapid.Uint8().AsAny(), rapid.Int16().AsAny(), rapid.Uint16().AsAny(),
		rapid.Int32().AsAny(), rapid.Uint32().AsAny(), rapid.Int64().AsAny(), rapid.Float32().AsAny(), rapid.Float64().AsAny(),
		awkwardText(3).AsAny(), rapid.Map(awkwardText(3), func(s string) any { return []byte(s) }),
		rapid.Map(rapid.Int64Range(-1e18, 2e18), func(n int64) any { return time.Unix(n, 0) }),
		rapid.SampledFrom([]any{nil, math.Inf(-1), amqpside.Decimal{Scale: 2, Value: -5}, `{"amqp_type":"void"}`}),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(fieldValue(depth-1), 0, 3).AsAny(), table(depth-1, 0).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func table(depth, fewest int) *rapid.Generator[amqpside.Table] {
	names := rapid.OneOf(awkwardText(3), rapid.SampledFrom([]string{"amqp_exchange", "amqp_types", "amqp_h_a_2Db", "a-b"}))
	return rapid.Map(rapid.MapOfN(names, fieldValue(depth), fewest, 5), func(m map[string]any) amqpside.Table { return m })
}

func TestEveryMessageIsRecoverable(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	rapid.Check(t, func(r *rapid.T) {
		text := func() string { return awkwardText(2).Draw(r, "text") }
		m := &amqpside.Message{Exchange: text(), RoutingKey: text(), Headers: table(2, 1).Draw(r, "headers"), Body: []byte(text())}
		m.Properties = amqpside.Properties{
			ContentType: rapid.SampledFrom([]string{"", "text/plain", "é"}).Draw(r, "type"), ContentEncoding: text(),
			DeliveryMode: rapid.Uint8Max(3).Draw(r, "mode"), Priority: rapid.Uint8().Draw(r, "priority"),
			CorrelationID: text(), ReplyTo: text(), MessageID: text(), Type: text(), UserID: text(), AppID: text(),
			Expiration: rapid.SampledFrom([]string{"", "0", "05", "4294967296"}).Draw(r, "expiration"),
			Timestamp:  rapid.SampledFrom([]time.Time{{}, time.Unix(0, 0), time.Unix(17e8, 0), time.Unix(17e17, 0)}).Draw(r, "timestamp"),
		}
		converted := plan.Convert(m)
		for name, value := range converted.Properties {
			switch v := value.(type) {
			case bool, int8, int16, int32, int64, float32, float64:
			case string:
				if !utf8.ValidString(v) || !utf8.ValidString(name) {
					r.Fatalf("property %q = %q cannot be encoded", name, v)
				}
			default:
				r.Fatalf("property %q has type %T", name, v)
			}
		}
		if got, err := mapper.Restore(converted); err != nil || !reflect.DeepEqual(got, m) {
			r.Fatalf("got  %#v, %v\nwant %#v", got, err, m)
		}
	})
}

func TestOnlyTextIsOfferedAsText(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	const binary = "application/octet-stream"
	for _, c := range []struct{ contentType, encoding, body, want string }{
		{"application/json", "UTF-8", "{}", "application/json"},
		{"application/json", "gzip", "ascii by chance", binary},
		{"text/plain", "", "caf\xe9", binary},
		{"text/plain; charset=utf-16", "", "a\x00", binary},
		{"image/png", "", "\x89PNG", "image/png"},
	} {
		m := &amqpside.Message{Properties: amqpside.Properties{ContentType: c.contentType, ContentEncoding: c.encoding}, Body: []byte(c.body)}
		if got := plan.Convert(m).ContentType; got != c.want {
			t.Errorf("%+v: offered as %s", c, got)
		}
	}
}

func TestExpirationNeverShrinksOrTurnsIntoNever(t *testing.T) {
	plan := topotest.Plan(t, topotest.Parse(t, "queue q"), mapper.VhostOptions{})
	for expiration, want := range map[string]time.Duration{"": 0, "0": time.Millisecond, "1500": 1500 * time.Millisecond, "4294967296": 0} {
		if got := plan.Convert(&amqpside.Message{Properties: amqpside.Properties{Expiration: expiration}}).TTL; got != want {
			t.Errorf("expiration %q gives TTL %s, want %s", expiration, got, want)
		}
	}
}
