package status

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

func (o *observation) judgeDelays(found *problemList) {
	for _, m := range settings.Mechanisms(o.plan.VhostPlan) {
		o.judgeDestinations(found, m)
		o.judgeDeadEnds(found, m)
	}
}

// judgeDestinations finds the moved queues whose legacy queues a delay still needs: no tap can stand in for the default exchange.
func (o *observation) judgeDestinations(found *problemList, m settings.Mechanism) {
	if !m.ByName || !o.mayHold(m) {
		return
	}
	for _, q := range o.Queues {
		if q.Stage.OwnsBindings() && q.RabbitMQ.isMissing() && slices.Contains(m.Feeds, q.Name) {
			found.add(undeliverable, q.Name, "queue %q is gone from RabbitMQ, so what waits in %s cannot reach it: declare it again", q.Name, m)
		}
	}
}

// judgeDeadEnds finds the delay queues that were moved all the same, as an earlier release or delays = "no" allows.
func (o *observation) judgeDeadEnds(found *problemList, m settings.Mechanism) {
	const advice = `cut it back to drain and send them again, or give it delays = "no" if it has consumers`
	for _, q := range o.Queues {
		if q.Stage.OwnsBindings() && q.Twin.holdsMessages() && q.Twin.lacksConsumers() && slices.Contains(m.DeadEnds, q.Name) {
			found.add(undeliverable, q.Name, "delay queue %q is moved, and its twin will never pass on its %s: %s", q.Name, term.Count(*q.Twin.Messages, "message"), advice)
		}
	}
}

// mayHold reports whether messages wait in a mechanism, or may yet be published to it.
func (o *observation) mayHold(m settings.Mechanism) bool {
	holds := func(q Queue) bool { return q.RabbitMQ.holdsMessages() && slices.Contains(m.Queues, q.Name) }
	return !m.Replaced && !m.Loop || slices.ContainsFunc(o.Queues, holds)
}
