package journal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/internal/journal"
)

// step is a config and a topology that a bridge meets, or a cutover if it has stages.
type step struct {
	rules, live string
	stages      map[string]journal.Stage
	prune       bool
	withoutSEMP bool
}

func to(queue string, stage journal.Stage) map[string]journal.Stage {
	return map[string]journal.Stage{queue: stage}
}

// follow returns the last step's config, and the plans before and after it. A step without
// a topology has the one before it. Every plan goes through its stored form, and a bridge's must come to rest.
func follow(t *testing.T, live string, steps ...step) (w journal.Wanted, before, after *journal.Plan) {
	t.Helper()
	r := newRecords()
	for _, s := range steps {
		if s.live != "" {
			live = s.live
		}
		w = wanted(t, s.rules, "", live)
		w.KeepsTaxonomy = s.withoutSEMP
		cutover := w
		cutover.Stages, cutover.Prune = s.stages, s.prune
		before = after
		next := must(cutover.Next(before))
		must(newProcess(t, r, "").Update(t.Context(), r, func(v *journal.Version, _ journal.Versions) { v.SetPlan(next) }))
		after = newProcess(t, r, "").Versions().Plan()
		if again := must(w.Next(after)); again != after && s.stages == nil {
			t.Fatalf("the plan does not come to rest after %+v:\n%+v, then\n%+v", s, after.Inputs, again.Inputs)
		}
	}
	return w, before, after
}

// describeTwins gives each twin's name and subscriptions, and then the orphans.
func describeTwins(p *journal.Plan) string {
	var parts []string
	for _, q := range p.Queues {
		if p.Stages[q.Name] != "" {
			parts = append(parts, strings.Join(append([]string{q.Endpoint + ":"}, q.Subscriptions...), " "))
		}
	}
	for _, o := range p.Orphans {
		parts = append(parts, "orphan "+o.Twin)
	}
	return strings.Join(parts, "; ")
}

func assertMentions(t *testing.T, what, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func template(exchange, topic string) string {
	return fmt.Sprintf("exchange %q {\nkey = \"{noun}.{verb}\"\ntopic = %q\n}\n", exchange, topic)
}

func TestWhenAConfigMayChangeATemplate(t *testing.T) {
	const (
		live    = "topic x; topic y; x a.b -> q; y c.d -> r"
		returns = `exchange "x" { return = true }`
		tapped  = `exchange "x" { tap = "all" }`
		isOld   = "q: old/a/b; r: y/c/d"
		isNew   = "q: new/b/a; r: y/c/d"

		promised = "topic x; x #.b -> q"
	)
	key := func(template string) string { return fmt.Sprintf("exchange \"x\" { key = %q }", template) }
	older, newer := template("x", "old/{noun}/{verb}"), template("x", "new/{verb}/{noun}")
	first, moved := step{rules: older}, step{rules: older, stages: to("q", journal.Moved)}
	for _, c := range []struct {
		name                string
		steps               []step
		want, kept, refused string
	}{
		{name: "mirrors take one", steps: []step{{}, {rules: newer}}, want: isNew},
		{name: "and another", steps: []step{first, {rules: newer}}, want: isNew},
		{name: "and none", steps: []step{first, {}}, want: "q: x/a/b; r: y/c/d"},
		{name: "a moved queue keeps it", steps: []step{first, moved, {rules: newer}}, want: isOld,
			kept: `exchange "x" keeps the topics "old/{noun}/{verb}", since it feeds what is cut over ("q"): to change them, roll back to mirror`},
		{name: "from a stale config too", steps: []step{first, moved, {}}, want: isOld, kept: "cut over"},
		{name: "or keeps the lack of one", steps: []step{{}, {stages: to("q", journal.Moved)}, {rules: newer}}, want: "q: x/a/b; r: y/c/d", kept: "its default topics"},
		{name: "until it is rolled back", steps: []step{first, moved, {rules: newer, stages: to("q", journal.Mirrored)}, {rules: newer}}, want: isNew},
		{name: "its words may be renamed", steps: []step{first, moved, {rules: strings.ReplaceAll(older, "noun", "thing")}}, want: isOld},
		{name: "of two at once, the free one changes", steps: []step{first, moved, {rules: newer + template("y", "why/{verb}/{noun}")}},
			want: "q: old/a/b; r: why/d/c", kept: `exchange "x"`},
		{name: "an exchange upstream is kept too", steps: []step{{live: "topic x; fanout y; x a.b => y; y - -> q"}, {stages: to("q", journal.Draining)}, {rules: newer}},
			want: "q:", kept: `exchange "x" keeps its default topics`},
		{name: "and one whose alternate feeds it", steps: []step{{live: `topic x {"alternate-exchange":"y"}; fanout y; y - -> q`}, {stages: to("q", journal.Draining)}, {rules: newer}},
			want: "q:", kept: `exchange "x" keeps its default topics`},
		{name: "an exchange that is deleted and declared again keeps it", steps: []step{
			first, {rules: older, stages: to("q", journal.Draining)}, {live: "topic y; queue q; y c.d -> r"}, {live: live}, {stages: to("q", journal.Moved)},
		}, want: isOld, kept: "cut over"},
		{name: "a return path keeps it", steps: []step{{rules: older + returns}, {rules: newer + returns}}, want: isOld, kept: "may use its return path"},
		{name: "though the config lacks it", steps: []step{{rules: older + returns}, {rules: newer}}, want: isOld, kept: "cutover --prune"},
		{name: "until it is pruned", steps: []step{{rules: older + returns}, {rules: newer, prune: true}}, want: isNew},
		{name: "a new return path keeps nothing", steps: []step{first, {rules: newer + returns}}, want: isNew},
		{name: "tap keys keep it", steps: []step{{rules: older + tapped}, {rules: newer + tapped}}, want: isOld, kept: "tap keys"},
		{name: "until a prune", steps: []step{{rules: older + tapped}, {rules: newer + tapped, prune: true}}, want: isNew},

		{name: "a word that is read is not dropped", steps: []step{first, {rules: template("x", "new/{noun}")}}, want: isOld, kept: "have a problem", refused: "drops {verb}"},
		{name: "nor another's topics taken", steps: []step{first, {rules: template("x", "y/{noun}/{verb}")}}, want: isOld, kept: "have a problem", refused: "could be confused"},
		{name: "nor those that another keeps", steps: []step{first, moved, {rules: newer + template("y", "old/{noun}/{verb}")}}, want: isOld,
			kept: "could be confused with topics that another exchange keeps"},
		{name: "a moved queue keeps the promise", steps: []step{{rules: key("{a}.{b}"), live: promised}, {rules: key("{a}.{b}"), stages: to("q", journal.Moved)}, {rules: key("{a}.{b}.{c}")}},
			want: "q: x/*/b", kept: `keeps the promise of keys like "{a}.{b}"`},
		{name: "or the lack of one", steps: []step{{live: "topic x; x a.# -> q"}, {stages: to("q", journal.Moved)}, {rules: key("{a}.{b}")}},
			want: "q: x/a x/a/>", kept: "keys of any shape"},
		{name: "until a prune takes the new one", steps: []step{{live: promised}, {stages: to("q", journal.Moved)}, {rules: key("{a}.{b}"), prune: true}}, want: "q: x/*/b"},
		{name: "a draining queue keeps no promise", steps: []step{{live: promised + "; x #.c -> r"}, {stages: to("q", journal.Draining)}, {rules: key("{a}.{b}")}}, want: "q:; r: x/*/c"},
		{name: "a bridge without SEMP changes none", steps: []step{first, {rules: newer, withoutSEMP: true}}, want: isOld, kept: "without SEMP"},
		{name: "a deleted exchange's topics go to no other", steps: []step{
			{rules: older + returns}, {rules: older + returns, live: "topic y; topic old; queue q; y c.d -> r; old e.f -> s"},
		}, want: "q:; r: y/c/d; s:"},
		{name: "and are its own when it is back", steps: []step{
			{rules: older + returns}, {rules: older + returns, live: "topic y; topic old; queue q; y c.d -> r; old e.f -> s"},
			{rules: older + returns, live: live + "; topic old; old e.f -> s"},
		}, want: isOld + "; s:"},
		{name: "nor do those of one that leads nowhere for a while", steps: []step{
			first, {rules: older, stages: to("q", journal.Draining)}, {rules: older, live: "topic x; topic old; queue q; old e.f -> s"},
		}, want: "q:; s:; orphan r"},
		{name: "until they are pruned", steps: []step{
			{rules: older + returns}, {rules: older + returns, live: "topic old; old e.f -> s"}, {prune: true}, {},
		}, want: "s: old/e/f; orphan q; orphan r"},
		{name: "two may swap", steps: []step{{rules: older + template("y", "new/{verb}/{noun}")}, {rules: newer + template("y", "old/{noun}/{verb}")}}, want: "q: new/b/a; r: old/c/d"},
		{name: "an application's new binding refuses nothing", steps: []step{
			{rules: template("x", "old/{noun}"), live: "topic x; x a.* -> q"}, {rules: template("x", "old/{noun}"), live: "topic x; x a.* -> q; x *.b -> r"},
		}, want: "q: old/a; r:"},
		{name: "an application's new exchange yields to a template", steps: []step{first, {rules: older, live: live + "; topic old; old e.f -> s"}}, want: isOld + "; s:"},
		{name: "and under a glob to one that was there first", steps: []step{
			{rules: template("x*", "old/{noun}/{verb}"), live: "topic x2; x2 a.b -> q"}, {rules: template("x*", "old/{noun}/{verb}"), live: "topic x1; topic x2; x2 a.b -> q; x1 c.d -> r"},
		}, want: "q: old/a/b; r:"},
		{name: "its new template yields to default topics", steps: []step{
			{rules: template("a", "y/{noun}/{verb}")}, {rules: template("a", "y/{noun}/{verb}"), live: live + "; topic a; a e.f -> s"},
		}, want: "q: x/a/b; r: y/c/d; s:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w, before, after := follow(t, live, c.steps...)
			if got := describeTwins(after); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			assertMentions(t, "kept", strings.Join(w.Kept(after), "\n"), c.kept)
			for _, last := range []*journal.Plan{before, after} { // a reload, and a restart
				refused := ""
				if err := w.CheckTemplates(last); err != nil {
					refused = err.Error()
				}
				assertMentions(t, "refused", refused, c.refused)
			}
		})
	}
}

func TestWhenAConfigMayRenameATwin(t *testing.T) {
	const live, returns = "direct x; x a -> q; x b -> r", `exchange "x" { return = true }`
	twin := func(queue, name string) string { return fmt.Sprintf("queue %q { twin = %q }\n", queue, name) }
	one, two := step{rules: twin("q", "one")}, step{rules: twin("q", "two")}
	moved := step{rules: one.rules, stages: to("q", journal.Moved)}
	for _, c := range []struct {
		name       string
		steps      []step
		want, kept string
	}{
		{"a mirror leaves an orphan", []step{{}, one}, "one: x/a; r: x/b; orphan q", ""},
		{"each time", []step{{}, one, two}, "two: x/a; r: x/b; orphan one; orphan q", ""},
		{"and may go back to it", []step{{}, one, {}}, "q: x/a; r: x/b; orphan one", ""},
		{"a moved one keeps its name", []step{one, moved, two}, "one: x/a; r: x/b",
			`queue "q" keeps the twin "one", since it is cut over: to rename it, roll it back to mirror`},
		{"from a stale config too", []step{one, moved, {}}, "one: x/a; r: x/b", "cut over"},
		{"or its default one", []step{{}, {stages: to("q", journal.Moved)}, one}, "q: x/a; r: x/b", "cut over"},
		{"also while its queue is gone", []step{one, {rules: one.rules, stages: to("q", journal.Draining)}, {live: "direct x; x b -> r"}, {live: live}}, "one:; r: x/b", "cut over"},
		{"until it is rolled back", []step{one, moved, {rules: two.rules, stages: to("q", journal.Mirrored)}, two}, "two: x/a; r: x/b; orphan one", ""},
		{"a return path keeps a mirror's", []step{{rules: returns}, {rules: one.rules + returns}}, "q: x/a; r: x/b", "send to it by name"},
		{"another queue's twin is not taken", []step{{}, {rules: twin("q", "r") + twin("r", "q")}}, "q: x/a; r: x/b", `"r" is the twin of queue "r"`},
		{"a bridge without SEMP renames none", []step{one, {rules: two.rules, withoutSEMP: true}}, "one: x/a; r: x/b", "without SEMP"},
		{"nor its orphan", []step{one, two, {rules: two.rules + twin("r", "one")}}, "two: x/a; r: x/b; orphan one", "is an orphan"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w, _, after := follow(t, live, c.steps...)
			if got := describeTwins(after); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			assertMentions(t, "kept", strings.Join(w.Kept(after), "\n"), c.kept)
		})
	}
}

func TestATwinWithAPileIsNeverTakenForAPlainOne(t *testing.T) {
	const (
		live        = `headers h; fanout f; h - -> q {"format":"pdf"}`
		planned     = `queue "q" { selector_by = "consumer" }`
		handWritten = `queue "q" { selector = "format = 'pdf'" }`
		levels      = "\nexchange \"h\" { topic = \"h/{header.format}\" }"
		selector    = "format = 'pdf'"
		moved       = "\nqueue \"*\" { mode = \"moved\" }"
	)
	move := func(rules string, then ...step) []step {
		return append([]step{{rules: rules}, {rules: rules, stages: to("q", journal.Moved)}}, then...)
	}
	rebound := step{rules: planned, live: live + "; f - -> q", stages: to("q", journal.Moved)}
	for _, c := range []struct {
		name           string
		steps          []step
		selector, kept string
		hasPile        bool
	}{
		{"a mirror may take header levels", []step{{rules: planned}, {rules: planned + levels}}, "", "", false},
		{"a moved twin may not", move(planned, step{rules: planned + levels + moved}), selector, `selector passed over ("q"): to change them, move its consumers to a new queue`, true},
		{"nor leave it to the bridge", move(planned, step{rules: moved}), selector, "", true},
		{"nor lose a hand-written one", move(handWritten, step{rules: moved}), selector, "keeps the selector", true},
		{"new bindings do not hide the pile", move(planned, rebound, step{rules: planned}), "", "no longer give its consumers a selector", true},
		{"it goes with the queue", move(planned, rebound, step{rules: `queue "q" { mode = "skip" }`, stages: to("q", journal.Skipped)}), "", "", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w, _, after := follow(t, live, c.steps...)
			if got := after.Queue("q").Twin().Selector; got != c.selector || after.HasPile("q") != c.hasPile {
				t.Errorf("the selector is %q, and a pile %v", got, after.HasPile("q"))
			}
			assertMentions(t, "kept", strings.Join(w.Kept(after), "\n"), c.kept)
		})
	}
}
