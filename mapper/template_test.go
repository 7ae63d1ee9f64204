package mapper_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// templates gives the exchange x a key and a topic.
func templates(key, topic string) mapper.VhostOptions {
	return mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"x": {KeyTemplate: key, TopicTemplate: topic}}}
}

func TestBadTemplates(t *testing.T) {
	type options = mapper.ExchangeOptions
	for _, c := range []struct {
		options         options
		attribute, want string
	}{
		{options{KeyTemplate: "{a}..{b}"}, "key", "empty word"},
		{options{KeyTemplate: "{a}.{a}"}, "key", "{a} names two words"},
		{options{KeyTemplate: "{a}.*"}, "key", "* belongs in a binding"},
		{options{KeyTemplate: "v{a}"}, "key", "must fill a whole word"},
		{options{KeyTemplate: "{a"}, "key", "neither fixed text nor one name"},
		{options{KeyTemplate: "{key}"}, "key", "no word can have that name"},
		{options{KeyTemplate: "{header.a}"}, "key", "no name for a word"},
		{options{KeyTemplate: strings.Repeat("a.", 127) + "a"}, "key", "more than 127 words"},
		{options{KeyTemplate: "a.b.c", MaxKeyWords: 2}, "key", "max_key_words promises at most 2"},
		{options{TopicTemplate: "a//b"}, "topic", "empty level"},
		{options{TopicTemplate: "a/"}, "topic", "empty level"},
		{options{TopicTemplate: "a/>"}, "topic", "belong in subscriptions"},
		{options{TopicTemplate: "a/\x00"}, "topic", "not printable"},
		{options{TopicTemplate: "a/{}"}, "topic", "neither fixed text nor one name"},
		{options{TopicTemplate: "#a/b"}, "topic", "reserves the topics that start with #"},
		{options{TopicTemplate: strings.Repeat("a", 249) + "/{header.h}"}, "topic", "over Solace's 250 bytes"},
		{options{TopicTemplate: "{key}"}, "topic", "needs a level before it"},
		{options{TopicTemplate: "a/{key}/b"}, "topic", "must come last"},
		{options{TopicTemplate: "a/{header.h}/{header.h}"}, "topic", "has {header.h} twice"},
		{options{TopicTemplate: "a/{header.}"}, "topic", "1 to 255 bytes"},
		{options{TopicTemplate: "a/{header.BCC}"}, "topic", "cannot be a level"},
		{options{TopicTemplate: "a/{b}"}, "topic", "write {header.b} for a header"},
		{options{KeyTemplate: "{a}.{b}", TopicTemplate: "t/{c}"}, "topic", "which are {a}, {b}"},
		{options{KeyTemplate: "{a}", TopicTemplate: "t/{a}/{key}"}, "topic", "{a} would stand twice"},
		{options{KeyTemplate: "{a}.{b}", TopicTemplate: "t/{a}", Return: true}, "topic", "it drops {b}"},
	} {
		_, err := c.options.Template()
		if bad, ok := errors.AsType[*mapper.TemplateError](err); !ok || bad.Attribute != c.attribute || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q of the %s", c.options, err, c.want, c.attribute)
		}
	}
}

func TestTheTopicOfAMessage(t *testing.T) {
	for _, c := range []struct {
		keyTemplate, topicTemplate, key string
		headers                         amqpside.Table
		want                            string
	}{
		{"{a}.{b}", "t/{b}/v1/{a}", "one.two", nil, "t/two/v1/one"},
		{"{a}.{b}", "t/{b}/{a}", "*/.", nil, "t/%/%2A%2F"},
		{"{a}.{b}", "t/{b}", "one.two", nil, "t/two"},
		{"{a}.{b}", "t/{b}/{a}", "one", nil, ""},
		{"{a}", "t/{a}", "", nil, ""},
		{"order.{b}", "t/{b}", "user.new", nil, ""},
		{"{a}", "{a}/t", "$SYS", nil, "%24SYS/t"},
		{"{a}", "t/{key}", "one.two", nil, "t/one/two"},
		{"{a}", "", "one.two", nil, "x/one/two"},
		{"", "t/{key}", "", nil, "t"},
		{"", "t", "any.key", nil, "t"},
		{"", "t/{header.a.b}/{header.c/d}/{key}", "k", amqpside.Table{"a.b": 1}, "t/=1/-/k"},
	} {
		plan := topotest.Plan(t, topotest.Parse(t, "topic x; x # -> q"), templates(c.keyTemplate, c.topicTemplate))
		if got := plan.Exchange("x").TopicOf(c.key, c.headers); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestHeaderLevels(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{"pdf", "pdf"},
		{[]byte("pdf"), "pdf"},
		{"a/b", "a%2Fb"},
		{"", "%"},
		{"-", "%2D"},
		{"=1", "%3D1"},
		{"été", "%C3%A9té"},
		{"1", "1"},
		{int8(1), "=1"},
		{uint32(1), "=1"},
		{float32(1), "=1.0"},
		{math.Copysign(0, -1), "=-0.0"},
		{true, "=true"},
		{nil, "=null"},
		{[]any{}, `={"amqp_type":"array"}`},
	} {
		if got := mapper.EncodeHeader(c.value); got != c.want {
			t.Errorf("%#v: got %q, want %q", c.value, got, c.want)
		}
	}
	for _, level := range []string{mapper.AbsentHeader, "", "=", "=01", "=1e0", "=void", "%41", "-x", "a%"} {
		if value, ok := mapper.DecodeHeader(level); ok {
			t.Errorf("%q is read as %#v, whose level is %q", level, value, mapper.EncodeHeader(value))
		}
	}
}

func headerValues() *rapid.Generator[any] {
	scalars := rapid.OneOf(
		rapid.SampledFrom([]any{nil, true, "", "0", "1", int8(0), int32(1), int64(1), 0.0, math.Copysign(0, -1), float32(1), 1.5, time.Unix(0, 0), time.Unix(1, 0)}),
		rapid.SampledFrom([]any{[]any{}, amqpside.Table{}, amqpside.Table{"a/*": "b"}, amqpside.Decimal{Value: 1}, int64(1<<53 + 1), float64(1 << 53)}),
		rapid.StringN(0, 6, -1).AsAny(),
		rapid.SliceOfN(rapid.Byte(), 0, 6).AsAny(),
		rapid.Int64().AsAny(),
		rapid.Float64().AsAny(),
	)
	return rapid.OneOf(scalars, scalars, rapid.SliceOfN(scalars, 0, 1).AsAny())
}

func TestAHeaderLevelGivesItsValueBack(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		for _, value := range rapid.SliceOfN(headerValues(), 10, 10).Draw(r, "values") {
			level := mapper.EncodeHeader(value)
			if err := topicside.CheckTopic(level); err != nil || strings.ContainsAny(level, "/*>") {
				r.Fatalf("%#v has the level %q: %v", value, level, err)
			}
			back, ok := mapper.DecodeHeader(level)
			if !ok || (back == nil) != (value == nil) || !new(amqpside.Vhost).Satisfies(back, amqpside.Condition{Value: value}) {
				r.Fatalf("%#v comes back from %q as %#v", value, level, back)
			}
		}
	})
}

// The queue "spelt" has a second binding, so that a void argument is written as prefixes.
func TestSubscriptionsHoldEqualWhatTheBrokerDoes(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		values := rapid.SliceOfN(headerValues(), 40, 40).Draw(r, "values")
		topology := topotest.Parse(t, `headers x; x - -> spelt {"x-match":"any","h":null,"g":"v"}; queue q`)
		v := &topology.Vhosts[0]
		v.BrokerVersion = rapid.SampledFrom([]string{"3.12.0", "3.13.0", "4.1.0"}).Draw(r, "version")
		v.Bindings = append(v.Bindings, amqpside.Binding{Source: "x", Destination: "q", Arguments: amqpside.Table{"h": values[0]}})
		plan := topotest.Plan(t, topology, templates("", "t/{header.h}/{header.g}"))
		messages := []amqpside.Message{{Exchange: "x"}}
		for _, value := range values {
			messages = append(messages, amqpside.Message{Exchange: "x", Headers: amqpside.Table{"h": value}})
		}
		if checkEveryMessage(r, plan, messages) <= len(values) {
			r.Fatal("not even the bound value was required to come by topic")
		}
	})
}
