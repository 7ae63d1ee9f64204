package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// decisionsShown keeps the summary to about one screen.
const decisionsShown = 3

// frameworkUse counts a framework's queues in all vhosts.
type frameworkUse struct {
	queues int
	// unseen counts the mirrored ones that it feeds by the default exchange.
	unseen int
}

// addFrameworks tells each queue of its framework, and of what was found about it but is not listed.
func (r *Report) addFrameworks(v *Vhost, replies bool, found frameworks.Found, folded []findings.Finding) {
	if r.frameworks == nil {
		r.frameworks = map[*frameworks.Framework]*frameworkUse{}
	}
	for _, f := range found.Frameworks {
		if r.frameworks[f] == nil {
			r.frameworks[f] = new(frameworkUse)
		}
		if f.Replies.NeedsBridge() && !replies {
			r.lacksReplies = true
		}
	}
	notes := coveredByQueue(folded, found)
	for i := range v.Queues {
		q := &v.Queues[i]
		q.Notes = notes[q.Name]
		member := found.Queues[q.Name]
		if member.Framework == nil {
			continue
		}
		q.Framework = member.Framework.ID
		if member.PerProcess {
			q.Notes = slices.Insert(q.Notes, 0, member.Framework.Name+" makes it for one process")
		}
		use := r.frameworks[member.Framework]
		use.queues++
		if member.ByDefaultExchange && q.Mode == mapper.Mirror {
			use.unseen++
			q.Unseen = fmt.Sprintf("what %s sends to it by the default exchange, which a mirror cannot see and may be everything", member.Framework.Name)
		}
	}
}

func coveredByQueue(folded []findings.Finding, found frameworks.Found) map[string][]string {
	generalFix := map[string]string{}
	for _, k := range findings.Catalog {
		generalFix[k.Code] = k.Fix
	}
	notes := map[string][]string{}
	for _, summary := range folded {
		for _, f := range findings.Unfolded(summary.Covers) {
			if f.Kind != "queue" {
				continue
			}
			note := fmt.Sprintf("%s (%s)", f.Message, f.Code)
			// The queue's advice has the fixes that bar an exact verdict, and some processes can never move.
			member := found.Queues[f.Object]
			cannotMove := member.PerProcess && member.Framework.Transport == ""
			if f.Fix != generalFix[f.Code] && !f.BarsExact && !cannotMove {
				note += ". " + f.Fix
			}
			notes[f.Object] = append(notes[f.Object], note)
		}
	}
	return notes
}

// gist says in one line what a framework means for the migration.
func gist(f *frameworks.Framework, use *frameworkUse) string {
	const stuck = "No Solace transport."
	switch {
	case f.Transport != "":
		return "Can move, with " + f.Transport + "."
	case use.unseen > 0:
		return stuck + " A mirror cannot see " + term.Count(use.unseen, "queue") + "."
	case f.Replies == frameworks.InBody:
		return stuck + " Its replies cannot be bridged."
	default:
		return stuck + " Port each consumer to move it."
	}
}

// frameworks writes a line for each framework, and then for what else needs a decision.
func (s *sheet) frameworks(r *Report, open []group) {
	if len(r.frameworks) == 0 {
		return
	}
	var rows []fact
	digits := len(fmt.Sprint(r.Summary.Queues))
	for _, f := range frameworks.All {
		if use := r.frameworks[f]; use != nil {
			rows = append(rows, fact{Label: fmt.Sprintf("%*d %s", digits, use.queues, f.Name), Text: gist(f, use)})
		}
	}
	s.digest("Queues by framework", rows)
	s.decisions(r, open)
}

func (s *sheet) decisions(r *Report, open []group) {
	open = slices.DeleteFunc(slices.Clone(open), func(g group) bool {
		return g.Severity == findings.Info || findings.IsFramework(g.Code)
	})
	var rows []fact
	for _, g := range open[:min(len(open), decisionsShown)] {
		rows = append(rows, fact{Label: fmt.Sprintf("%s (%d)", g.Code, len(g.Entries)), Text: firstClause(g.Shared[0].Text)})
	}
	title := "Also to decide"
	if more := len(open) - len(rows); more > 0 {
		title += fmt.Sprintf(" (and %d more below)", more)
	}
	tellsOfReplies := func(row fact) bool { return strings.HasPrefix(row.Label, "replies-") }
	if r.lacksReplies && !slices.ContainsFunc(rows, tellsOfReplies) {
		rows = append(rows, fact{Label: "replies = true", Text: "Without it, a moved server cannot answer."})
	}
	s.digest(title, rows)
}

func firstClause(text string) string {
	text, _, _ = strings.Cut(text, ". ")
	text, _, _ = strings.Cut(text, ": ")
	return strings.TrimSuffix(text, ".") + "."
}

// digest writes a title, and rows with their labels in a column.
func (s *sheet) digest(title string, rows []fact) {
	if len(rows) == 0 {
		return
	}
	width := 0
	for _, row := range rows {
		width = max(width, term.Width(row.Label)+2)
	}
	s.blank()
	s.flow(0, span{term.Bold, title})
	for _, row := range rows {
		s.hang(2, span{text: row.Label}, width, row.Text)
	}
}
