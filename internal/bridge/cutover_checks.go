package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/mapper"
)

// checkMoves gives every reason why the cutover could lose messages.
func (c *Cutover) checkMoves(ctx context.Context, now *edition, m moves) error {
	plan := c.configured.plan
	var problems []error
	refuse := func(queue, format string, args ...any) {
		problems = append(problems, fmt.Errorf("queue %q %s", queue, fmt.Sprintf(format, args...)))
	}
	unread := slices.DeleteFunc(slices.Clone(m.settle), func(name string) bool { return now.stages[name] != adopted })
	for _, name := range slices.Concat(m.leave, unread) {
		if depth, err := c.control.Inspect(ctx, name); err != nil && !errors.Is(err, tap.ErrNotFound) {
			return err
		} else if depth.Consumers > 0 {
			refuse(name, "still has consumers on RabbitMQ: stop them first")
		}
	}
	for _, name := range slices.Concat(m.leave, m.back) {
		q := plan.Queue(name)
		if consumers, err := c.semp.Consumers(ctx, plan, q); err != nil {
			return err
		} else if consumers > 0 {
			refuse(name, "has consumers on its twin: stop them until the cutover is done")
		}
		if q.Options.SelectorBy == mapper.ByEndpoint {
			refuse(name, `has a topic endpoint for a twin, which cannot be drained into: use selector_by = "consumer" or "bridge"`)
		} else if slices.Contains(m.back, name) && q.Twin().Selector != "" {
			refuse(name, "has a twin that also holds what its consumer's selector passed over, which must not go back")
		}
	}
	// Replayed on the other side of the move, it would be a duplicate, or go to a twin that nobody reads.
	owed := map[string]bool{}
	if err := EachParked(ctx, c.source, c.vhost, func(e *tap.Envelope, _ bool) (bool, error) {
		for _, name := range e.Owed {
			owed[name] = true
		}
		return false, nil
	}); err != nil {
		return err
	}
	for _, name := range slices.Concat(m.leave, m.back) {
		if owed[name] {
			refuse(name, "is owed parked messages: replay them first")
		}
	}

	twins, _ := settings.Map(plan)
	var proofs []prover.Result
	if len(m.settle) > 0 {
		proofs = prover.Prove(plan, nil)
	}
	for i, q := range plan.Queues {
		dead := slices.IndexFunc(plan.Queues, func(other mapper.QueuePlan) bool { return other.Endpoint == twins[i].Attributes["deadMsgQueue"] })
		if dead >= 0 && plan.Queues[dead].Mode == mapper.Mirror {
			refuse(q.Name, "dead-letters to queue %q, whose mirrored twin nobody reads: move both together", plan.Queues[dead].Name)
		}
		if slices.Contains(m.settle, q.Name) && proofs[i].Verdict != prover.Exact && proofs[i].Verdict != prover.Bridged {
			refuse(q.Name, "has the verdict %s, so it must stay in drain mode", proofs[i].Verdict)
		}
	}
	planned := legacyBindings(now.plan)
	for _, name := range m.release {
		live, err := c.api.QueueBindings(ctx, c.vhost, name)
		if err != nil {
			return err
		}
		for _, b := range without(live, planned[name]) {
			refuse(name, "is bound to exchange %q with %q, which the definitions lack: add it to them", b.Source, b.RoutingKey)
		}
	}
	return errors.Join(problems...)
}

// legacyBindings returns each queue's bindings, with no Destination.
func legacyBindings(p *mapper.VhostPlan) map[string][]amqpside.Binding {
	byQueue := p.Router.QueueBindings()
	for _, bindings := range byQueue {
		for i := range bindings {
			bindings[i].Destination = ""
		}
	}
	return byQueue
}
