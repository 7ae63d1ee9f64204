package report

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

// readiness is how near a queue is to moving. A verdict judges only its routing; this takes the findings in too.
type readiness string

const (
	ready     readiness = "ready"
	limited   readiness = "limited"
	undecided readiness = "undecided"
	blocked   readiness = "blocked"
	twinless  readiness = skipped
)

var gravestFirst = []readiness{blocked, undecided, limited, ready, twinless}

// assessedQueue is a queue with its readiness.
type assessedQueue struct {
	*Queue
	vhost     string
	readiness readiness
	// open holds the codes of the open warnings and errors that bear on it, gravest first.
	open []string
	// why says what keeps it from being ready.
	why string
}

// assess returns the queues of each vhost, in the report's order.
func (r *Report) assess() [][]assessedQueue {
	byVhost := map[string][]findings.Finding{}
	for _, f := range r.Findings {
		byVhost[f.Vhost] = append(byVhost[f.Vhost], f)
	}
	return mapped(r.Vhosts, func(v Vhost) []assessedQueue {
		return v.assess(slices.Concat(byVhost[v.Name], byVhost[""]))
	})
}

func (v *Vhost) assess(found []findings.Finding) []assessedQueue {
	findings.Sort(found)
	open, hasError := map[string][]string{}, map[string]bool{}
	var waivedErrors []findings.Finding
	for _, run := range byCode(found) {
		var unwaived []findings.Finding
		for _, f := range run {
			if f.Waived == "" {
				unwaived = append(unwaived, f)
			} else if f.Severity == findings.Error {
				f.Waived = ""
				waivedErrors = append(waivedErrors, f)
			}
		}
		for name := range v.concernedBy(unwaived) {
			open[name] = append(open[name], run[0].Code)
			hasError[name] = hasError[name] || run[0].Severity == findings.Error
		}
	}
	hasWaivedError := v.concernedBy(waivedErrors)
	assessed := make([]assessedQueue, len(v.Queues))
	for i := range v.Queues {
		q := &v.Queues[i]
		assessed[i] = assessedQueue{Queue: q, vhost: v.Name, readiness: twinless}
		if q.Mode != mapper.Skip {
			assessed[i].open = open[q.Name]
			assessed[i].judge(hasError[q.Name], hasWaivedError[q.Name])
		}
	}
	return assessed
}

func (q *assessedQueue) judge(hasError, hasWaivedError bool) {
	limits := q.limits()
	if hasWaivedError {
		limits = append(limits, "has a waived error")
	}
	reasons := q.open
	switch {
	case hasError:
		q.readiness = blocked
	case q.SeenToDiffer:
		q.readiness, reasons = blocked, append([]string{"an audit saw it differ"}, q.open...)
	case !q.Verdict.Equivalent():
		q.readiness, reasons = blocked, append([]string{"its routing is not proved"}, q.open...)
	case len(q.open) > 0:
		q.readiness = undecided
	case len(limits) > 0:
		q.readiness, reasons = limited, limits
	default:
		q.readiness = ready
	}
	q.why = strings.Join(reasons, ", ")
}

// limits are what stays true of a queue whatever is waived.
func (q *Queue) limits() (limits []string) {
	add := func(applies bool, limit string) {
		if applies {
			limits = append(limits, limit)
		}
	}
	add(q.Verdict == prover.Bridged, "needs the bridge")
	add(q.Unbound(), "has no bindings")
	add(q.Unseen != "" || q.missesDeadLetters, "its twin may miss messages")
	add(len(q.OutsidePromise) > 0, "is proved for promised keys only")
	add(q.Limit != "", "its selector limits its moves")
	add(q.undrainable, "cutover cannot drain it")
	add(q.lacksTransport, "its framework has no transport")
	return limits
}

// status is the readiness, with the reasons for it.
func (q assessedQueue) status() string {
	if q.why == "" {
		return string(q.readiness)
	}
	return string(q.readiness) + ": " + q.why
}

// likeness is the same for queues that a reader can take as one.
type likeness struct {
	vhost, status, standing, framework string
	mode                               mapper.Mode
	onlyDelays                         bool
}

func (q assessedQueue) likeness() likeness {
	return likeness{q.vhost, q.status(), q.standing(), q.Framework, q.Mode, q.onlyDelays}
}

// likeQueues groups queues by their likeness, gravest first.
func likeQueues(queues []assessedQueue) [][]assessedQueue {
	groups := groupBy(queues, assessedQueue.likeness)
	slices.SortStableFunc(groups, func(a, b []assessedQueue) int { return a[0].gravity() - b[0].gravity() })
	return groups
}

// gravity is least for the gravest.
func (q assessedQueue) gravity() int { return slices.Index(gravestFirst, q.readiness) }

// gravityOf is the gravity of the gravest queue.
func gravityOf(queues []assessedQueue) int {
	return slices.Min(append(mapped(queues, assessedQueue.gravity), len(gravestFirst)))
}

func queueNames(queues []assessedQueue) []string {
	return mapped(queues, func(q assessedQueue) string { return q.Name })
}
