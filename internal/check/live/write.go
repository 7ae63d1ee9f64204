package live

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/junit"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// WriteJSON writes the whole result.
func (r *Result) WriteJSON(w io.Writer) error {
	return term.WriteJSON(w, r)
}

// WriteJUnit writes a suite for each vhost, with a case for each queue and each unsent message.
func (r *Result) WriteJUnit(w io.Writer) error {
	var suites []junit.Suite
	for _, v := range r.Vhosts {
		suite := junit.Suite{Name: "live vhost " + v.Name}
		for _, q := range v.Queues {
			c := junit.Case{Name: q.Name, Skipped: q.Status != passed, Details: strings.Join(append([]string{q.standing()}, q.evidence()...), "\n")}
			if q.Status == failed {
				c.Failure = string(q.Problems[0].Kind)
			}
			suite.Cases = append(suite.Cases, c)
		}
		for _, u := range v.Unsent {
			suite.Cases = append(suite.Cases, junit.Case{Name: u.line(), Skipped: true})
		}
		suites = append(suites, suite)
	}
	if r.Checked() == 0 {
		suites = append(suites, junit.Suite{Name: "topicbridge", Cases: []junit.Case{{Name: "queues", Failure: "no queue was checked"}}})
	}
	return junit.Write(w, suites, []string{r.scope()})
}

// WriteText writes each queue's counts with its evidence, then the outcome.
func (r *Result) WriteText(w io.Writer) error {
	screen, out := term.Detect(w), bufio.NewWriter(w)
	marks := map[status]string{passed: "ok  ", failed: screen.Paint(term.Red, "FAIL")}
	for _, v := range r.Vhosts {
		fmt.Fprintln(out, screen.Paint(term.Bold, "vhost "+term.Clean(v.Name)))
		for _, q := range v.Queues {
			fmt.Fprintf(out, "  %4s  %s: %s\n", marks[q.Status], term.Clean(q.Name), q.standing())
			for _, line := range q.evidence() {
				fmt.Fprintln(out, "        "+term.Clean(line))
			}
		}
		for _, u := range v.Unsent {
			fmt.Fprintln(out, "  "+term.Clean(u.line()))
		}
	}
	outcome, s := marks[failed], r.Summary
	if r.Passed {
		outcome = screen.Paint(term.Green, "PASS")
	}
	fmt.Fprintf(out, "\n%s\n%s  %s passed, %d failed, %d not reached, %d skipped\n",
		r.scope(), outcome, term.Count(s.Passed, "queue"), s.Failed, s.Unreached, s.Skipped)
	return out.Flush()
}

// scope tells how far the evidence goes.
func (r *Result) scope() string {
	s := r.Summary
	text := fmt.Sprintf("%s exercised %d of %s against the %s", term.Count(s.Probes, "probe"), s.Exercised, term.Count(s.Bindings, "binding"), r.Target)
	if r.Seed != nil {
		text += fmt.Sprintf(" (seed %d)", *r.Seed)
	}
	if s.Unsent > 0 {
		text += fmt.Sprintf("; %s not sent", term.Count(s.Unsent, "message"))
	}
	return text
}

func (u Unsent) line() string { return fmt.Sprintf("not sent: %s: %s", u.Probe, u.Reason) }

func (q Queue) standing() string {
	switch q.Status {
	case skipped:
		return "skipped"
	case unreached:
		return "not checked: no probe reached it"
	default:
		text := fmt.Sprintf("%s; queue %d, twin %d (%d by topic, %d by name", q.Verdict, q.RabbitMQ, q.Twin, q.Subscribed, q.ByName)
		if q.Parked > 0 {
			text += fmt.Sprintf(", %d parked", q.Parked)
		}
		return text + ")"
	}
}

func (q Queue) evidence() (lines []string) {
	for _, p := range q.Problems {
		if p.Witness == nil {
			lines = append(lines, fmt.Sprintf("%-9s %s", p.Kind, p.Detail))
			continue
		}
		lines = append(lines, fmt.Sprintf("%-9s %s", p.Kind, p.Witness.Probe), "topic     "+cmp.Or(p.Witness.Topic, "none"), "because   "+p.Detail)
		if p.Count > 1 {
			lines = append(lines, "likewise  "+term.Count(p.Count-1, "other probe"))
		}
	}
	return lines
}
