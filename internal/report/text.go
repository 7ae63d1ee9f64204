package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

const barWidth = 20

var (
	// categoryStyles is for verdicts and for readiness.
	categoryStyles = map[string]term.Style{
		"exact": term.Green, "bridged": term.Yellow, "differs": term.Red, "unknown": term.Red, unbound: term.Dim, skipped: term.Dim,
		string(ready): term.Green, string(limited): term.Yellow, string(undecided): term.Yellow, string(blocked): term.Red,
	}
	severityStyles = map[findings.Severity]term.Style{findings.Error: term.Red, findings.Warning: term.Yellow, findings.Info: term.Dim}
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error { return r.writeText(w, term.Detect(w)) }

func (r *Report) writeText(w io.Writer, screen term.Screen) error {
	return outline{r, textPlanPen{&textPen{sheet: newSheet(w, screen)}, r.Summary.Queues}}.write()
}

type textPlanPen struct {
	*textPen
	// queues is the estate's total, which sets the width of counts and bars.
	queues int
}

func (p textPlanPen) count(n int) string { return fmt.Sprintf("%*d", len(fmt.Sprint(p.queues)), n) }

func (p textPlanPen) overview(o overview) {
	p.title("Migration plan: " + o.Scope)
	p.verdicts(o.Tallies)
	p.blank()
	if o.Ready != "" {
		p.facts(2, []fact{{Label: "ready", Text: o.Ready}})
	}
	p.facts(2, mapped(o.Unseen, func(text string) fact { return fact{Label: "not seen", Text: text} }))
	p.decisions(o)
	p.blank()
	p.flow(0, span{term.Bold, stepsTitle})
	for i, step := range o.Steps {
		p.hang(2, span{text: fmt.Sprint(i+1, ".")}, 3, step.Text)
		for _, line := range append(step.Config, step.Commands...) {
			p.line(5, p.paint(term.Bold, term.Clean(line))) // never wrapped, since it will be copied
		}
	}
}

func (p textPlanPen) decisions(o overview) {
	p.blank()
	if len(o.Decisions) == 0 {
		p.flow(0, span{term.Bold, decisionsTitle}, span{text: noDecisions})
		return
	}
	p.flow(0, span{term.Bold, decisionsTitle}, span{term.Dim, "(with the queues that wait; one may wait for several)"})
	for _, d := range o.Decisions {
		count, code := p.count(d.Queues), d.Code
		if d.Severity == findings.Error {
			code = "error " + code
		}
		p.hang(2, span{severityStyles[d.Severity], count}, len(count)+1, fmt.Sprintf("%s (%s)", d.Headline, code))
	}
	if o.MoreDecisions != "" {
		p.flow(2, span{term.Dim, o.MoreDecisions})
	}
}

func (p textPlanPen) verdicts(tallies []tally) {
	for _, t := range tallies {
		style, cells := categoryStyles[t.Category], 0
		if t.Count > 0 {
			cells = max(1, barWidth*t.Count/p.queues)
		}
		bar := term.Pad(strings.Repeat(p.cell, cells), barWidth)
		p.flow(2, span{style, fmt.Sprintf("%s %-*s", p.count(t.Count), len(undecided), t.Category)}, span{style, bar}, span{text: t.Meaning})
	}
}

func (p textPlanPen) frameworks(uses []frameworkUse) {
	width := 0
	for _, use := range uses {
		width = max(width, len(use.Name))
	}
	for _, use := range uses {
		count := p.count(use.Queues)
		p.hang(2, span{text: count + " " + use.Name}, len(count)+width+3, use.Gist)
	}
}

func (p textPlanPen) findingsHead(g group) {
	p.begin(false)
	p.flow(2, span{severityStyles[g.Severity], string(g.Severity)}, span{term.Bold, g.Code}, span{term.Dim, fmt.Sprintf("(%d)", len(g.Entries))})
}

func (p textPlanPen) findingsBody(shared []fact, entries []entry) {
	p.facts(4, shared)
	for _, e := range entries {
		p.bullet(4, e.Message)
		p.facts(6, e.Own)
	}
	p.apart = true
}

func (p textPlanPen) vhost(v Vhost) { p.section("vhost " + v.Name + " -> Message VPN " + v.VPN) }

func (p textPlanPen) exchanges(exchanges []Exchange) {
	for _, x := range exchanges {
		p.flow(2, span{term.Dim, "exchange"}, span{term.Bold, x.Name}, span{term.Dim, x.kind()})
		p.facts(4, x.facts())
		p.apart = true
	}
}

func (p textPlanPen) queue(q assessedQueue, bindings, attractors []string) {
	p.begin(true)
	p.flow(2, append([]span{{term.Dim, "queue"}, {term.Bold, q.Name}}, standingSpans(q)...)...)
	if len(bindings)+len(attractors) > 0 {
		p.columns(4, titled("bindings", bindings), titled("subscriptions", attractors))
	}
	p.facts(4, append(q.facts(), q.evidence()...))
}

func standingSpans(q assessedQueue) []span {
	spans := []span{{categoryStyles[q.category()], q.standing()}, {term.Dim, "mode " + string(q.Mode)}}
	if q.readiness == twinless { // its standing has said so
		return spans
	}
	return append(spans, span{categoryStyles[string(q.readiness)], q.status()})
}

func titled(title string, items []string) []string {
	if len(items) == 0 {
		return []string{title, "(none)"}
	}
	return append([]string{title}, items...)
}

func (p textPlanPen) likeQueues(groups [][]assessedQueue) {
	for _, like := range groups {
		count := p.count(len(like))
		p.hang(2, span{term.Bold, count}, len(count)+1, firstNames(queueNames(like), likeNamesShown))
		p.flow(len(count)+5, standingSpans(like[0])...)
		p.apart = true
	}
}

func (p textPlanPen) user(name string, facts []fact) {
	p.begin(true)
	p.flow(2, span{term.Dim, "user"}, span{term.Bold, name})
	p.facts(4, facts)
}

func (p textPlanPen) aside(text string) {
	if text != "" {
		p.begin(true)
		p.flow(2, span{term.Dim, text})
	}
}
