package report

import (
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

// group is the findings of one code, with what they share said once.
type group struct {
	Code     string            `json:"code"`
	Severity findings.Severity `json:"severity"`
	Shared   []fact            `json:"shared"`
	Entries  []entry           `json:"entries"`
}

// entry is a finding within its group.
type entry struct {
	Message string `json:"message"`
	// Own holds its own fix, or why it is waived.
	Own []fact `json:"own"`
}

// groups returns the findings to act on and the waived ones, in the report's order.
func (r *Report) groups() (open, waived []group) {
	var toAct, accepted []findings.Finding
	for _, f := range r.Findings {
		if f.Waived == "" {
			toAct = append(toAct, f)
		} else {
			accepted = append(accepted, f)
		}
	}
	return mapped(byCode(toAct), r.newGroup), mapped(byCode(accepted), r.newGroup)
}

// byCode splits sorted findings into runs of one code and severity.
func byCode(sorted []findings.Finding) [][]findings.Finding {
	return groupBy(sorted, func(f findings.Finding) string { return string(f.Severity) + " " + f.Code })
}

func (r *Report) newGroup(run []findings.Finding) group {
	first, fix := run[0], sharedFix(run)
	g := group{Code: first.Code, Severity: first.Severity, Shared: []fact{{Label: "effect", Text: first.Consequence}}}
	if fix != "" && first.Waived == "" {
		g.Shared = append(g.Shared, fact{Label: "fix", Text: fix})
	}
	g.Entries = mapped(run, func(f findings.Finding) entry {
		e := entry{Message: f.Message}
		if len(r.Vhosts) > 1 && f.Vhost != "" {
			e.Message = fmt.Sprintf("vhost %q: %s", f.Vhost, f.Message)
		}
		if f.Waived != "" {
			e.Own = []fact{{Label: "reason", Text: f.Waived}}
		} else if f.Fix != fix {
			e.Own = []fact{{Label: "fix", Text: f.Fix}}
		}
		return e
	})
	return g
}

// sharedFix is the commonest fix, or empty if each of several findings has its own.
func sharedFix(run []findings.Finding) string {
	counts, commonest := map[string]int{}, run[0].Fix
	for _, f := range run {
		counts[f.Fix]++
		if counts[f.Fix] > counts[commonest] {
			commonest = f.Fix
		}
	}
	if len(run) > 1 && counts[commonest] == 1 {
		return ""
	}
	return commonest
}

// findingCounts counts findings by severity, and the waived ones apart.
func (r *Report) findingCounts() string {
	counts, waived := map[findings.Severity]int{}, 0
	for _, f := range r.Findings {
		if f.Waived == "" {
			counts[f.Severity]++
		} else {
			waived++
		}
	}
	parts := []string{
		term.Count(counts[findings.Error], "error"),
		term.Count(counts[findings.Warning], "warning"),
		fmt.Sprint(counts[findings.Info], " info"),
	}
	if waived > 0 {
		parts = append(parts, fmt.Sprint(waived, " waived"))
	}
	return strings.Join(parts, ", ")
}
