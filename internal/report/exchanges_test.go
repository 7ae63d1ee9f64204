package report

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/services"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func estateOf(t *testing.T, topology *amqpside.Topology, configLines ...string) *estate.Estate {
	t.Helper()
	path := filepath.Join(t.TempDir(), "topicbridge.hcl")
	if err := os.WriteFile(path, []byte(strings.Join(configLines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := estate.LoadConfig(path)
	if err != nil {
		t.Fatalf("%v in\n%s", err, strings.Join(configLines, "\n"))
	}
	e, err := estate.New(c, topology)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// pasteSuggestions requires every queue that has a selector to be exact without one, once the suggested config is pasted.
func pasteSuggestions(t *testing.T, topology *amqpside.Topology) (pasted int) {
	t.Helper()
	before := New(estateOf(t, topology), nil).Vhosts[0]
	after := New(estateOf(t, topology, before.SuggestedConfig...), nil).Vhosts[0]
	for i, q := range before.Queues {
		if q.Selector == "" {
			continue
		}
		pasted++
		if now := after.Queues[i]; now.Verdict != prover.Exact || now.Selector != "" {
			t.Errorf("%q is %s with the selector %q after\n%s", q.Name, now.Verdict, now.Selector, strings.Join(before.SuggestedConfig, "\n"))
		}
	}
	if after.SuggestedConfig != nil {
		t.Errorf("there is more to paste: %q", after.SuggestedConfig)
	}
	return pasted
}

func TestPastingTheSuggestedConfigMakesTheExampleExact(t *testing.T) {
	definitions, err := os.ReadFile("../../configs/taxonomy.json")
	if err != nil {
		t.Fatal(err)
	}
	topology, err := amqpside.ReadDefinitions(bytes.NewReader(definitions), "")
	if err != nil {
		t.Fatal(err)
	}
	if pasted := pasteSuggestions(t, topology); pasted != 2 {
		t.Errorf("%d selectors were replaced, want 2", pasted)
	}
}

func TestTheSuggestedConfigHoldsAnyName(t *testing.T) {
	for _, name := range append([]string{"*", "?x", "#x", "$${a}", "%{a}", "a/b", "\u0085"}, hostileNames...) {
		topology := topotest.Parse(t, `headers x; x - -> q; topic other; other #.a -> bystander`)
		v := &topology.Vhosts[0]
		header := strings.NewReplacer("{", "", "}", "").Replace(strings.ToValidUTF8(name, "?"))
		v.Exchanges[slices.IndexFunc(v.Exchanges, func(x amqpside.Exchange) bool { return x.Name == "x" })].Name = name
		slices.SortFunc(v.Exchanges, func(a, b amqpside.Exchange) int { return strings.Compare(a.Name, b.Name) })
		b := &v.Bindings[slices.IndexFunc(v.Bindings, func(b amqpside.Binding) bool { return b.Source == "x" })]
		b.Source, b.Arguments = name, amqpside.Table{header: "1"}
		if pasteSuggestions(t, topology) != 1 {
			t.Errorf("%q has no selector to replace", name)
		}
	}
}

const (
	taxonomy = `topic orders; topic logs; headers docs; topic acme; headers legacy
		orders #.eu -> billing; logs *.error -> alerts; docs - -> pdf {"format":"pdf"}; acme a -> stray; legacy - -> old {"a":"1"}`
	taxonomyConfig = `naming { root = "prod" }
		exchange "orders" {
		  key   = "{noun}.{verb}.{region}"
		  topic = "acme/{region}/{noun}"
		}
		exchange "logs" { topic = "log/v1/{key}" }
		exchange "docs" { topic = "doc/{header.format}" }
		queue "billing" { twin = "q.billing" }
		queue "old" { selector_by = "consumer" }
		`
)

func TestReportsFollowTemplates(t *testing.T) {
	r := New(estateOf(t, topotest.Parse(t, taxonomy), taxonomyConfig), nil)
	compareGolden(t, "templates.txt", render(t, r.WriteText))
	compareGolden(t, "templates.md", render(t, r.WriteMarkdown))

	// A program that knows only the released fields must never take a template's stem for a topic.
	var got []string
	for _, x := range r.Vhosts[0].Exchanges {
		got = append(got, strings.Join([]string{x.Name, x.Topic, x.TopicTemplate, x.KeyTemplate, x.ConfusedWith}, "|"))
	}
	want := []string{
		"acme||||orders", "docs||prod/doc/{header.format}||", "legacy|prod/legacy|||",
		"logs|prod/log/v1|prod/log/v1/{key}||", "orders||prod/acme/{region}/{noun}|{noun}.{verb}.{region}|",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAVerdictShowsTheBindingsThatThePromiseLeavesOut(t *testing.T) {
	e := estateOf(t, topotest.Parse(t, "topic x; x a.b.c -> q; x a.* -> other"), `exchange "x" { key = "{a}.{b}" }`)
	const want = `  ok    other: exact
  ok    q: exact (for promised keys only)
        omitted   binding "a.b.c" from exchange "x" to queue "q" matches no key of the form {a}.{b}`
	if got := render(t, New(e, nil).Verify(prover.Exact).WriteText); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAQueueRestsOnThePromisesUpstreamOfIt(t *testing.T) {
	topology := topotest.Parse(t, `topic first; topic second {"alternate-exchange":"last"}; fanout last; topic aside
		first # => second; second a => first; last - -> q`)
	v := New(estateOf(t, topology, `exchange "first" { key = "{a}" }`, `exchange "aside" { key = "{b}" }`), nil).Vhosts[0]
	want := []string{`keys published to exchange "first" in vhost "/" have the form {a}`}
	if got := v.keyPromises(&v.Queues[0]); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAHandOverFollowsTemplates(t *testing.T) {
	goal := estateOf(t, topotest.Parse(t, taxonomy), taxonomyConfig, `queue "*" { mode = "moved" }`)
	shop := traffic.Client{User: "shop"}
	v := services.Vhost{
		Goal:    goal.Plan.Vhosts[0],
		Usage:   map[string]services.Usage{"billing": consumedBy(0, 1, shop), "old": consumedBy(0, 1, shop)},
		Traffic: &traffic.Vhost{Name: "/", Clients: new(traffic.Clients)},
	}
	for _, exchange := range []string{"acme", "docs", "logs", "orders"} {
		v.Traffic.Clients.Publishes = append(v.Traffic.Clients.Publishes, traffic.Publish{Client: shop, Exchange: exchange, Messages: 1})
	}
	page := handOver(t, NewServices(goal, services.Input{Vhosts: []services.Vhost{v}, Names: goal.Config}), "shop", Flags{})
	page.Procedures = nil
	compareGolden(t, "templates-handover.txt", render(t, page.WriteText))
}
