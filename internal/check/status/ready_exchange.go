package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/target"
)

// ProducersMayMove tells whether an exchange's producers may move to the target, in each vhost that has it.
func ProducersMayMove(ctx context.Context, e *estate.Estate, open target.Opener, exchange string) (*Readiness, error) {
	r, err := newReadiness(e, fmt.Sprintf("May the producers of exchange %q move?", exchange))
	if err != nil {
		return nil, err
	}
	asked := false
	for _, p := range e.Plan.Vhosts {
		s, err := look(ctx, e, p, open)
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
		if _, live := s.Live.Exchange(exchange); !live && s.Plan.Exchange(exchange) == nil {
			continue
		}
		asked = true
		if s.HasOtherTopics(exchange) {
			r.objectIn(p.Name, "the topics that this config gives exchange %q are not those in effect: see the row kept in status", exchange)
		}
		q, err := beginInquiry(ctx, r, s, open, "status")
		if err == nil {
			err = q.askExchange(ctx, exchange)
			q.close()
		}
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", p.Name, err)
		}
	}
	if !asked {
		return nil, fmt.Errorf("there is no exchange %q", exchange)
	}
	r.Ready = len(r.Reasons) == 0
	return r, nil
}

func (q *inquiry) askExchange(ctx context.Context, name string) error {
	planned := q.plan.Exchange(name)
	if planned == nil {
		q.object("exchange %q is on RabbitMQ, but not in the plan", name)
		return nil
	}
	q.checkTopics(planned)
	q.checkOrphans(*planned)
	returns := q.plan.Returns(name)
	if returns {
		if err := q.checkReturn(ctx, name); err != nil {
			return err
		}
	}
	for _, queue := range q.plan.Queues {
		if q.proofs[queue.Name].Verdict == prover.Differs {
			q.object("the twin of queue %q differs from it: see verify --deployed", queue.Name)
		}
	}
	reached := q.routing.reach(name)
	q.checkDelaysBehind(name, reached)
	for _, queue := range slices.Sorted(maps.Keys(reached)) {
		way, stage := reached[queue], q.plan.Stages[queue]
		q.checkTwin(queue)
		q.checkPileUp(queue)
		switch why := q.dependence(queue, way); {
		case q.onlyDelays[queue]:
		case way.plugin != nil && stage.OwnsBindings(): // the return path is no help to a queue that is not bound
			q.object("%s", why)
		case returns || q.proofs[queue].Verdict == prover.Differs:
		case why != "" && planned.Return: // it has no topics to return
			q.object("%s", why)
		case why != "":
			q.object("%s, and exchange %q lacks return = true", why, name)
		default:
			if err := q.checkLeft(ctx, queue); err != nil {
				return err
			}
		}
	}
	q.checkOpen(ctx)
	return nil
}

// checkLeft objects to a moved queue whose consumers never left RabbitMQ, or have come back.
func (q *inquiry) checkLeft(ctx context.Context, queue string) error {
	if _, live := q.routing.queues[queue]; !live {
		return nil
	}
	load, err := q.gauge.ask(ctx, queue)
	switch {
	case load.isMissing():
	case load.Consumers == nil:
		q.object("cannot see whether moved queue %q still has consumers on RabbitMQ", queue)
	case *load.Consumers > q.drainers(queue):
		q.object("moved queue %q still has consumers on RabbitMQ", queue)
	}
	return err
}

// drainers is how many of a queue's consumers may be bridges. One that meets another consumer stands back, and says so.
func (q *inquiry) drainers(queue string) int {
	standsBack := func(notice string) bool { return strings.Contains(notice, "queue "+queue+": ") }
	if !q.hasBridge() || !q.plan.Stages[queue].Drains() || slices.ContainsFunc(q.gauge.notices(), standsBack) {
		return 0
	}
	return q.Tap.Consumers
}

// checkReturn goes by the plan in effect and by the target, not by the config.
func (q *inquiry) checkReturn(ctx context.Context, exchange string) error {
	if !q.hasBridge() {
		q.object("no bridge is running to return its messages")
		return nil
	}
	if inEffect := q.standing.Versions.Plan(); inEffect != nil && !inEffect.Options.Exchanges[exchange].Return {
		q.object("the running bridge does not return its messages yet: reload it")
		return nil
	}
	if err := q.census.awaitFeeds(ctx, q.plan); err != nil {
		return err
	}
	if !q.census.endpoint(q.plan.Return.Endpoint).hasConsumers() {
		q.object("no bridge is consuming from the return queue")
	}
	q.objectTo(func(found *problemList) {
		judgeEndpoint(found, "", "the return queue", q.census.loads[q.plan.Return.Endpoint])
	})
	q.checkNotices()
	return nil
}

func (q *inquiry) checkNotices() {
	q.objectTo(func(found *problemList) { judgeNotices(found, q.gauge.notices()) })
}
