package prover_test

import (
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// proveWith judges the queue q. Each template is "exchange key topic", with "-" for one
// that is left out. With no subscriptions, the twin has the planner's.
func proveWith(t *testing.T, topology, templates string, q mapper.QueueOptions) prover.Result {
	t.Helper()
	options := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"short": {MaxKeyWords: 2}}, Queues: map[string]mapper.QueueOptions{"q": q}}
	for template := range strings.SplitSeq(templates, ";") {
		if fields := strings.Fields(template); len(fields) > 0 {
			options.Exchanges[fields[0]] = mapper.ExchangeOptions{KeyTemplate: strings.TrimPrefix(fields[1], "-"), TopicTemplate: strings.TrimPrefix(fields[2], "-")}
		}
	}
	results := prover.Prove(topotest.Plan(t, topotest.Parse(t, topology), options), nil)
	return results[len(results)-1]
}

func subscribedTo(text string) mapper.QueueOptions {
	if text == "" {
		return mapper.QueueOptions{}
	}
	return mapper.QueueOptions{Subscriptions: strings.Fields(text)}
}

func TestVerdictsUnderTemplates(t *testing.T) {
	const (
		orders  = "x {noun}.{verb}.{region} acme/{region}/{noun}/v1/{verb}"
		leading = "x {a}.{b} {b}/end/{a}/of/it"
		docs    = "x - docs/{header.h}"
	)
	for _, c := range []struct{ topology, templates, subscriptions, want string }{
		{"topic x; x #.eu -> q", orders, "", "exact"},
		{"topic x; x #.eu -> q", orders, "acme/eu/>", "exact"},
		{"topic x; x #.eu -> q", orders, "acme/eu*/*/v*/*", `differs extra exchange "x", key "a.a.eua"`},
		{"topic x; x #.eu -> q", orders, "acme/eu/*/v2/* acme/eu/*/v1 acme/eu/*/v1/*/>", `differs missing exchange "x", key "a.a.eu"`},
		{"topic x; x #.eu -> q", orders, "acme/eu/> !acme/*/*/*/paid", `differs missing exchange "x", key "a.paid.eu"`},
		{"topic x; x a.b -> q", orders, "nowhere", "exact"},
		{"topic x; x #.eu -> q", "x {a}.{b} -", "x/*/eu", "exact"},
		{"topic x; x # -> q", "x order.{b} -", "x/order/*", "exact"},
		{"topic x; x *.paid -> q", "x order.{b} t/{b}", "t/paid", "exact"},
		{"topic x; x *.error -> q", "x - logs/{key}", "logs/*/error/>", `differs extra exchange "x", key "a.error.a"`},
		{"topic x; x a.b -> q", "x {a}.{dropped} t/{a}", "", `bridged missing exchange "x", key "a.b"`},
		{"topic x; x a.b -> q", "x {a}.{dropped} t/{a}", "t/a", `differs extra exchange "x", key "a.a"`},
		{"topic x; topic y; y *.b => x; x a.# -> q", "x {a} t/{a}; y {a}.{b} t/{b}/{a}", "t/a t/b/a", "exact"},
		{"topic x; topic y; x a -> q", "x {a} t/{a}; y {a}.{b} t/{b}/{a}", "t/a t/a/>", `differs extra exchange "y", key "a.a"`},

		{"topic x; x *.$b -> q", leading, "%24b/end/*/of/it", "exact"},
		{"topic x; x *.$b -> q", leading, "$b/end/*/of/it", `differs missing exchange "x", key "a.$b"`},
		{"topic x; x $b.* -> q", leading, "*/end/$b/of/it", "exact"},
		{"topic x; x # -> q", leading, "*/end/*/of/it !%5*/end/>", `differs missing exchange "x", key "a._a"`},

		{`headers x; x - -> q {"h":"pdf"}`, docs, "docs/pdf", "exact"},
		{`headers x; x - -> q {"h":"pdf"}`, docs, "docs/pdf*", `differs extra exchange "x", key "", headers {"h":"pdfa"}`},
		{`headers x; x - -> q {"h":"1"}`, docs, "docs/1 docs/=1", `differs extra exchange "x", key "", headers {"h":1}`},
		{`headers x; x - -> q {"h":1}`, docs, "docs/=1", "exact"},
		{`headers x; x - -> q {"h":1}`, docs, "docs/=1*", `differs extra exchange "x", key "", headers {"h":1.0}`},
		{`headers x; x - -> q {"h":true}`, docs, "docs/=t*", "unknown no difference was found, but subscription docs/=t* tests how"},
		{`headers x; x - -> q {"h":null}`, docs, "docs/* !docs/-", "exact"},
		{`headers x; x - -> q {"h":null}`, docs, "docs/*", `differs extra exchange "x", key ""`},
		{`headers x; x - -> q {"h":null}`, docs, "docs/* !docs/-* !docs/=null", `differs missing exchange "x", key "", headers {"h":null}`},
		{`headers x; x - -> q {"h":null}`, docs, "docs/* !docs/- !docs/%C3*", `differs missing exchange "x", key "", headers {"h":`},
		{`headers x; x - -> q {"h":"a","g":"b"}`, docs, "", `bridged missing exchange "x", key "", headers {"g":"b","h":"a"}`},

		// A promise does not bind what passes through.
		{`x-delayed-message d {"x-delayed-type":"topic"}; topic x; x # => d; d a.b -> q`, "d {a} -", "", `bridged early exchange "x", key "a.b"`},
		{`x-delayed-message short {"x-delayed-type":"topic"}; topic x; x # => short; short a.b.c -> q`, "", "", `bridged early exchange "x", key "a.b.c"`},
		{`x-delayed-message d {"x-delayed-type":"topic"}; d # -> q`, "d k.{a} -", "", `bridged early exchange "d", key "k.a"`},
		{`x-delayed-message d {"x-delayed-type":"topic"}; d a.b -> q`, "d {a} -", "", "exact"},
		// Nor what RabbitMQ itself publishes.
		{"amq.rabbitmq.event queue.created -> q", "amq.rabbitmq.event {a}.{b}.{c} -", "", `bridged missing exchange "amq.rabbitmq.event", key "queue.created"`},
	} {
		if got := describe(proveWith(t, c.topology, c.templates, subscribedTo(c.subscriptions))); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s with %s and %q\ngot  %s\nwant %s", c.topology, c.templates, c.subscriptions, got, c.want)
		}
	}
}

func TestEveryPrefixOfAPresentHeaderIsNeeded(t *testing.T) {
	const starts = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%="
	prove := func(starts string) prover.Result {
		var q mapper.QueueOptions
		for _, start := range starts {
			q.Subscriptions = append(q.Subscriptions, "docs/"+string(start)+"*")
		}
		return proveWith(t, `headers x; x - -> q {"h":null}`, "x - docs/{header.h}", q)
	}
	if got := prove(starts); got.Verdict != prover.Exact {
		t.Errorf("with every prefix: %s", describe(got))
	}
	for i, start := range starts {
		got := prove(starts[:i] + starts[i+1:])
		if got.Verdict != prover.Differs || !strings.HasPrefix(got.Witness.Topic, "docs/"+string(start)) {
			t.Errorf("without %c: %s", start, describe(got))
		}
	}
}

func TestDeadLettersThatBreakAPromise(t *testing.T) {
	const (
		dead    = "topic x; topic dlx; dlx # -> q; "
		keeps   = `queue a {"x-dead-letter-exchange":"dlx"}; `
		promise = "dlx {a}.{b} dead/{b}/{a}"
	)
	rekeys := func(exchange, key string) string {
		return `queue b {"x-dead-letter-exchange":"` + exchange + `","x-dead-letter-routing-key":"` + key + `"}; `
	}
	for _, c := range []struct{ topology, templates, want, reason string }{
		{dead + rekeys("dlx", "too.late"), promise, "exact", ""},
		{dead + rekeys("dlx", "late"), promise, `bridged missing exchange "dlx", key "late"`, `queue "b" dead-letters to exchange "dlx" with the key "late"`},
		{dead + rekeys("dlx", "late"), "dlx - dead/{key}", "exact", ""},
		{"topic dlx; dlx a.* -> q; " + rekeys("dlx", "late"), promise, "exact", ""},
		{"topic short; short #.z -> q; " + rekeys("short", "a.b.z"), "", `bridged missing exchange "short", key "a.b.z"`, `queue "b"`},
		{dead + keeps + "x *.paid -> a", promise, "exact", ""},
		{dead + keeps + "x paid.# -> a", promise, `bridged missing exchange "dlx", key "paid"`, "dead letters keep their keys"},
		{dead + keeps + "x paid.# -> a", promise + "; x {a}.{b} -", "exact", ""},
		{dead + keeps + rekeys("x", "paid") + "x paid.# -> a", promise + "; x {a}.{b} -", `bridged missing exchange "dlx", key "paid"`, "dead letters keep"},
		{dead + keeps + rekeys("", "a"), promise, `bridged missing exchange "dlx", key "a"`, `queue "a"`},
		{dead + keeps, promise, `bridged missing exchange "dlx", key "a"`, `queue "a" dead-letters to exchange "dlx" with the key "a"`},
		{dead + keeps, "dlx {queue} dead/{queue}", "exact", ""},
		{dead + keeps + "amq.rabbitmq.event a.b.c -> a", promise + "; amq.rabbitmq.event {a}.{b} -", `bridged missing exchange "dlx", key "a.b.c"`, "dead letters keep"},
		{dead + keeps + "x-consistent-hash hash; hash 1.1 -> a", promise, `bridged missing exchange "dlx", key ""`, "dead letters keep"},
	} {
		got := proveWith(t, c.topology, c.templates, mapper.QueueOptions{})
		if describe(got) != c.want || !strings.HasPrefix(got.Reason, c.reason) || (got.Cause == prover.StrayDeadLetters) != (c.reason != "") {
			t.Errorf("%s with %s\ngot  %s: %s\nwant %s: %s", c.topology, c.templates, describe(got), got.Reason, c.want, c.reason)
		}
	}
}
