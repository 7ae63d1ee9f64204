// Package refusals holds the moves that a cutover refuses by the plan alone, whatever the
// brokers show. Each function gives its reason as what follows a queue's name, or "".
package refusals

import (
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

// CompetingBridges is why no queue moves while bridges share the tap: a marker would flush only one of them.
const CompetingBridges = "a cutover takes one active bridge: turn competing_consumers off"

// Step is what a move does to a queue.
type Step struct {
	// Drains has the bridge consume from the legacy queue.
	Drains bool
	// Discards empties the twin of its copies, and PutsBack of its originals.
	Discards, PutsBack bool
	// Rebinds gives a moved queue its bindings on RabbitMQ again.
	Rebinds bool
}

// OfKind refuses a queue or a twin of a kind that cannot take the step.
func OfKind(legacy amqpside.Queue, q *mapper.QueuePlan, step Step) string {
	switch {
	case legacy.Type == amqpside.Stream && step.Drains:
		return "is a stream, which consuming does not empty, so it cannot be drained"
	case legacy.AutoDelete && step.Discards:
		return "is auto-delete, so RabbitMQ would delete it with its backlog when the bridge stopped draining it"
	case HasTopicEndpoint(q) && (step.Discards || step.PutsBack):
		return `has a topic endpoint for a twin, which cannot be drained into: make its headers topic levels as plan advises, or use selector_by = "bridge"`
	case q.Twin().Selector != "" && (step.PutsBack || step.Rebinds): // a draining twin no longer shows that it has a pile
		return "has a twin that also holds what its consumer's selector passed over, which must not go back"
	default:
		return ""
	}
}

// HasTopicEndpoint reports whether the twin is one, or would be if the queue were not draining.
// The option alone does not tell: header levels leave it no selector to place.
func HasTopicEndpoint(q *mapper.QueuePlan) bool {
	if q.Mode != mapper.Drain {
		return q.SelectorBy == mapper.ByEndpoint
	}
	hasSelector := q.Selector != "" && q.SelectorProblem == "" || q.Options.Selector != nil
	return q.Options.SelectorBy == mapper.ByEndpoint && hasSelector
}

// OfVerdict refuses the mode moved to a queue that would have this verdict in it.
func OfVerdict(verdict prover.Verdict) string {
	if verdict.Equivalent() {
		return ""
	}
	return fmt.Sprintf("has the verdict %s, so it must stay in drain mode", verdict)
}
