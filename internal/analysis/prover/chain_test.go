package prover_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

func TestLongChainsAreDecided(t *testing.T) {
	endpoints := []string{"Billing", "Shop.Sales"}
	plain := topotest.Chain{Levels: 28, Endpoints: endpoints}
	for name, c := range map[string]struct {
		chain   topotest.Chain
		options mapper.VhostOptions
		want    string // of Shop.Sales; the levels' own queues are exact
	}{
		"no promise":          {plain, mapper.VhostOptions{}, `bridged missing exchange "out", key "a.a.a.a.a.a.a.Shop.Sales"`},
		"a promise":           {plain, plain.Promising(30), "exact"},
		"a promise too large": {plain, plain.Promising(70), "bridged"},
		"a promise at the end only": {
			plain, topotest.Chain{}.Promising(30), `bridged missing exchange "level27", key "` + strings.Repeat("a.", 27) + `0.Shop.Sales"`,
		},
		"60 levels": {topotest.Chain{Levels: 60, Endpoints: endpoints}, topotest.Chain{Levels: 60}.Promising(62), "exact"},
		"backwards": {topotest.Chain{Levels: 28, Endpoints: endpoints, Backwards: true}, plain.Promising(30), "exact"},
		"closed":    {topotest.Chain{Levels: 28, Endpoints: endpoints, Closed: true}, plain.Promising(30), "exact"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := topotest.Plan(t, topotest.Parse(t, c.chain.String()), c.options)
			for i, result := range prover.Prove(plan, nil) {
				queue, want := plan.Queues[i].Name, "exact"
				if queue == "Shop.Sales" {
					want = c.want
				}
				if got := describe(result); queue != "Billing" && !strings.HasPrefix(got, want) {
					t.Errorf("%s: got %s, want %s", queue, got, want)
				}
			}
		})
	}
}

// Each of these has some 2^28 routes to its end, which together take every key.
func TestChainsThatForkAndJoinAreDecided(t *testing.T) {
	const levels = 28
	for name, chain := range map[string]topotest.Chain{
		"by a second binding": {Extra: "THIS KEY(*) => NEXT", Closed: true},
		"by a side exchange":  {Extra: "fanout THIS-side; THIS KEY(*) => THIS-side; THIS-side - => NEXT", Backwards: true},
		"by the alternate":    {Extra: "THIS KEY(1) => NEXT", Alternate: "NEXT", Closed: true},
	} {
		chain.Levels = levels
		topology := topotest.Parse(t, chain.String()+"; out "+strings.Repeat("*.", levels)+"end -> q")
		options := mapper.VhostOptions{Queues: map[string]mapper.QueueOptions{}}
		for i := range levels {
			options.Queues[chain.Exchange(i)] = mapper.QueueOptions{Mode: mapper.Skip}
		}
		options.Queues["q"] = mapper.QueueOptions{Subscriptions: []string{"l*/" + strings.Repeat("*/", levels) + "end", "out/" + strings.Repeat("*/", levels) + "end"}}
		results := prover.Prove(topotest.Plan(t, topology, options), nil)
		if got := describe(results[len(results)-1]); got != "exact" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func drawChain(r *rapid.T) (topotest.Chain, string) {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(r, label) }
	chain := topotest.Chain{
		Levels: rapid.IntRange(1, 3).Draw(r, "levels"), Endpoints: []string{pick("endpoint", "e", "e.e", "0")},
		Backwards: rapid.Bool().Draw(r, "backwards"), Closed: rapid.Bool().Draw(r, "closed"),
		Alternate: pick("alternate", "", "", "NEXT", "out", "level00"),
		Extra:     pick("extra", "", "THIS KEY(1) => NEXT", "THIS KEY(e) => out", "NEXT KEY(1) => THIS", "NEXT #.e => THIS", "THIS KEY(e) -> q"),
	}
	last := chain.Exchange(rapid.IntRange(0, chain.Levels).Draw(r, "last"))
	return chain, fmt.Sprintf("%s\n%s %s -> q", chain, last, pick("key", "#.e", "#.e.e", "*.1.#", "#", "#.0.#"))
}

func TestProverAgreesWithBruteForceOnChains(t *testing.T) {
	verdicts := map[prover.Verdict]int{}
	rapid.Check(t, func(r *rapid.T) {
		chain, text := drawChain(r)
		all := messages{words: []string{"0", "1", "e", "z"}, maxWords: 4}
		all.exchanges = slices.Clone(chain.Endpoints)
		for i := range chain.Levels + 1 {
			all.exchanges = append(all.exchanges, chain.Exchange(i))
		}
		judge := func(o mapper.QueueOptions) []string {
			plan := all.plan(t, text, o)
			verdicts[all.assertAgreement(r, plan)]++
			return plan.Queue("q").Subscriptions
		}
		planned := judge(mapper.QueueOptions{MaxSubscriptions: rapid.SampledFrom([]int{0, 0, 3}).Draw(r, "cap")})
		if len(planned) == 0 {
			return
		}
		mutated, i := slices.Clone(planned), rapid.IntRange(0, len(planned)-1).Draw(r, "mutated")
		swap := rapid.SampledFrom([][2]string{{"/0", "/*"}, {"/*", "/0"}, {"/0", "/1"}, {"/>", "/*"}, {"/e", "/>"}}).Draw(r, "mutation")
		if changed := strings.Replace(mutated[i], swap[0], swap[1], 1); !strings.Contains(changed, ">/") {
			mutated[i] = changed
		}
		judge(mapper.QueueOptions{Subscriptions: mutated})
	})
	if len(verdicts) != 3 {
		t.Errorf("the chains did not give every verdict: %v", verdicts)
	}
}
