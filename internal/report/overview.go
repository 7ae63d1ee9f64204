package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// These keep the overview to about one screen.
const (
	decisionsShown = 5
	examplesShown  = 3
)

// overview is the first screen of text, Markdown and HTML. Its size does not grow with the estate.
type overview struct {
	Scope string
	// Tallies count each queue once, by its readiness.
	Tallies []tally
	// Ready names the queues that are ready, or is empty.
	Ready string
	// Unseen says what the plan knows nothing of.
	Unseen    []string
	Decisions []decision
	// MoreDecisions tells of those that did not fit, or is empty.
	MoreDecisions string
	Steps         []Step
}

// decision is the open warnings or errors of one code, or those of all the frameworks that have no transport.
type decision struct {
	Headline string
	// Code ends in * if it stands for several.
	Code     string
	Severity findings.Severity
	// Queues counts the queues that wait for it. A queue may wait for several.
	Queues int
}

const (
	decisionsTitle = "To decide"
	noDecisions    = "Nothing: there is no open warning or error."
	stepsTitle     = "Do first"
)

func (r *Report) overview(assessed [][]assessedQueue) overview {
	queues := slices.Concat(assessed...)
	decisions := r.decisions(queues)
	o := overview{Scope: r.scope(), Tallies: readinessTallies(queues), Ready: r.nameReady(queues), Unseen: r.unseen(queues), Steps: r.firstSteps(queues)}
	var hidden int
	o.Decisions, hidden = fold(decisions, decisionsShown)
	if hidden > 0 {
		o.MoreDecisions = andMore(hidden, "decision") + ", under Findings"
	}
	return o
}

// readinessTallies always has the ready queues, since that there are none is worth saying.
func readinessTallies(queues []assessedQueue) (tallies []tally) {
	counts := map[readiness]int{}
	for _, q := range queues {
		counts[q.readiness]++
	}
	add := func(r readiness, meaning string) {
		if counts[r] > 0 || r == ready {
			tallies = append(tallies, tally{string(r), counts[r], meaning})
		}
	}
	add(ready, "proved exact, with no open warning")
	add(limited, "no open warning, but a known limit")
	add(undecided, "a warning needs a decision first")
	add(blocked, "messages could be lost or misrouted")
	add(twinless, "no twin is planned")
	return tallies
}

func (r *Report) nameReady(queues []assessedQueue) string {
	return r.nameQueues(queues, func(q assessedQueue) bool { return q.readiness == ready })
}

// nameQueues gives examples of the queues for which something holds, or "" if there is none.
func (r *Report) nameQueues(queues []assessedQueue, holds func(assessedQueue) bool) string {
	chosen := slices.DeleteFunc(slices.Clone(queues), func(q assessedQueue) bool { return !holds(q) })
	names := firstNames(queueNames(chosen), examplesShown)
	if len(chosen) == 0 || len(r.Vhosts) == 1 {
		return names
	}
	vhosts := slices.Compact(mapped(chosen, func(q assessedQueue) string { return q.vhost }))
	if len(vhosts) == 1 {
		return fmt.Sprintf("%s, in vhost %q", names, vhosts[0])
	}
	return names + ", in " + term.Count(len(vhosts), "vhost")
}

func (r *Report) unseen(queues []assessedQueue) (unseen []string) {
	if r.audited {
		unseen = append(unseen, "The target, and traffic outside the audits.")
	} else {
		unseen = append(unseen, "The target, and traffic: who sends what, and who calls whom.")
	}
	if caveats := r.auditCaveats(); len(caveats) > 0 {
		unseen = append(unseen, fmt.Sprintf("The audits have %s, under Findings.", term.Count(len(caveats), "gap")))
	}
	var unread []string
	for _, f := range r.Findings {
		if f.Code == findings.NotRead.Code {
			unread = append(unread, f.Object)
		}
	}
	if len(unread) > 0 {
		unseen = append(unseen, "What RabbitMQ did not show: "+strings.Join(unread, ", ")+".")
	}
	bypassed := r.nameQueues(queues, func(q assessedQueue) bool {
		return q.Mode == mapper.Mirror && (q.Unbound() || q.Unseen != "" || q.missesDeadLetters)
	})
	if bypassed != "" {
		unseen = append(unseen, "A mirror may miss messages for "+bypassed+".")
	}
	return unseen
}

// decisions has errors first, and then what holds up most queues.
func (r *Report) decisions(queues []assessedQueue) (decisions []decision) {
	waitingFor := func(codes ...string) (count int) {
		for _, q := range queues {
			if slices.ContainsFunc(q.open, func(code string) bool { return slices.Contains(codes, code) }) {
				count++
			}
		}
		return count
	}
	var stuckNames, stuckCodes []string
	for _, run := range byCode(r.OpenFindings(findings.Warning)) {
		d := decision{Headline: headlines[run[0].Code], Code: run[0].Code, Severity: run[0].Severity, Queues: waitingFor(run[0].Code)}
		switch f := frameworkOf(d.Code); {
		case f == nil:
			decisions = append(decisions, d)
		case f.Transport == "":
			stuckNames, stuckCodes = append(stuckNames, f.Name), append(stuckCodes, d.Code)
		default:
			d.Headline = f.Name + " has queues with warnings"
			decisions = append(decisions, d)
		}
	}
	if len(stuckCodes) > 0 {
		d := decision{"No Solace transport for " + strings.Join(stuckNames, ", "), stuckCodes[0], findings.Warning, waitingFor(stuckCodes...)}
		if len(stuckCodes) > 1 {
			d.Code = "framework-*"
		}
		decisions = append(decisions, d)
	}
	// An error sorts before a warning by its name too.
	slices.SortStableFunc(decisions, func(a, b decision) int { return cmp.Or(cmp.Compare(a.Severity, b.Severity), b.Queues-a.Queues) })
	return decisions
}
