package report

import (
	"fmt"
	"io"
	"slices"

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
			c := junit.Case{Name: q.Name, Skipped: q.Mode == mapper.Skip, Details: withEvidence(q.standing(), q.evidence())}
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
		suites = append(suites, nothingChecked)
	}
	return junit.Write(w, suites, v.Assumptions)
}

// WriteText writes each queue's verdict with its evidence, then the outcome.
func (v *Verification) WriteText(w io.Writer) error {
	list := newChecklist(w)
	vhosts := v.Vhosts
	if !v.All {
		vhosts = slices.Clone(vhosts)
		slices.SortStableFunc(vhosts, func(a, b Vhost) int { return len(b.queuesThat(v.fails)) - len(a.queuesThat(v.fails)) })
	}
	vhosts, note := abridge(v.Report, vhosts, itemsShown, "vhost")
	for _, vhost := range vhosts {
		list.vhost(vhost.Name)
		v.listQueues(list, vhost)
	}
	if note != "" {
		fmt.Fprintln(list, note)
	}
	return list.conclude(v.abridgeLines(v.Assumptions, "assumption"), v.Passed, v.Summary.String(), v.remarks())
}

func (v *Verification) listQueues(list checklist, vhost Vhost) {
	if !v.groupsQueues() {
		for _, q := range vhost.Queues {
			list.item(v.mark(&q), q.Name+": "+q.standing(), q.evidence()...)
		}
		return
	}
	groups := groupBy(vhost.Queues, func(q Queue) string { return string(v.mark(&q)) + withEvidence(q.standing(), q.evidence()) })
	order := []mark{failMark, passMark, noMark}
	slices.SortStableFunc(groups, func(a, b []Queue) int { return slices.Index(order, v.mark(&a[0])) - slices.Index(order, v.mark(&b[0])) })
	shown, hidden := fold(groups, itemsShown)
	for _, like := range shown {
		names := mapped(like, func(q Queue) string { return q.Name })
		list.item(v.mark(&like[0]), firstNames(names, examplesShown)+": "+like[0].standing(), like[0].evidence()...)
	}
	if hidden == 0 {
		return
	}
	rest := slices.Concat(groups[len(shown):]...)
	for _, marked := range groupBy(rest, func(q Queue) mark { return v.mark(&q) }) {
		list.item(v.mark(&marked[0]), seeAll(len(marked), "queue"))
	}
}

func (v *Verification) mark(q *Queue) mark {
	switch {
	case v.fails(q):
		return failMark
	case q.Mode == mapper.Skip:
		return noMark
	default:
		return passMark
	}
}

func (v *Verification) remarks() (remarks []string) {
	if v.seenToDiffer > 0 {
		remarks = append(remarks, fmt.Sprintf("An audit saw %s get other messages than a twin would.", term.Count(v.seenToDiffer, "queue")))
	}
	remarks = append(remarks, v.abridgeLines(v.auditCaveats(), "gap")...)
	if v.groupsQueues() {
		remarks = append(remarks, "Queues with the same result share a line, and failures come first. --all lists each queue.")
	}
	return remarks
}
