package status

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/settings"
)

// judgeDelays finds the moved queues whose legacy queues a delay still needs: no tap can stand in for the default exchange.
func (o *observation) judgeDelays(found *problemList) {
	for _, m := range settings.Mechanisms(o.plan.VhostPlan) {
		if !m.ByName || !o.mayHold(m) {
			continue
		}
		for _, q := range o.Queues {
			if q.Stage.OwnsBindings() && q.RabbitMQ.isMissing() && slices.Contains(m.Feeds, q.Name) {
				found.add(undeliverable, q.Name, "queue %q is gone from RabbitMQ, so what waits in %s cannot reach it: declare it again", q.Name, m)
			}
		}
	}
}

// mayHold reports whether messages wait in a mechanism, or may yet be published to it.
func (o *observation) mayHold(m settings.Mechanism) bool {
	holds := func(q Queue) bool { return q.RabbitMQ.holdsMessages() && slices.Contains(m.Queues, q.Name) }
	return !m.Replaced && !m.Loop || slices.ContainsFunc(o.Queues, holds)
}
