package doctor

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteJSON writes the whole report.
func (r *Report) WriteJSON(w io.Writer) error { return term.WriteJSON(w, r) }

// WriteText ends with what matters most: the checks that the plan needs and that
// have failed, and then the verdict. With verbose it spells out those that have passed.
func (r *Report) WriteText(w io.Writer, verbose bool) error {
	p := &page{screen: term.Detect(w)}
	for _, s := range r.Sections {
		p.overview(s, verbose)
	}
	p.notChecked(r.Sections)
	for _, needed := range []bool{false, true} {
		for _, s := range r.Sections {
			for _, c := range s.Checks {
				if c.Outcome == checkup.Fail && c.Needed == needed {
					p.failure(s, c)
				}
			}
		}
	}
	p.verdict(r)
	_, err := io.WriteString(w, p.text.String())
	return err
}

type page struct {
	screen term.Screen
	text   strings.Builder
}

const labelWidth = 13

func (p *page) line(text string) { p.text.WriteString(text + "\n") }

// entry wraps only for a terminal, and never a fix, whose command may be copied.
func (p *page) entry(style term.Style, label, text string) {
	const widest, narrowest = 110, 30
	if text == "" {
		return
	}
	lines := []string{term.Clean(text)}
	if p.screen.Interactive && label != "fix" {
		lines = term.Wrap(lines[0], max(min(p.screen.Width, widest)-labelWidth-3, narrowest))
	}
	for _, line := range lines {
		p.line("  " + p.screen.Paint(style, term.Pad(label, labelWidth)) + line)
		label = ""
	}
}

func (p *page) overview(s Section, verbose bool) {
	p.line(p.screen.Paint(term.Bold, term.Clean(s.title())))
	byOutcome := map[checkup.Outcome][]checkup.Check{}
	for _, c := range s.Checks {
		byOutcome[c.Outcome] = append(byOutcome[c.Outcome], c)
	}
	passed := byOutcome[checkup.Pass]
	if verbose {
		for _, c := range passed {
			p.entry(term.Green, "pass", strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", c.ID, c.Claim, c.Observed), ": "))
		}
	} else {
		p.entry(term.Green, "pass", shortNames(passed))
	}
	p.entry(term.Red, "fail", shortNames(byOutcome[checkup.Fail]))
	p.entry(term.Yellow, "not checked", shortNames(byOutcome[checkup.NotChecked]))
	for _, c := range passed {
		for _, note := range c.Notes {
			p.entry(term.Dim, "note", note)
		}
	}
}

// shortNames counts the assumptions if they are many, since they have a page of their own.
func shortNames(checks []checkup.Check) string {
	const few = 3
	var names, assumptions []string
	for _, c := range checks {
		family, name, _ := strings.Cut(c.ID, ".")
		switch Side(family) {
		case RabbitMQ, Target:
			names = append(names, name)
		default:
			assumptions = append(assumptions, c.ID)
		}
	}
	if len(assumptions) > few {
		assumptions = []string{term.Count(len(assumptions), "assumption")}
	}
	return strings.Join(slices.Compact(append(names, assumptions...)), ", ")
}

// notChecked gives each obstacle once.
func (p *page) notChecked(sections []Section) {
	var obstacles []checkup.Obstacle
	blocked := map[checkup.Obstacle][]checkup.Check{}
	for _, s := range sections {
		for _, c := range s.Checks {
			if c.Outcome == checkup.Pass || c.Outcome == checkup.Fail {
				continue
			}
			o := checkup.Obstacle{Why: c.Observed, Fix: c.Fix}
			if blocked[o] == nil {
				obstacles = append(obstacles, o)
			}
			blocked[o] = append(blocked[o], c)
		}
	}
	for _, o := range obstacles {
		checks := blocked[o]
		needed := slices.ContainsFunc(checks, func(c checkup.Check) bool { return c.Needed })
		if len(checks) > 1 {
			p.heading(term.Yellow, "NOT CHECKED", needed, shortNames(checks))
			p.entry(term.Dim, "because", o.Why)
		} else {
			p.heading(term.Yellow, "NOT CHECKED", needed, checks[0].ID)
			p.entry(term.Dim, "expected", checks[0].Claim)
			p.entry(term.Dim, "because", o.Why)
			p.entry(term.Dim, "if not", checks[0].Consequence)
		}
		p.entry(term.Dim, "fix", o.Fix)
	}
}

func (p *page) failure(s Section, c checkup.Check) {
	subject := c.ID
	if place := s.place(); place != "" {
		subject += " in " + place
	}
	p.heading(term.Red, "FAIL", c.Needed, subject)
	p.entry(term.Dim, "expected", c.Claim)
	p.entry(term.Dim, "found", c.Observed)
	p.entry(term.Dim, "so", c.Consequence)
	p.entry(term.Dim, "fix", c.Fix)
}

func (p *page) heading(style term.Style, outcome string, needed bool, subject string) {
	if !needed {
		style, outcome = term.Dim, strings.ToLower(outcome)+" (optional)"
	}
	p.line("\n" + p.screen.Paint(style, outcome) + "  " + p.screen.Paint(term.Bold, term.Clean(subject)))
}

func (p *page) verdict(r *Report) {
	s := r.Summary
	var style term.Style
	var text string
	switch r.Verdict {
	case Ready:
		style, text = term.Green, "Ready: every check that this plan needs has passed."
	case NotReady:
		style, text = term.Red, fmt.Sprintf("Not ready: %s that this plan needs failed", term.Count(s.Failed, "check"))
		if s.NotChecked > 0 {
			text += fmt.Sprintf(", and %d could not be made", s.NotChecked)
		}
		text += "."
	default:
		style, text = term.Yellow, fmt.Sprintf("Cannot tell: %s that this plan needs could not be made.", term.Count(s.NotChecked, "check"))
	}
	if s.OptionalFailed+s.OptionalNotChecked > 0 {
		text += fmt.Sprintf(" Of the optional ones, %d failed and %d could not be made.", s.OptionalFailed, s.OptionalNotChecked)
	}
	if slices.ContainsFunc(r.Sections, func(s Section) bool { return s.Sandbox }) {
		text += " The target is the sandbox, so this confirms nothing about Solace."
	}
	p.line("\n" + p.screen.Paint(style, text))
}

func (s Section) title() string {
	if place := s.place(); place != "" {
		if s.Side == Target {
			return place + ", for " + vhostNames(s.Vhosts)
		}
		return place
	}
	title := "RabbitMQ"
	if s.Side == Target {
		title = "Target"
	}
	if s.Version != "" {
		title += " (" + s.Version + ")"
	}
	if s.Address != "" {
		title += " at " + s.Address
	}
	return title
}

// place names the part of a broker that the section is about, or is "" for the whole.
func (s Section) place() string {
	switch {
	case s.Side == RabbitMQ && len(s.Vhosts) > 0:
		return vhostNames(s.Vhosts)
	case s.VPN != "":
		return fmt.Sprintf("Message VPN %q", s.VPN)
	case len(s.Vhosts) > 0:
		return "the target"
	default:
		return ""
	}
}

func vhostNames(vhosts []string) string {
	quoted := prose.Quoted(vhosts)
	if len(quoted) == 1 {
		return "vhost " + quoted[0]
	}
	return "vhosts " + checkup.Some(quoted)
}
