package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
)

func TestALargeEstateIsFoldedUnlessAllIsAskedFor(t *testing.T) {
	t.Parallel()
	r := planFrameworks(t, "")
	r.Flags.Definitions = "frameworks.json"
	text := render(t, r.WriteText)
	screen, _, _ := strings.Cut(text, "\nQueues by framework\n")
	compareGolden(t, "frameworks-screen.txt", screen)
	if lines := strings.Count(screen, "\n"); lines > 24 {
		t.Errorf("the overview has %d lines, which is more than a screen", lines)
	}
	for _, write := range []func(io.Writer) error{r.WriteText, r.WriteMarkdown, r.Verify(prover.Bridged).WriteText} {
		r.All = false
		folded := render(t, write)
		if lines := strings.Count(folded, "\n"); lines > 250 || strings.Contains(folded, "*/*/*") || !strings.Contains(folded, "--all") {
			t.Errorf("the folded report has %d lines:\n%s", lines, folded)
		}
		r.All = true
		whole := render(t, write)
		for _, q := range slices.Concat(r.assess()...) {
			if !strings.Contains(whole, q.Name) {
				t.Errorf("with all, queue %q is missing", q.Name)
			}
		}
		if strings.Contains(whole, "--all") {
			t.Error("with all, something is still folded")
		}
	}
	whole := render(t, r.WriteMarkdown) // it wraps nothing
	for _, q := range slices.Concat(r.assess()...) {
		for _, subscription := range q.Subscriptions {
			if !strings.Contains(whole, literal(subscription)) {
				t.Errorf("with all, subscription %q is missing", subscription)
			}
		}
	}
}

// manyVhosts has queues with a witness or a finding each. Only the last vhost has an error.
func manyVhosts(t *testing.T, vhosts, queues int) *Report {
	t.Helper()
	statements := []string{"topic x"}
	for i := range queues {
		statements = append(statements, fmt.Sprintf(`x #.k%d -> late%[1]d; queue idle%[1]d {"odd%[1]d":1}`, i))
	}
	topology := new(amqpside.Topology)
	for i := range vhosts {
		if i == vhosts-1 {
			statements = append(statements, "x-consistent-hash h; h 1 -> shard")
		}
		v := topotest.Parse(t, strings.Join(statements, "\n")).Vhosts[0]
		v.Name = fmt.Sprintf("v%03d", i)
		topology.Vhosts = append(topology.Vhosts, v)
	}
	return New(estateOf(t, topology), nil)
}

func TestAFoldedReportDoesNotGrowWithTheEstate(t *testing.T) {
	t.Parallel()
	large, larger := manyVhosts(t, 13, 13), manyVhosts(t, 26, 20)
	for name, writer := range map[string]func(*Report) func(io.Writer) error{
		"Markdown": func(r *Report) func(io.Writer) error { return r.WriteMarkdown },
		"verify":   func(r *Report) func(io.Writer) error { return r.Verify(prover.Bridged).WriteText },
	} {
		want, got := render(t, writer(large)), render(t, writer(larger))
		if strings.Count(got, "\n") != strings.Count(want, "\n") {
			t.Errorf("%s grows from\n%s\nto\n%s", name, want, got)
		}
		if !strings.Contains(got, "shard") || !strings.Contains(got, "and 16 more vhosts: --all lists them") {
			t.Errorf("%s hides the worst queue, or how much is hidden:\n%s", name, got)
		}
	}
	if got := render(t, larger.Verify(prover.Exact).WriteText); !strings.Contains(got, "FAIL  and 10 more queues: --all lists them") {
		t.Errorf("hidden failures are not marked:\n%s", got)
	}
	total := 0
	for _, tally := range larger.overview(larger.assess()).Tallies {
		total += tally.Count
	}
	if total != 26*40+1 {
		t.Errorf("the overview counts %d queues", total)
	}
}

func TestTheFirstStepsSuitThePlan(t *testing.T) {
	const (
		audit  = "audit -c c.hcl --for 1h --format json > traffic.json"
		mirror = "apply -c c.hcl|doctor -c c.hcl|run -c c.hcl --apply"
		plan   = "plan -c c.hcl --traffic traffic.json --fail-on "
		waive  = `waive "CODE" { reason = "why it is acceptable" }|`
	)
	for _, c := range []struct {
		topology, config string
		audited          bool
		want             string
	}{
		{"topic x; x a -> q", "", true, mirror},
		{"topic x; x a -> q", "", false, audit + "|" + mirror + "|" + plan + "warning"},
		{"topic x; x a -> q", `queue "q" { mode = "moved" }`, true, "status -c c.hcl"},
		{"topic x; x a -> q", `queue "q" { mode = "skip" }`, false, ""},
		{"topic x; x a -> replies", "", true, "replies = true|" + mirror + "|" + waive + plan + "warning"},
		{"x-consistent-hash x; x 1 -> q", "replies = true", true, plan + "error|" + mirror},
	} {
		r := New(estateOf(t, topotest.Parse(t, c.topology), c.config), nil)
		r.Flags.Config, r.TrafficFiles = "c.hcl", []string{"traffic.json"}
		r.audited, r.knowsRabbitMQ, r.knowsTarget = c.audited, true, true
		var lines []string
		for _, step := range r.overview(r.assess()).Steps {
			lines = slices.Concat(lines, step.Config, step.Commands)
		}
		if got := strings.ReplaceAll(strings.Join(lines, "|"), "topicbridge ", ""); got != c.want {
			t.Errorf("%s with %q:\ngot  %s\nwant %s", c.topology, c.config, got, c.want)
		}
	}
}

func TestTheFirstStepMakesAConfigThatReachesRabbitMQ(t *testing.T) {
	r := sample()
	for _, c := range []struct {
		flags         Flags
		knowsRabbitMQ bool
		want          string
	}{
		{Flags{URLs: []string{"amqp://me@mq"}}, true, "[] [topicbridge init --url amqp://me@mq]"},
		{Flags{URLs: []string{"http://me@mq"}}, false, "target: [] [topicbridge init --url http://me@mq]"},
		{Flags{Definitions: "-"}, false, "[] [topicbridge init -d FILE]"},
		{Flags{Config: "c.hcl", URLs: []string{"amqp://me@mq"}}, true, "source block of c.hcl: [urls "},
		{Flags{Config: "c.hcl"}, true, "target block of c.hcl: [urls "},
		{Flags{Definitions: "d.json"}, false, "[] [topicbridge init -d d.json]"},
		{Flags{Config: "c.hcl"}, false, "source block of c.hcl: [urls "},
	} {
		r.Flags, r.knowsRabbitMQ = c.flags, c.knowsRabbitMQ
		step := r.overview(r.assess()).Steps[0]
		if got := fmt.Sprint(step.Text+" ", step.Config, step.Commands); !strings.Contains(got, c.want) {
			t.Errorf("%+v gives %s", c.flags, got)
		}
	}
}

func TestEachWarningAndErrorHasAHeadline(t *testing.T) {
	needed := 0
	for _, kind := range findings.Catalog {
		if kind.Severity == findings.Info || frameworkOf(kind.Code) != nil {
			continue
		}
		needed++
		if headlines[kind.Code] == "" {
			t.Errorf("%s has no headline", kind.Code)
		}
	}
	if len(headlines) != needed {
		t.Errorf("there are %d headlines for %d codes", len(headlines), needed)
	}
}
