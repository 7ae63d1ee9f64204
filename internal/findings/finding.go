// Package findings lists what an engineer has to know or decide about a plan.
package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/prover"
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
	// BarsExact marks a reason why a queue's verdict is not exact.
	BarsExact bool `json:"-"`
}

// object is what a finding is about.
type object struct{ kind, name string }

func queue(name string) object { return object{"queue", name} }

// inspector gathers the findings of one vhost.
type inspector struct {
	plan     *mapper.VhostPlan
	found    []Finding
	bySource map[string][]amqpside.Binding // built on demand
}

// add records a finding, and returns it for a more specific fix.
func (in *inspector) add(k *Kind, about object, format string, args ...any) *Finding {
	in.found = append(in.found, k.finding(in.plan.Name, about, fmt.Sprintf(format, args...)))
	return &in.found[len(in.found)-1]
}

// OfVhost inspects a vhost's plan and the proofs of its queues.
func OfVhost(plan *mapper.VhostPlan, proofs []prover.Result) []Finding {
	in := &inspector{plan: plan}
	in.inspectRouting(proofs)
	return in.found
}

// Sort puts the gravest first, and those of one code together.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(b.Severity.rank()-a.Severity.rank(), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Vhost, b.Vhost), cmp.Compare(a.Object, b.Object))
	})
}
