package report

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// addFrameworks tells each queue of its framework, and of what was found about it but is not listed.
func (v *Vhost) addFrameworks(found frameworks.Found, folded []findings.Finding) {
	v.frameworks = found.Frameworks
	notes := coveredByQueue(folded, found)
	for i := range v.Queues {
		q := &v.Queues[i]
		q.Notes = notes[q.Name]
		member := found.Queues[q.Name]
		if member.Framework == nil {
			continue
		}
		q.Framework, q.lacksTransport = member.Framework.ID, member.Framework.Transport == ""
		if member.PerProcess {
			q.Notes = slices.Insert(q.Notes, 0, member.Framework.Name+" makes it for one process")
		}
		if member.ByDefaultExchange && q.Mode == mapper.Mirror {
			q.sentByDefaultExchange = true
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

// frameworkOf returns the framework whose finding has the code, or nil.
func frameworkOf(code string) *frameworks.Framework {
	for _, f := range frameworks.All {
		if findings.FrameworkCode(f) == code {
			return f
		}
	}
	return nil
}

// frameworkUse is what a framework means for the migration, over all vhosts.
type frameworkUse struct {
	Name, Gist string
	Queues     int
}

func (r *Report) frameworkUses() (uses []frameworkUse) {
	for _, f := range frameworks.All {
		used, queues, unseen := false, 0, 0
		for _, v := range r.Vhosts {
			used = used || slices.Contains(v.frameworks, f)
			queues += len(v.queuesThat(func(q *Queue) bool { return q.Framework == f.ID }))
			unseen += len(v.queuesThat(func(q *Queue) bool { return q.Framework == f.ID && q.sentByDefaultExchange }))
		}
		if used {
			uses = append(uses, frameworkUse{Name: f.Name, Gist: gist(f, unseen), Queues: queues})
		}
	}
	return uses
}

// gist takes the number of the framework's mirrored queues that it feeds by the default exchange.
func gist(f *frameworks.Framework, unseen int) string {
	const stuck = "No Solace transport."
	switch {
	case f.Transport != "":
		return "Can move, with " + f.Transport + "."
	case unseen > 0:
		return stuck + " A mirror cannot see " + term.Count(unseen, "queue") + "."
	case f.Replies == frameworks.InBody:
		return stuck + " Its replies cannot be carried."
	default:
		return stuck + " Port each consumer to move it."
	}
}
