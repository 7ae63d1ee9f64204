package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

const (
	// infoShown keeps findings that need no decision from burying those that do.
	infoShown = 5
	barWidth  = 20
)

var (
	categoryStyles = map[string]term.Style{
		"exact": term.Green, "bridged": term.Yellow, "differs": term.Red, "unknown": term.Red, unbound: term.Dim, skipped: term.Dim,
	}
	severityStyles = map[findings.Severity]term.Style{findings.Error: term.Red, findings.Warning: term.Yellow, findings.Info: term.Dim}
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error { return r.writeText(w, term.Detect(w)) }

func (r *Report) writeText(w io.Writer, screen term.Screen) error {
	s := newSheet(w, screen)
	s.summary(r)
	open, waived := r.groups()
	s.frameworks(r, open)
	s.findings("Findings", open)
	s.findings("Waived findings", waived)
	for _, v := range r.Vhosts {
		s.vhost(v)
	}
	s.blank()
	s.heading("Assumptions")
	s.flow(2, span{text: assumptionsLead})
	for _, assumption := range r.Assumptions {
		s.bullet(2, assumption)
	}
	return s.Flush()
}

func (s *sheet) summary(r *Report) {
	s.heading("Migration plan: " + r.scope())
	digits := len(fmt.Sprint(r.Summary.Queues))
	for _, t := range r.Summary.tallies() {
		style := categoryStyles[t.Category]
		bar := strings.Repeat(s.cell, max(1, barWidth*t.Count/r.Summary.Queues))
		s.flow(2, span{style, fmt.Sprintf("%*d %-7s", digits, t.Count, t.Category)}, span{style, term.Pad(bar, barWidth)}, span{text: t.Meaning})
	}
	s.blank()
	s.flow(2, span{text: "Findings: " + r.findingCounts()})
}

func (s *sheet) findings(title string, groups []group) {
	for i, g := range groups {
		if s.blank(); i == 0 {
			s.heading(title)
		}
		s.flow(2, span{severityStyles[g.Severity], string(g.Severity)}, span{term.Bold, g.Code}, span{term.Dim, fmt.Sprintf("(%d)", len(g.Entries))})
		s.facts(4, g.Shared)
		shown := g.Entries
		if g.Severity == findings.Info && len(shown) > infoShown+1 { // the pointer takes a line too
			shown = shown[:infoShown]
		}
		for _, e := range shown {
			s.bullet(4, e.Message)
			s.facts(6, e.Own)
		}
		if hidden := len(g.Entries) - len(shown); hidden > 0 {
			s.flow(4, span{term.Dim, fmt.Sprintf("and %d more: --format markdown, html or json lists them all", hidden)})
		}
	}
}

func (s *sheet) vhost(v Vhost) {
	s.blank()
	s.heading("vhost " + v.Name + " -> Message VPN " + v.VPN)
	for _, x := range v.Exchanges {
		s.flow(2, span{term.Dim, "exchange"}, span{term.Bold, x.Name}, span{term.Dim, x.kind()})
		s.facts(4, x.facts())
	}
	for _, note := range notes(v.Exchanges...) {
		s.blank()
		s.flow(2, span{term.Dim, note})
	}
	if len(v.SuggestedConfig) > 0 {
		p := &textPen{sheet: s, apart: true}
		p.paragraph(suggestionLead)
		p.listing("hcl", v.SuggestedConfig)
	}
	for i := range v.Queues {
		s.blank()
		s.queue(&v.Queues[i])
	}
	for _, u := range v.Users {
		s.blank()
		s.flow(2, span{term.Dim, "user"}, span{term.Bold, u.Name})
		s.facts(4, u.facts())
	}
}

func (s *sheet) queue(q *Queue) {
	s.flow(2, span{term.Dim, "queue"}, span{term.Bold, q.Name}, span{categoryStyles[q.category()], q.standing()}, span{term.Dim, "mode " + string(q.Mode)})
	if bindings, attractors := describeBindings(q.Bindings), q.attractors(); len(bindings)+len(attractors) > 0 {
		s.columns(4, titled("bindings", bindings), titled("subscriptions", attractors))
	}
	s.facts(4, append(q.facts(), q.evidenceFacts()...))
}

func titled(title string, items []string) []string {
	if len(items) == 0 {
		return []string{title, "(none)"}
	}
	return append([]string{title}, items...)
}
