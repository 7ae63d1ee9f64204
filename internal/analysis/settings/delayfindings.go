package settings

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
)

// String names the mechanism by its delay queues.
func (m Mechanism) String() string { return findings.ListQueues(m.Queues) }

// Fold puts one finding for each mechanism in place of those that it explains.
func Fold(list *findings.List, mechanisms []Mechanism) {
	// Each mechanism is given only the findings about its own objects, since there may be thousands of both.
	parts, partOf := make([]findings.List, len(mechanisms)), map[findings.Object]*findings.List{}
	for i, m := range mechanisms {
		parts[i].Vhost = list.Vhost
		for _, queue := range slices.Concat(m.Queues, m.Feeds) {
			partOf[findings.Object{Kind: "queue", Name: queue}] = &parts[i]
		}
		for _, exchange := range m.Exchanges {
			partOf[findings.Object{Kind: "exchange", Name: exchange}] = &parts[i]
		}
	}
	found := list.Found
	list.Found = nil
	for _, f := range found {
		part := cmp.Or(partOf[findings.Object{Kind: f.Kind, Name: f.Object}], list)
		part.Found = append(part.Found, f)
	}
	for i, m := range mechanisms {
		m.fold(&parts[i])
		list.Found = append(list.Found, parts[i].Found...)
	}
}

func (m Mechanism) fold(list *findings.List) {
	about := findings.Object{Kind: "queue", Name: m.Queues[0]}
	summary := list.New(findings.DelayQueues, about, "delayed messages wait in %s on their way to %s", m, findings.ListQueues(m.Feeds))
	if m.Loop {
		summary = list.New(findings.RetryLoop, about, "retries wait in %s on their way to %s", m, findings.ListQueues(m.Feeds))
	}
	if m.ByName {
		summary.Message += ", by the default exchange, which a mirror cannot see"
	}
	if m.Replaced {
		summary.Severity, summary.Fix = findings.Info, "It is signed off. Delete the delay queues once they are empty."
	}
	list.Fold(summary, m.explains)
}

// explains takes a finding about one of the mechanism's queues or exchanges.
func (m Mechanism) explains(f findings.Finding) bool {
	if f.Kind == "exchange" {
		return f.Code == findings.UntappedDrain.Code // nobody listens for a message that is not due
	}
	_, delays := slices.BinarySearch(m.Queues, f.Object)
	aboutRetries := f.Code == findings.RetryLoop.Code || f.Code == findings.DeadLettering.Code
	return delays || m.Loop && aboutRetries
}
