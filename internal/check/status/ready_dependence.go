package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/mapper"
)

// checkDependence objects to each queue and link that needs RabbitMQ, whatever it holds.
func (q *inquiry) checkDependence(ctx context.Context) error {
	reached := q.routing.reachAll()
	for _, name := range q.unskipped(reached) {
		if why := q.dependence(name, reached[name]); why != "" && !q.onlyDelays[name] {
			q.object("%s", why)
		}
		q.checkTwin(name)
		q.checkPileUp(name)
	}
	q.checkReturnedBreaches()
	q.checkOrphans(q.plan.Exchanges...)
	for _, kept := range q.Kept { // with the journal gone, the config is all that describes the target
		q.object("what is in effect is not the config's: %s", kept)
	}
	q.checkDelaysReplaced()
	q.checkWaitQueues()
	for _, name := range q.routing.federatedExchanges() {
		q.object("exchange %q is federated, and only RabbitMQ gets what its upstream brings", name)
	}
	shovels, err := q.gauge.api.Shovels(ctx, q.Name)
	if errors.Is(err, management.ErrDenied) {
		q.object("cannot see whether it has shovels: the user needs the policymaker tag")
		return nil
	}
	for _, name := range shovels {
		q.object("shovel %q still needs RabbitMQ", name)
	}
	return err
}

// unskipped names the queues, planned or live, that the config does not give up. One that
// is skipped only because it goes with its client is not given up while it is bound.
func (q *inquiry) unskipped(bound map[string]path) []string {
	live := q.standing.Live
	options, _ := q.standing.Config.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{*live}})
	names := slices.Collect(maps.Keys(q.plan.Stages))
	for _, queue := range live.Queues {
		_, isBound := bound[queue.Name]
		isSkipped := options.Vhosts[live.Name].Queues[queue.Name].Mode == mapper.Skip
		isGivenUp := isSkipped && !queue.Exclusive && !queue.ServerNamed()
		if !isGivenUp && (isBound || !frameworks.Private(queue)) {
			names = append(names, queue.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkWaitQueues objects to messages in the twin of a wait queue, which never passes them on.
func (q *inquiry) checkWaitQueues() {
	for _, name := range q.plan.MayBeWaitQueues() {
		twin := q.census.endpoint(q.plan.Queue(name).Endpoint)
		if q.plan.Stages[name] != "" && q.plan.Stages[name].HoldsOriginals() && twin.holdsMessages() && !twin.hasConsumers() {
			q.object("the twin of queue %q holds %s with no consumer, and cannot dead-letter them as a wait queue does", name, term.Count(*twin.Messages, "message"))
		}
	}
}

// dependence tells why a queue needs RabbitMQ to get its messages, or returns "".
func (q *inquiry) dependence(name string, way path) string {
	live, planned, proof := q.routing.queues[name], q.plan.Queue(name), q.proofs[name]
	isMoved := planned != nil && planned.Mode == mapper.Moved
	maker := frameworks.PerProcess(live)
	switch {
	case live.Exclusive:
		return fmt.Sprintf("exclusive queue %q is still bound on RabbitMQ", name)
	case live.ServerNamed() && !isMoved:
		return fmt.Sprintf("server-named queue %q is still bound on RabbitMQ", name)
	case maker != nil && (planned == nil || planned.Mode == mapper.Skip):
		return fmt.Sprintf("queue %q, of a process that uses %s, is still bound on RabbitMQ", name, maker.Name)
	case planned == nil:
		return fmt.Sprintf("queue %q is on RabbitMQ, but not in the plan", name)
	case way.plugin != nil:
		return fmt.Sprintf("queue %q is behind exchange %q of type %s, which only RabbitMQ has", name, way.plugin.Name, way.plugin.Type)
	case q.routing.isFederated(name):
		return fmt.Sprintf("queue %q is federated, and only RabbitMQ gets what its upstream brings", name)
	case !isMoved:
		return fmt.Sprintf("queue %q is in %s mode", name, planned.Mode)
	case proof.Verdict == prover.Exact:
		return ""
	case proof.Reason != "":
		return fmt.Sprintf("queue %q has the verdict %s, not exact (%s)", name, proof.Verdict, proof.Reason)
	default:
		return fmt.Sprintf("queue %q has the verdict %s, not exact", name, proof.Verdict)
	}
}
