package journal_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
)

// describe gives each twin's stage and binding keys, and then the orphans.
func describe(p *journal.Plan) string {
	var parts []string
	bindings := p.LegacyBindings()
	for _, queue := range slices.Sorted(maps.Keys(p.Stages)) {
		part := fmt.Sprint(queue, " ", p.Stages[queue])
		for _, b := range bindings[queue] {
			part += " " + b.RoutingKey
		}
		parts = append(parts, part)
	}
	for _, o := range p.Orphans {
		parts = append(parts, fmt.Sprint("orphan ", o.Queue, " ", o.Stage))
	}
	return strings.Join(parts, "; ")
}

func TestWhatAConfigCanAndCannotChange(t *testing.T) {
	const (
		both    = "direct x; x a -> q; x b -> q"
		onlyA   = "direct x; x a -> q"
		unbound = "direct x; queue q"
		gone    = "direct x"
		skip    = `queue "q" { mode = "skip" }`
	)
	type then struct{ rules, file, live string }
	for _, c := range []struct {
		name  string
		stage journal.Stage // of q, which has both bindings
		steps []then
		want  string
	}{
		{"an old file takes no binding away", journal.Mirrored, []then{{"", onlyA, both}}, "q mirrored a b"},
		{"nor a queue", journal.Mirrored, []then{{"", gone, both}}, "q mirrored a b"},
		{"a file adds nothing that is not live", journal.Mirrored, []then{{"", both + "; x c -> q", onlyA}}, "q mirrored a"},
		{"what is only live is drift", journal.Mirrored, []then{{"", both, both + "; x c -> q; x c -> new"}}, "q mirrored a b"},
		{"unless it replaces a binding", journal.Mirrored, []then{{"", both, both + "; x c -> q"}, {"", both, onlyA + "; x c -> q"}}, "q mirrored a c"},
		{"without a file it is followed", journal.Mirrored, []then{{"", "", both + "; x c -> new"}}, "new mirrored c; q mirrored a b"},
		{"a deleted queue is an orphan", journal.Mirrored, []then{{"", both, gone}, {"", "", gone}}, "orphan q mirrored"},
		{"so is a skipped one", journal.Mirrored, []then{{skip, both, both}}, "orphan q mirrored"},
		{"it comes back at its stage", journal.Mirrored, []then{{skip, "", both}, {`queue "q" { mode = "drain" }`, "", both}}, "q mirrored a b"},
		{"a draining one too", journal.Draining, []then{{"", "", gone}, {"", gone, onlyA}}, "q draining"},
		{"a mode changes no stage", journal.Mirrored, []then{{`queue "q" { mode = "moved" }`, both, both}}, "q mirrored a b"},
		{"skip does not stop a drain", journal.Draining, []then{{skip, both, both}}, "q draining a b"},
		{"nor give up a moved queue", journal.Moved, []then{{skip, both, unbound}}, "q moved a b"},
		{"which needs no file, queue or exchange", journal.Moved, []then{{"", "", "direct y"}}, "q moved a b"},
		{"an old file takes nothing from it", journal.Moved, []then{{"", onlyA, unbound}}, "q moved a b"},
		{"a new file adds to it", journal.Moved, []then{{"", both + "; x c -> q", unbound}}, "q moved a b c"},
		{"a new live binding is the drain's", journal.Moved, []then{{"", "", unbound + "; x c -> q"}}, "q moved a b"},
		{"unless the tap alone feeds the twin", journal.Adopted, []then{{"", "", both + "; x c -> q"}}, "q adopted a b c"},
		{"a queue that turns up is not taken for moved", journal.Moved, []then{{`queue "*" { mode = "moved" }`, "", unbound + "; x c -> new"}}, "new mirrored c; q moved a b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			first := wanted(t, "", both, both)
			p := at(first, must(first.Next(nil)), "q", c.stage)
			for _, step := range c.steps {
				w := wanted(t, step.rules, step.file, step.live)
				p = must(w.Next(p))
				if again := must(w.Next(p)); again != p {
					t.Errorf("the plan does not come to rest: %s, then %s", describe(p), describe(again))
				}
			}
			if got := describe(p); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			for _, queue := range p.Tapped() {
				if missing := journal.Without(p.LegacyBindings()[queue], p.Tap); len(missing) > 0 {
					t.Errorf("the tap lacks %v", missing)
				}
			}
		})
	}
}

func TestAMovedQueueTakesItsLiveBindingsAndNoOldFileBringsOthersBack(t *testing.T) {
	const file, live = "direct x; x old -> q; x kept -> q", "direct x; x kept -> q; x new -> q"
	w := wanted(t, "", file, live)
	p := at(w, must(wanted(t, "", file, file).Next(nil)), "q", journal.Draining, journal.Moving)
	p = must(wanted(t, "", file, "direct x").Next(p))
	if got := describe(p); got != "q moving kept new" {
		t.Errorf("got %q", got)
	}
	pruning := wanted(t, "", file, "direct x")
	pruning.Prune = true
	if got := describe(at(pruning, p, "q", journal.Moved)); got != "q moved kept" {
		t.Errorf("pruned, it is %q", got)
	}
}

func TestAStaleConfigKeepsWhatClientsOnTheTargetRelyOn(t *testing.T) {
	current := wanted(t, "naming { root = \"new\" }\nexchange \"x\" { return = true }\nqueue \"q\" {\nmode = \"drain\"\nowner = \"app\"\n}", "", shop)
	p := must(wanted(t, `queue "q" { mirror_ttl = "1s" }`, "", shop).Next(must(current.Next(nil))))
	if q := p.Queue("q"); p.Return == nil || p.Exchange("x").Topic != "new/x" || q.Options.Owner != "app" || q.Options.MirrorTTL != 0 {
		t.Errorf("got %+v, with %+v", p.VhostPlan, q)
	}
}

func TestWhichTwinsAChangeLeavesBlind(t *testing.T) {
	const before = `direct x {"alternate-exchange":"ae"}; fanout ae; fanout y; fanout z; x a -> q; x b -> q; ae - -> rest; y - -> far; y - -> draining; y - -> moved`
	first := wanted(t, "", "", before)
	p := at(first, at(first, must(first.Next(nil)), "draining", journal.Draining), "moved", journal.Moved)
	for _, c := range []struct{ file, live, want string }{
		{"", before, ""},
		{"", before + "; x c -> q", "q"},
		{"", before + "; x c -> new", "new"},
		{"", before + "; x c -> draining; x c -> moved; x c -> amq.gen-1", ""},
		{"", before + "; z - => y", "far moved"},
		{"", strings.Replace(before, "x b -> q;", "", 1), "rest"},
		{before, before + "; x c -> q; x c -> new", "new q"},
	} {
		w := wanted(t, "", c.file, c.live)
		if got := strings.Join(w.Unseen(p, must(w.Next(p))), " "); got != c.want {
			t.Errorf("%s: %q, want %q", strings.TrimPrefix(c.live, before), got, c.want)
		}
	}
}
