package findings

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestMain(m *testing.M) {
	topotest.SeedProperties()
	m.Run()
}

func withOptions(name string, options mapper.QueueOptions) setting {
	return func(_ *amqpside.Vhost, o *mapper.VhostOptions) { o.Queues[name] = options }
}

func promising(words int) setting {
	return func(_ *amqpside.Vhost, o *mapper.VhostOptions) {
		o.Exchanges["x"] = mapper.ExchangeOptions{MaxKeyWords: words}
	}
}

func TestAdviceIsConcreteAndTrue(t *testing.T) {
	const headers, give = `headers x; x - -> q {"a":"1"}`, "words, give this vhost: "
	const noLevel = `headers x; x - -> q {"{":"1"}`
	const pilesUp = `a twin that piles up, cannot be rolled back and blocks switching off (selector_by = "consumer").`
	chain := topotest.Chain{Levels: 12, Endpoints: []string{"q", "Shop.Sales"}}
	consumer := withOptions("q", mapper.QueueOptions{SelectorBy: mapper.ByConsumer})
	capped := withOptions("q", mapper.QueueOptions{MaxSubscriptions: 2})
	var upToEight []string
	for stars := range 8 {
		upToEight = append(upToEight, "x/"+strings.Repeat("*/", stars)+"b")
	}
	for _, c := range []struct {
		topology string
		settings []setting
		kind     *Kind
		want     string // the end of the fix, or "" for no such finding
	}{
		{"topic x; x #.a -> q", nil, hashBeforeLiteral, "at most 8 " + give + `exchange "x" { max_key_words = 8 }`},
		{"topic x; fanout w; w - => x; x #.a -> q", nil, hashBeforeLiteral, give + `exchange "w" { max_key_words = 8 } and exchange "x" { max_key_words = 8 }`},
		{"topic ${x}*; ${x}* #.a -> q", nil, hashBeforeLiteral, `exchange "$${x}*" { max_key_words = 8 } (add literal = true)`},
		{chain.String(), nil, hashBeforeLiteral, give + `exchange "level*" { max_key_words = 14 } and exchange "out" { max_key_words = 14 }`},
		{chain.String() + "; topic level1", nil, hashBeforeLiteral, `exchange "level0*" { max_key_words = 14 } and exchange "level10" { max_key_words = 14 } and exchange "level11" { max_key_words = 14 } and exchange "out" { max_key_words = 14 }`},
		{"topic x; x #.a -> q; x 1.2.3.4.5.6.7.8.9 -> other", []setting{withOptions("q", mapper.QueueOptions{MaxSubscriptions: 8})}, hashBeforeLiteral, `{ max_key_words = 9 } and queue "q" { max_subscriptions = 9 }`},
		{
			"topic x; x #.a -> q; x #.b -> other; x 1.2.3.4.5.6.7.8.9 -> q", []setting{withOptions("other", mapper.QueueOptions{Subscriptions: upToEight})},
			hashBeforeLiteral, `the verdict of queue "other" would be differs. Bind with keys that have no # before a word.`,
		},
		{`topic x; x #.a -> q; headers h; h - -> q {"a":"1"}`, nil, hashBeforeLiteral, give + `exchange "x" { max_key_words = 8 }`},
		{`topic x; x #.a -> q; headers h; h - -> q {"{":"1"}`, nil, hashBeforeLiteral, "No setting makes it exact as it is bound. Bind with keys that have no # before a word."},
		{"topic x; x #.a -> q; x # -> q; fanout y; y - -> q", []setting{capped}, hashBeforeLiteral, ""},

		{"direct x; x a -> q; x b -> q; x c -> q", []setting{capped}, subscriptionLimit, `queue "q" { max_subscriptions = 3 }`},
		{"direct x; x " + strings.Repeat("k", 250) + " -> q", nil, subscriptionLimit, "as it is bound. Bind with fewer, shorter or simpler keys."},
		{"topic x; x #.error -> q", []setting{promising(127)}, subscriptionLimit, "each length takes subscriptions. Or bind with fewer, shorter or simpler keys."},

		{headers, nil, headersByBridge, `cannot be cut over or rolled back (selector_by = "endpoint"), or ` + pilesUp},
		{headers + "; fanout w; w - => x", nil, headersByBridge, "at the cost of " + pilesUp},
		{noLevel + "; topic w; w a.# => x", []setting{withOptions("q", mapper.QueueOptions{MaxSubscriptions: 1})}, headersByBridge, `queue "q" { max_subscriptions = 4 }`},
		{headers + "; fanout w; w - => x", []setting{withOptions("q", mapper.QueueOptions{SelectorBy: mapper.ByEndpoint})}, selectorFallback, "at the cost of " + pilesUp},
		{headers, []setting{consumer}, SelectorPileUp, `exchange "x" { topic = "x/{header.a}" }`},
		{noLevel, []setting{consumer}, SelectorPileUp, `selector_by = "bridge" can be cut over and rolled back.`},

		{`headers x {"alternate-exchange":"y"}; fanout y; x - -> q {"a":"1"}`, []setting{inMode(mapper.Skip)}, Skipped, `{ tap = "all" } /* its alternate exchange then gets nothing */`},
		{"topic x; x a -> q", []setting{inMode(mapper.Drain)}, draining, "once nothing arrives by the default exchange or BCC."},
		{"x-random x; x a -> q", []setting{inMode(mapper.Drain)}, draining, `would be unknown, since exchange "x" is of type x-random, whose routing is not modelled.`},
	} {
		_, found := inspect(t, c.topology, c.settings...)
		got := ""
		if i := slices.IndexFunc(found, func(f Finding) bool { return f.Code == c.kind.Code && f.Object == "q" }); i >= 0 {
			got = found[i].Fix
		}
		if !strings.HasSuffix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%.80s:\ngot  %s\nwant …%s", c.topology, got, c.want)
		}
	}
}

var (
	numberSetting = regexp.MustCompile(`\w+ "([^"]+)" \{ (max_key_words|max_subscriptions) = (\d+) \}`)
	tapSetting    = regexp.MustCompile(`exchange "(\w+)" \{ tap = (.*?) \}`)
	wordSetting   = regexp.MustCompile(`(?:^Set |\()(selector_by|mode) = "(\w+)"`)
	quotedKey     = regexp.MustCompile(`"([^"]*)"`)
)

// follow makes the settings that a finding's fix names, and reports whether there are any.
func follow(f Finding, v *amqpside.Vhost, o mapper.VhostOptions) (followed bool) {
	q := o.Queues[f.Object]
	for _, m := range numberSetting.FindAllStringSubmatch(f.Fix, -1) {
		followed = true
		n, _ := strconv.Atoi(m[3])
		if m[2] == "max_subscriptions" {
			q.MaxSubscriptions = n
			continue
		}
		for _, x := range v.Exchanges {
			if matches, _ := path.Match(m[1], x.Name); matches {
				options := o.Exchanges[x.Name]
				options.MaxKeyWords = n
				o.Exchanges[x.Name] = options
			}
		}
	}
	for _, m := range tapSetting.FindAllStringSubmatch(f.Fix, -1) {
		options := o.Exchanges[m[1]]
		followed, options.TapAll, options.TapKeys = true, m[2] == `"all"`, nil
		for _, key := range quotedKey.FindAllStringSubmatch(strings.TrimPrefix(m[2], `"all"`), -1) {
			options.TapKeys = append(options.TapKeys, key[1])
		}
		o.Exchanges[m[1]] = options
	}
	for _, s := range f.Suggestions {
		options := o.Exchanges[s.Exchange]
		followed, options.TopicTemplate = true, s.Topic
		o.Exchanges[s.Exchange] = options
	}
	switch m := wordSetting.FindStringSubmatch(f.Fix); {
	case m == nil || f.Suggestions != nil: // only the first advice is taken
	case f.Code == defaultExchangeOnly.Code: // a step of the move, to be taken whatever the verdict
	case m[1] == "mode":
		followed, q.Mode = true, mapper.Mode(m[2])
	default:
		followed, q.SelectorBy = true, mapper.SelectorBy(m[2])
	}
	o.Queues[f.Object] = q
	return followed
}

func drawEstate(r *rapid.T) (string, mapper.VhostOptions) {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(r, label) }
	var lines []string
	options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{}, Exchanges: map[string]mapper.ExchangeOptions{}}
	for _, name := range []string{"x1", "x2", "x3"} {
		kind := pick("type", "topic", "topic", "topic", "topic", "headers", "headers", "fanout", "x-random")
		lines = append(lines, kind+" "+name+pick("alternate", "", "", "", ` {"alternate-exchange":"x3"}`))
		options.Exchanges[name] = rapid.SampledFrom([]mapper.ExchangeOptions{
			{}, {}, {}, {}, {}, {}, {MaxKeyWords: 3}, {MaxKeyWords: 3}, {KeyTemplate: "{a}.{b}"},
			{KeyTemplate: "{a}.{b}", TopicTemplate: name + "/{b}"}, {TopicTemplate: "acme/{header.h}/{key}"},
		}).Draw(r, "promise")
	}
	lines = append(lines, "headers h", pick("selected", "", `h - -> r {"h":"1"}`), pick("fed", "", "x1 a.# => h", "x1 #.a => h"))
	for range rapid.IntRange(2, 6).Draw(r, "bindings") {
		lines = append(lines, fmt.Sprintf("%s %s %s %s", pick("source", "x1", "x2", "x3"), pick("key", "#.a", "#.b.#", "a.#", "*.b", "#", "*.*.*.*.*.*.*.*.a"),
			pick("to", "-> p", "-> q", "-> r", "=> x2", "=> x3"), pick("arguments", `{"h":"1"}`, `{"g":"1"}`, `{"h":1}`, "{}")))
	}
	for _, name := range []string{"p", "q", "r"} {
		options.Queues[name] = rapid.SampledFrom([]mapper.QueueOptions{
			{}, {}, {MaxSubscriptions: 1}, {MaxSubscriptions: 8}, {SelectorBy: mapper.ByConsumer}, {SelectorBy: mapper.ByConsumer}, {SelectorBy: mapper.ByEndpoint}, {Mode: mapper.Drain}, {Mode: mapper.Skip},
		}).Draw(r, "options")
	}
	return strings.Join(lines, "\n"), options
}

func TestNoAdviceMakesAVerdictWorse(t *testing.T) {
	tried := map[string]bool{}
	rapid.Check(t, func(r *rapid.T) {
		text, options := drawEstate(r)
		topology := topotest.Parse(t, text)
		// Subscriptions that were copied into the config do not follow the planner's.
		if q := topotest.Plan(t, topology, options).Queue("p"); q != nil && q.SelectorBy != mapper.ByEndpoint && rapid.Bool().Draw(r, "copied") {
			q.Options.Subscriptions = append([]string{}, q.Subscriptions...)
			options.Queues["p"] = q.Options
		}
		plan := topotest.Plan(t, topology, options)
		before := prover.Prove(plan, nil)
		found := OfVhost(plan, before, tap.Durable())

		// after follows some findings, and returns the new proofs, or nil if they name no setting.
		after := func(some ...Finding) []prover.Result {
			changed := mapper.VhostOptions{Queues: maps.Clone(options.Queues), Exchanges: maps.Clone(options.Exchanges)}
			some = slices.DeleteFunc(slices.Clone(some), func(f Finding) bool { return !follow(f, plan.Source, changed) })
			if len(some) == 0 {
				return nil
			}
			proofs := prover.Prove(topotest.Plan(t, topology, changed), nil)
			for i, q := range plan.Queues {
				if worse(proofs[i].Verdict, before[i].Verdict) {
					r.Fatalf("%s goes from %s to %s by %+v", q.Name, before[i].Verdict, proofs[i].Verdict, some)
				}
			}
			return proofs
		}
		for _, f := range found {
			if after(f) != nil {
				tried[f.Code] = true
			}
		}
		after(found...)
		for i, q := range plan.Queues {
			advice := slices.DeleteFunc(slices.Clone(found), func(f Finding) bool { return f.Object != q.Name || !f.BarsExact })
			if proofs := after(advice...); proofs != nil && q.Mode != mapper.Drain && before[i].Verdict == prover.Bridged && proofs[i].Verdict != prover.Exact {
				r.Fatalf("%s is still %s after %+v", q.Name, proofs[i].Verdict, advice)
			}
		}
	})
	for _, k := range []*Kind{hashBeforeLiteral, subscriptionLimit, headersByBridge, SelectorPileUp, droppedWord, draining, UntappedDrain, Skipped, pluginExchange} {
		if !tried[k.Code] {
			t.Errorf("no fix of %s was followed", k.Code)
		}
	}
}
