package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/report/junit"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// Verification is a report held to a standard.
type Verification struct {
	*Report
	// Require is the weakest verdict that passes.
	Require              prover.Verdict `json:"require"`
	Passed               bool           `json:"passed"`
	failed, seenToDiffer int
}

// Verify holds each queue to Exact or to Bridged. A report on no queue does not pass.
func (r *Report) Verify(require prover.Verdict) *Verification {
	v := &Verification{Report: r, Require: require}
	for _, vhost := range r.Vhosts {
		for i := range vhost.Queues {
			if v.fails(&vhost.Queues[i]) {
				v.failed++
			}
			if vhost.Queues[i].SeenToDiffer {
				v.seenToDiffer++
			}
		}
	}
	v.Passed = v.failed == 0 && v.Checked() > 0
	return v
}

// Checked is the number of queues that have a verdict.
func (v *Verification) Checked() int { return v.Summary.Queues - v.Summary.Skipped }

func (v *Verification) fails(q *Queue) bool {
	return q.SeenToDiffer || q.Mode != mapper.Skip && q.Verdict != prover.Exact && q.Verdict != v.Require
}

// WriteJSON writes the report with the outcome.
func (v *Verification) WriteJSON(w io.Writer) error { return term.WriteJSON(w, v) }

// WriteJUnit writes a suite for each vhost and a case for each queue.
func (v *Verification) WriteJUnit(w io.Writer) error {
	var suites []junit.Suite
	for _, vhost := range v.Vhosts {
		suite := junit.Suite{Name: "vhost " + vhost.Name}
		for i := range vhost.Queues {
			q := &vhost.Queues[i]
			c := junit.Case{Name: q.Name, Skipped: q.Mode == mapper.Skip, Details: strings.Join(append([]string{q.standing()}, q.evidence()...), "\n")}
			if v.fails(q) {
				c.Failure = string(q.Verdict)
			}
			if q.SeenToDiffer {
				c.Failure = "seen to differ"
			}
			suite.Cases = append(suite.Cases, c)
		}
		suites = append(suites, suite)
	}
	if v.Checked() == 0 {
		suites = append(suites, junit.Suite{Name: "topicbridge", Cases: []junit.Case{{Name: "queues", Failure: "no queue was checked"}}})
	}
	return junit.Write(w, suites, v.Assumptions)
}

// WriteText writes each queue's verdict with its evidence, then the outcome.
func (v *Verification) WriteText(w io.Writer) error {
	screen, out := term.Detect(w), bufio.NewWriter(w)
	for _, vhost := range v.Vhosts {
		fmt.Fprintln(out, screen.Paint(term.Bold, "vhost "+term.Clean(vhost.Name)))
		for i := range vhost.Queues {
			q := &vhost.Queues[i]
			mark := "ok  "
			if v.fails(q) {
				mark = screen.Paint(term.Red, "FAIL")
			} else if q.Mode == mapper.Skip {
				mark = "    "
			}
			fmt.Fprintf(out, "  %s  %s: %s\n", mark, term.Clean(q.Name), q.standing())
			for _, line := range q.evidence() {
				fmt.Fprintln(out, "        "+term.Clean(line))
			}
		}
	}
	fmt.Fprintln(out, "\n"+assumptionsLead)
	for _, assumption := range v.Assumptions {
		fmt.Fprintln(out, "  - "+term.Clean(assumption))
	}
	outcome := screen.Paint(term.Red, "FAIL")
	if v.Passed {
		outcome = screen.Paint(term.Green, "PASS")
	}
	fmt.Fprintf(out, "\n%s  %s\n", outcome, v.Summary)
	if v.seenToDiffer > 0 {
		fmt.Fprintf(out, "      An audit saw %s get other messages than a twin would.\n", term.Count(v.seenToDiffer, "queue"))
	}
	for _, caveat := range v.auditCaveats() {
		fmt.Fprintln(out, "      "+term.Clean(caveat))
	}
	return out.Flush()
}

// standing is the verdict, or what a queue has in its place.
func (q *Queue) standing() string {
	switch {
	case q.Mode == mapper.Skip:
		return "skipped"
	case q.Unbound():
		return "exact (no bindings)"
	case q.Verdict == prover.Exact && q.Unseen != "":
		return "exact (for its bindings only)"
	case q.Verdict == prover.Exact && len(q.OutsidePromise) > 0:
		return "exact (for promised keys only)"
	default:
		return string(q.Verdict)
	}
}

func (q *Queue) evidence() (lines []string) {
	if q.Limit != "" {
		lines = append(lines, "limit     "+q.Limit)
	}
	if w := q.Witness; w != nil {
		lines = append(lines, fmt.Sprintf("%-9s %s", w.Difference, w.Probe), "RabbitMQ  "+w.RabbitMQ, "target    "+w.Target)
	}
	if q.Reason != "" {
		lines = append(lines, "because   "+q.Reason)
	}
	if q.Unseen != "" {
		lines = append(lines, "unseen    "+q.Unseen)
	}
	for _, binding := range q.OutsidePromise {
		lines = append(lines, "omitted   "+binding)
	}
	for _, advice := range q.Advice {
		lines = append(lines, "fix       "+advice)
	}
	return lines
}

func (s Summary) String() string {
	var parts []string
	for _, part := range []struct {
		count int
		label string
	}{{s.Exact, "exact"}, {s.Bridged, "bridged"}, {s.Differs, "differs"}, {s.Unknown, "unknown"}, {s.Unbound, "without bindings"}, {s.Skipped, "skipped"}} {
		if part.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.count, part.label))
		}
	}
	return strings.TrimSuffix(term.Count(s.Queues, "queue")+": "+strings.Join(parts, ", "), ": ")
}
