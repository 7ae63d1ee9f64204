// Package findings lists what an engineer has to know or decide about a plan.
package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Info    Severity = "info"    // nothing to decide
	Warning Severity = "warning" // behaviour will change, so decide
	Error   Severity = "error"   // messages would be lost or misrouted, or the bridge will not start
)

// AtLeast reports whether s is as grave as other.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

func (s Severity) rank() int { return slices.Index([]Severity{Info, Warning, Error}, s) }

// Finding is one thing to know about one object.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Vhost    string   `json:"vhost"`
	// Kind and Object name what it is about, such as "queue" and "orders".
	Kind        string `json:"kind"`
	Object      string `json:"object"`
	Message     string `json:"message"`
	Consequence string `json:"consequence"`
	Fix         string `json:"fix"`
	// Waived is the config's reason for accepting it.
	Waived string `json:"waived,omitempty"`
	// Covers holds the findings that this one stands for.
	Covers []Finding `json:"covers,omitempty"`
	// BarsExact marks a reason why a queue's verdict is not exact.
	BarsExact bool `json:"-"`
	// Suggestions are the templates that Fix advises.
	Suggestions []Suggestion `json:"-"`

	// ownSeverity is the one that it would have without its Covers.
	ownSeverity Severity
}

// Object is what a finding is about.
type Object struct{ Kind, Name string }

func queue(name string) Object    { return Object{"queue", name} }
func exchange(name string) Object { return Object{"exchange", name} }

// List gathers the findings of one vhost.
type List struct {
	Vhost string
	Found []Finding
}

// inspector looks at a vhost's routing.
type inspector struct {
	List
	plan     *mapper.VhostPlan
	queues   tap.Queues
	advise   *adviser
	bySource map[string][]amqpside.Binding // built on demand
}

// New makes a finding, and does not record it.
func (l *List) New(k *Kind, about Object, format string, args ...any) Finding {
	return Finding{
		Code: k.Code, Severity: k.Severity, Vhost: l.Vhost, Kind: about.Kind, Object: about.Name,
		Message: fmt.Sprintf(format, args...), Consequence: k.Consequence, Fix: k.Fix,
	}
}

// Add records a finding, and returns it for a more specific fix.
func (l *List) Add(k *Kind, about Object, format string, args ...any) *Finding {
	l.Found = append(l.Found, l.New(k, about, format, args...))
	return &l.Found[len(l.Found)-1]
}

// OfVhost inspects a vhost's plan and the proofs of its queues, for a bridge with those queues of its own.
func OfVhost(plan *mapper.VhostPlan, proofs []prover.Result, queues tap.Queues) []Finding {
	in := &inspector{List: List{Vhost: plan.Name}, plan: plan, queues: queues}
	in.inspectRouting(proofs)
	in.inspectTopology()
	return in.Found
}

// Sort puts the gravest first, and those of one code together.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(b.Severity.rank()-a.Severity.rank(), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Object, b.Object))
	})
}
