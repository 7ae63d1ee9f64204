package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
)

// WriteMarkdown writes the report for a pull request or a wiki.
func (r *Report) WriteMarkdown(w io.Writer) error {
	return outline{r, markdownPlanPen{markdownPen{markdown{bufio.NewWriter(w)}}}}.write()
}

type markdownPlanPen struct{ markdownPen }

func (p markdownPlanPen) overview(o overview) {
	p.title("Migration plan: " + o.Scope)
	p.tallies("Readiness", o.Tallies)
	if o.Ready != "" {
		fmt.Fprintf(p, "\n%s\n", labelled(fact{Label: "Ready", Text: o.Ready}))
	}
	fmt.Fprint(p, "\n**Not seen:**\n")
	p.items(o.Unseen)
	p.section(decisionsTitle)
	if len(o.Decisions) == 0 {
		p.paragraph(noDecisions)
	}
	p.table([]string{"Decision", "Queues that wait", "Finding"}, mapped(o.Decisions, func(d decision) []string {
		return []string{sentence(d.Headline), fmt.Sprint(d.Queues), string(d.Severity) + " " + literal(d.Code)}
	}))
	p.aside(o.MoreDecisions)
	p.section(stepsTitle)
	for i, step := range o.Steps {
		fmt.Fprintf(p, "\n%d. %s\n", i+1, sentence(step.Text))
		p.fenced("   ", "hcl", step.Config)
		p.fenced("   ", "sh", step.Commands)
	}
}

func (p markdownPlanPen) verdicts(tallies []tally) { p.tallies("Verdict", tallies) }

func (p markdownPlanPen) tallies(title string, tallies []tally) {
	p.table([]string{title, "Queues", "Meaning"}, mapped(tallies, func(t tally) []string {
		return []string{t.Category, fmt.Sprint(t.Count), t.Meaning}
	}))
}

func (p markdownPlanPen) frameworks(uses []frameworkUse) {
	p.table([]string{"Framework", "Queues", "Outlook"}, mapped(uses, func(use frameworkUse) []string {
		return []string{sentence(use.Name), fmt.Sprint(use.Queues), sentence(use.Gist)}
	}))
}

func (p markdownPlanPen) findingsHead(g group) {
	fmt.Fprintf(p, "\n### %s: %s (%d)\n", g.Severity, literal(g.Code), len(g.Entries))
}

func (p markdownPlanPen) findingsBody(shared []fact, entries []entry) {
	fmt.Fprintln(p)
	for _, f := range shared {
		fmt.Fprintf(p, "%s\n\n", labelled(f))
	}
	for _, e := range entries {
		fmt.Fprintf(p, "- %s\n", sentence(e.Message))
		p.facts("  ", e.Own)
	}
}

func (p markdownPlanPen) vhost(v Vhost) {
	fmt.Fprintf(p, "\n## Vhost %s to Message VPN %s\n", literal(v.Name), literal(v.VPN))
}

func (p markdownPlanPen) exchanges(exchanges []Exchange) {
	p.table([]string{"Exchange", "Type", "Producers move to", "Links"}, mapped(exchanges, func(x Exchange) []string {
		address := append([]string{factText(x.topicFact())}, mapped(x.keyFacts(), labelled)...)
		return []string{literal(x.Name), sentence(x.kind()), strings.Join(address, "<br>"), cell(x.linkFacts(), labelled)}
	}))
}

func (p markdownPlanPen) queue(q assessedQueue, bindings, attractors []string) {
	fmt.Fprintf(p, "\n### Queue %s: %s\n", literal(q.Name), q.standing())
	if len(bindings)+len(attractors) > 0 {
		p.table([]string{"Bindings", "Subscriptions"}, [][]string{{cell(bindings, literal), cell(attractors, literal)}})
	}
	fmt.Fprintln(p)
	p.facts("", slices.Concat([]fact{{Label: "readiness", Text: q.status()}, {Label: "mode", Text: string(q.Mode)}}, q.facts(), q.evidence()))
}

func (p markdownPlanPen) likeQueues(groups [][]assessedQueue) {
	p.table([]string{"Queues", "Names", "Verdict", "Mode", "Readiness"}, mapped(groups, func(like []assessedQueue) []string {
		names := firstNames(mapped(queueNames(like), literal), likeNamesShown)
		return []string{fmt.Sprint(len(like)), names, like[0].standing(), string(like[0].Mode), sentence(like[0].status())}
	}))
}

func (p markdownPlanPen) user(name string, facts []fact) {
	fmt.Fprintf(p, "\n### User %s\n\n", literal(name))
	p.facts("", facts)
}

func (p markdownPlanPen) aside(text string) {
	if text != "" {
		p.paragraph(text)
	}
}
