package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

func templated(exchange, key, topic string) setting {
	return func(_ *amqpside.Vhost, o *mapper.VhostOptions) {
		o.Exchanges[exchange] = mapper.ExchangeOptions{KeyTemplate: key, TopicTemplate: topic}
	}
}

func rooted(_ *amqpside.Vhost, o *mapper.VhostOptions) { o.Naming.Root = "acme/prod" }

func TestFindingsUnderTemplates(t *testing.T) {
	const key, whole = "{noun}.{region}", "acme/{region}/{noun}"
	promised := templated("x", key, whole)
	for _, c := range []struct {
		topology string
		settings []setting
		want     string
	}{
		{"topic x; x #.eu -> q", []setting{promised}, "exact"},
		{"topic x; x #.eu -> q", []setting{templated("x", key, "")}, "exact"},
		{"topic x; x #.eu -> q", []setting{templated("x", "", "acme/{key}")}, "bridged hash-before-literal:q"},
		{"topic x; x #.eu -> q; fanout w; w - => x", []setting{promised}, "bridged hash-before-literal:q"},
		{"topic x; x #.eu -> q", []setting{templated("x", key, "acme/{noun}")}, "bridged dropped-word:q"},
		{"topic x; x #.eu -> q", []setting{templated("x", "", "acme")}, "bridged dropped-word:q"},
		{`headers x; x - -> q {"a":"1","b":"2"}`, []setting{templated("x", "", "acme/{header.a}")}, "bridged header-not-a-level:q"},
		{`headers x; fanout y; x - => y {"a":"1"}; y - -> q`, []setting{templated("x", "", "acme")}, "bridged header-not-a-level:q"},
		{`headers x; topic y; x - => y {"a":"1"}; y #.b -> q`, []setting{templated("x", "", "acme/{header.a}/{key}")}, "bridged hash-before-literal:q"},
		{"topic x; topic acme; x a.b -> other; acme #.a -> q", []setting{promised}, "bridged confused-topics:acme behind-confusion:q"},
		{"topic x; topic idle; x a.b -> q", []setting{promised, templated("idle", "", "acme/{key}")}, "exact confused-topics:idle"},

		{"topic x; x a.b.c -> q; x a.* -> q", []setting{promised}, "exact binding-outside-promise:q"},
		{"direct x; x refund.eu -> q", []setting{templated("x", "order.{region}", "")}, "exact binding-outside-promise:q"},
		{"topic x; x a.b.c -> q; fanout w; w - => x", []setting{promised}, "exact"},
		{`topic x; x # -> q; fanout w; queue work {"x-dead-letter-exchange":"x","x-dead-letter-routing-key":"dead"}; w - -> work`, []setting{promised}, "bridged dead-letters-outside-promise:q"},
		{`topic x; x # -> q; fanout w; queue work {"x-dead-letter-exchange":"x","x-dead-letter-routing-key":"dead.eu"}; w - -> work`, []setting{promised}, "exact"},

		{"topic x; x a -> q", []setting{withOptions("q", mapper.QueueOptions{Twin: "q.sales"})}, "exact"},
		{`headers x; x - -> q {"a":"1"}`, []setting{withOptions("q", mapper.QueueOptions{SelectorBy: mapper.ByEndpoint})}, "exact topic-endpoint:q"},
		{`headers x; x - -> q {"a":"1"}`, []setting{withOptions("q", mapper.QueueOptions{SelectorBy: mapper.ByConsumer}), templated("x", "", "x/{header.a}")}, "exact"},
	} {
		if got := summary(inspect(t, c.topology, c.settings...)); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.topology, got, c.want)
		}
	}
}

func TestAListenerIsToldWhatItsSubscriptionsLeaveOut(t *testing.T) {
	_, found := inspect(t, `headers x; x - -> q {"x-match":"any","a":"1","b":"2"}`,
		templated("x", "", "t/{header.a}"), withOptions("q", mapper.QueueOptions{Mode: mapper.Skip}))
	const want = `They leave out whatever depends on {header.b}, so first add that level to the topic of exchange "x".`
	if len(found) != 1 || !strings.Contains(found[0].Fix, want) {
		t.Errorf("got  %+v\nwant %s", found, want)
	}
}

func TestAnExchangeWithoutTopicsIsNotSaidToLackRoom(t *testing.T) {
	_, found := inspect(t, `headers x; x - -> q {"a":"1"}; topic y; y # -> other`, templated("y", "", "x/{key}"))
	i := slices.IndexFunc(found, func(f Finding) bool { return f.Code == headersByBridge.Code })
	if i < 0 || strings.Contains(found[i].Fix, "no room") {
		t.Errorf("got %+v", found)
	}
}

func TestTheTemplateIsTheFirstAdvice(t *testing.T) {
	const headers, give = `headers x; x - -> q {"b":"1","a":"2"}`, "subscriptions alone route it. Give this vhost: "
	const both = `exchange "x" { topic = "x/{header.a}/{header.b}" }`
	var many []string
	for i := range 30 {
		many = append(many, fmt.Sprintf(`"h%02d":"long-value"`, i))
	}
	for _, c := range []struct {
		topology string
		settings []setting
		want     string // in the first fix for the queue
	}{
		{headers, nil, give + both + ". Or use a selector, at the cost of a twin that cannot be cut over"},
		{headers, []setting{rooted}, give + both},
		{headers, []setting{withOptions("q", mapper.QueueOptions{SelectorBy: mapper.ByEndpoint})}, give + both},
		{headers, []setting{withOptions("q", mapper.QueueOptions{SelectorBy: mapper.ByConsumer})}, give + both},
		{`headers x; x - -> q {"a":1}; x - -> other {"b":true}`, nil, give + both},
		{`headers x; fanout y; x - => y {"a":"1","b":"1"}; y - -> q`, nil, give + both},
		{`headers x {"alternate-exchange":"y"}; fanout y; x - -> other {"a":"1","b":"1"}; y - -> q`, nil, give + both},
		{headers + "; topic w; w a.# => x", nil, give + `exchange "w" { topic = "w/{header.a}/{header.b}/{key}" } and ` + both},
		{headers, []setting{rooted, templated("x", "", "docs/{header.b}/v1")}, give + `exchange "x" { topic = "docs/{header.b}/v1/{header.a}" }`},
		{"topic x; x *.eu -> q", []setting{templated("x", "{noun}.{region}", "acme/{noun}")}, give + `exchange "x" { topic = "acme/{noun}/{region}" }`},
		{`headers _${x}; _${x} - -> q {"a/b.c":"1"}`, []setting{rooted}, give + `exchange "_$${x}" { topic = "%5F$%7Bx%7D/{header.a/b.c}" }`},
		{`headers x; x - -> q {"x-match":"any","a":"1","b":"1"}`, []setting{withOptions("q", mapper.QueueOptions{MaxSubscriptions: 1})}, both + ` and queue "q" { max_subscriptions = 2 }`},

		{`headers x; x - -> q {"{a}":"1"}`, nil, `Header "{a}" cannot be a topic level. Bind it by`},
		{`headers x; x - -> q {"e\u0301":"1"}`, nil, "cannot be a topic level."},
		{"headers x; x - -> q {" + strings.Join(many, ",") + "}", nil, `The topics of exchange "x" have no room for {header.h22}.`},
		{
			headers + "; fanout y; y - -> other", []setting{templated("x", "", "acme/{header.a}"), templated("y", "", "acme/eu/all")},
			`With {header.b} in the topics of exchange "x", exchanges "x" and "y" could both have the topic acme/eu/all.`,
		},
		{
			// Header c would keep y's topics apart too, but is not advised, since other also reads one that cannot be a level.
			headers + `; headers y; y - -> other {"c":"1","{d}":"1"}`, []setting{templated("x", "", "acme/{header.a}"), templated("y", "", "acme/eu/all")},
			`With {header.b} in the topics of exchange "x", exchanges "x" and "y" could both have the topic acme/eu/all.`,
		},
		{headers + "; x - -> other", []setting{withOptions("other", mapper.QueueOptions{Subscriptions: []string{"x"}})}, `the verdict of queue "other" would be differs.`},
	} {
		_, found := inspect(t, c.topology, c.settings...)
		i := slices.IndexFunc(found, func(f Finding) bool { return f.Object == "q" })
		if i < 0 || !strings.Contains(found[i].Fix, c.want) || strings.Contains(found[i].Fix, give) != (found[i].Suggestions != nil) {
			t.Errorf("%.80s:\ngot  %+v\nwant %s", c.topology, found, c.want)
		}
	}
}
