package report

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteMarkdown writes the report for a pull request or a wiki.
func (r *Report) WriteMarkdown(w io.Writer) error {
	m := markdown{bufio.NewWriter(w)}
	fmt.Fprintf(m, "# Migration plan\n\n%s. Findings: %s.\n", r.scope(), r.findingCounts())
	m.table([]string{"Verdict", "Queues", "Meaning"}, mapped(r.Summary.tallies(), func(t tally) []string {
		return []string{t.Category, fmt.Sprint(t.Count), t.Meaning}
	}))
	open, waived := r.groups()
	m.findings("Findings", open)
	m.findings("Waived findings", waived)
	for _, v := range r.Vhosts {
		m.vhost(v)
	}
	fmt.Fprintf(m, "\n## Assumptions\n\n%s\n\n", assumptionsLead)
	for _, assumption := range r.Assumptions {
		fmt.Fprintf(m, "- %s\n", prose(assumption))
	}
	return m.Flush()
}

type markdown struct{ *bufio.Writer }

func (m markdown) findings(title string, groups []group) {
	if len(groups) > 0 {
		fmt.Fprintf(m, "\n## %s\n", title)
	}
	for _, g := range groups {
		fmt.Fprintf(m, "\n### %s: %s (%d)\n\n", g.Severity, literal(g.Code), len(g.Entries))
		for _, f := range g.Shared {
			fmt.Fprintf(m, "%s\n\n", labelled(f))
		}
		for _, e := range g.Entries {
			fmt.Fprintf(m, "- %s\n", prose(e.Message))
			m.facts("  ", e.Own)
		}
	}
}

func (m markdown) vhost(v Vhost) {
	fmt.Fprintf(m, "\n## Vhost %s to Message VPN %s\n", literal(v.Name), literal(v.VPN))
	m.table([]string{"Exchange", "Type", "Producers move to", "Links"}, mapped(v.Exchanges, func(x Exchange) []string {
		address := append([]string{factText(x.topicFact())}, mapped(x.keyFacts(), labelled)...)
		return []string{literal(x.Name), prose(x.kind()), strings.Join(address, "<br>"), cell(x.linkFacts(), labelled)}
	}))
	p := markdownPen{m}
	for _, note := range notes(v.Exchanges...) {
		p.paragraph(note)
	}
	if len(v.SuggestedConfig) > 0 {
		p.paragraph(suggestionLead)
		p.listing("hcl", v.SuggestedConfig)
	}
	for i := range v.Queues {
		q := &v.Queues[i]
		fmt.Fprintf(m, "\n### Queue %s: %s\n", literal(q.Name), q.standing())
		if attractors := q.attractors(); len(q.Bindings)+len(attractors) > 0 {
			m.table([]string{"Bindings", "Subscriptions"}, [][]string{{cell(describeBindings(q.Bindings), literal), cell(attractors, literal)}})
		}
		fmt.Fprintln(m)
		m.facts("", slices.Concat([]fact{{Label: "mode", Text: string(q.Mode)}}, q.facts(), q.evidenceFacts()))
	}
	for _, u := range v.Users {
		fmt.Fprintf(m, "\n### User %s\n\n", literal(u.Name))
		m.facts("", u.facts())
	}
}

func (m markdown) facts(indent string, facts []fact) {
	for _, f := range facts {
		fmt.Fprintf(m, "%s- %s\n", indent, labelled(f))
	}
}

func (m markdown) table(titles []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(m, "\n| %s |\n|%s\n", strings.Join(titles, " | "), strings.Repeat("---|", len(titles)))
	for _, row := range rows {
		fmt.Fprintf(m, "| %s |\n", strings.Join(row, " | "))
	}
}

func cell[T any](items []T, format func(T) string) string {
	return strings.Join(mapped(items, format), "<br>")
}

func labelled(f fact) string { return "**" + f.Label + ":** " + factText(f) }

func factText(f fact) string {
	if f.Literal {
		return literal(f.Text)
	}
	return prose(f.Text)
}

var (
	// Entities serve where dialects disagree on what a backslash does.
	markupEscaper = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "&#124;", "`", "&#96;", "$", "&#36;", "~", "&#126;", "{", "&#123;",
		`\`, `\\`, "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "#", `\#`,
	)
	// Code hosts turn these into links, mentions and emoji even when they are escaped.
	autolinked = regexp.MustCompile(`@|://|www\.|#\d|:\w+:`)
)

// literal sets a name as code.
func literal(name string) string {
	name = term.Clean(name)
	// A code span would end at a backtick, split a table's cell, or lose its outer spaces.
	if name == "" || strings.ContainsAny(name, "`|<") || strings.TrimSpace(name) != name {
		return "<code>" + markupEscaper.Replace(name) + "</code>"
	}
	return "`" + name + "`"
}

// prose escapes a sentence that may have names in it.
func prose(text string) string {
	return strings.Join(mapped(strings.Split(term.Clean(text), " "), func(word string) string {
		if autolinked.MatchString(word) {
			return literal(word)
		}
		return markupEscaper.Replace(word)
	}), " ")
}
