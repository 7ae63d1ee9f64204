package settings

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
)

// String names the mechanism by its delay queues.
func (m Mechanism) String() string { return some(m.Queues) }

func some(queues []string) string {
	switch len(queues) {
	case 1:
		return fmt.Sprintf("queue %q", queues[0])
	case 2:
		return fmt.Sprintf("queues %q and %q", queues[0], queues[1])
	default:
		return fmt.Sprintf("%d queues (%q … %q)", len(queues), queues[0], queues[len(queues)-1])
	}
}

// Fold puts one finding about the mechanism in place of those about its delay queues.
func (m Mechanism) Fold(list *findings.List) {
	about := findings.Object{Kind: "queue", Name: m.Queues[0]}
	summary := list.New(findings.DelayQueues, about, "delayed messages wait in %s on their way to %s", m, some(m.Feeds))
	if m.Loop {
		summary = list.New(findings.RetryLoop, about, "retries wait in %s on their way to %s", m, some(m.Feeds))
	}
	if m.ByName {
		summary.Message += ", by the default exchange, which a mirror cannot see"
	}
	if m.Replaced {
		summary.Severity, summary.Fix = findings.Info, "It is signed off. Delete the delay queues once they are empty."
	}
	list.Fold(summary, m.explains)
}

func (m Mechanism) explains(f findings.Finding) bool {
	if f.Code == findings.UntappedDrain.Code { // nobody listens for a message that is not due
		return slices.Contains(m.Exchanges, f.Object)
	}
	if f.Kind != "queue" {
		return false
	}
	aboutRetries := f.Code == findings.RetryLoop.Code || f.Code == findings.DeadLettering.Code
	return slices.Contains(m.Queues, f.Object) || m.Loop && aboutRetries && slices.Contains(m.Feeds, f.Object)
}
