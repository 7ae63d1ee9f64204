package assumptions

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestThePageListsTheTable(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/solace-assumptions.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed, ids []string
	for _, match := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, string(match[1]))
	}
	for _, a := range table {
		if slices.Contains(ids, a.id) || runOf(corner{newRunID(), a.id}.name("q")) == "" {
			t.Errorf("the id %q is taken, or makes no scratch name", a.id)
		}
		ids = append(ids, a.id)
	}
	if !slices.Equal(listed, ids) {
		t.Errorf("the page lists %v\nthe table has %v", listed, ids)
	}
}

func TestAPlanNeedsWhatItUses(t *testing.T) {
	const headers = `headers h; h - -> q {"x-match":"all","kind":"a"}`
	selectorBy := func(place mapper.SelectorBy) mapper.VhostOptions {
		return mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {SelectorBy: place}}}
	}
	always := report(Skipped("no reason"))
	for _, c := range []struct {
		name, topology string
		options        mapper.VhostOptions
		want           []string
	}{
		{name: "literals", topology: "topic x; x a -> q; x b -> q"},
		{name: "wildcards apart", topology: "topic x; x a.# -> q; x b.* -> q", want: []string{"wildcards"}},
		{name: "wildcards that overlap", topology: "topic x; x a.* -> q; x *.b -> q", want: []string{"one-copy", "wildcards"}},
		{name: "a skipped queue", topology: "topic x; x a.* -> q", options: mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {Mode: mapper.Skip}}}},
		{
			name: "an alternate exchange", topology: `direct x {"alternate-exchange":"rest"}; fanout rest; x a -> other; rest - -> q`,
			want: []string{"exception-wins", "wildcards"},
		},
		{
			name: "wildcards that start a topic and end a level", topology: headers,
			options: mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{"q": {Subscriptions: []string{"*/h/=*"}}}},
			want:    []string{"wildcards", "prefix-wildcards", "leading-wildcard"},
		},
		{name: "a selector in the bridge", topology: headers},
		{
			name: "a topic endpoint", topology: headers, options: selectorBy(mapper.ByEndpoint),
			want: []string{"endpoint-starts-empty", "endpoint-keeps-filter", "monitor-shows-filter", "selectors-follow-jms"},
		},
		{name: "a consumer's selector", topology: headers, options: selectorBy(mapper.ByConsumer), want: []string{"wildcards", "queue-selector", "selectors-follow-jms"}},
		{
			name: "a return path", topology: "direct x; x a -> q", options: mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"x": {Return: true}}},
			want: []string{"wildcards", "queue-topic", "link-names-topic", "missing-refuses-watched"},
		},
		{name: "replies", topology: "direct x; x a -> q", options: mapper.VhostOptions{Replies: true}, want: []string{"wildcards", "queue-topic", "reply-topic", "temporary-queue", "link-names-topic", "missing-refuses-watched"}},
		{name: "a TTL", topology: `queue q {"x-message-ttl":5000}`, want: []string{"expired-to-dead-queue"}},
		{name: "a delivery limit", topology: `queue q {"x-queue-type":"quorum","x-delivery-limit":3}`, want: []string{"exhausted-to-dead-queue"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, check := range Skipped("no reason", topotest.Plan(t, topotest.Parse(t, c.topology), c.options)) {
				if check.Needed && !always.of(check.ID).Needed {
					got = append(got, check.ID)
					assertSays(t, check.Consequence, "This affects ")
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("it needs %q, want %q", got, c.want)
			}
		})
	}
}

func TestSkippedNamesAFewQueuesOfAllPlans(t *testing.T) {
	plan := func(topology string) *mapper.VhostPlan {
		return topotest.Plan(t, topotest.Parse(t, topology), mapper.VhostOptions{})
	}
	got := report(Skipped("there is no SEMP", plan("topic x; x * -> a; x k -> literal"), plan("topic x; x * -> b; x * -> c; x * -> d; x * -> e")))
	got.assert(t, outcomes{"": unknown})
	assertSays(t, got.of("wildcards").Observed, "there is no SEMP")
	assertSays(t, got.of("wildcards").Consequence, `"a", "b", "c" and 2 more.`)
	assertSays(t, got.of("queue-selector").Consequence, "None for this plan")
}

func TestListens(t *testing.T) {
	for _, c := range []struct {
		subscriptions []string
		want          bool
	}{
		{[]string{">", "*/>", "*/*/*/*", "#P2P*/>", "", "$SYS/>", "#P2P/QUE/orders", "#P2P/QUE/*", "topicbridge-doctor/>"}, false},
		{[]string{"$topicbridge-doctor/another-run/>", "$*/*"}, false},
		{[]string{"$*/>"}, true},
		{[]string{"$topic*/*/order/a"}, true},
		{[]string{"#P2P/>"}, true},
		{[]string{"#P2P/*/*/*/*/*"}, true},
		{[]string{"#P2P/>", "!#P2P/QUE/topicbridge-doctor/>"}, true},
		{[]string{"#P2P/>", "!#P2P/QUE/topicbridge-doctor/>", "!#P2P/topicbridge-doctor/>"}, false},
		{[]string{"#P2P/>", "!#P2P/QUE/topicbridge-doctor/*/order/>"}, true},
		{[]string{"#P2P/>", "!>"}, true},
		{[]string{"#P2P/>", "$*/>", "!$*/>"}, true},
	} {
		if got := listens(c.subscriptions, "run"); got != c.want {
			t.Errorf("%q: got %t", c.subscriptions, got)
		}
	}
}
