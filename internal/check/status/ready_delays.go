package status

import (
	"context"
	"slices"
)

const signOff = `once no application needs the delay, sign it off with delays = "replaced"`

// findOnlyDelaying notes the queues that their mechanisms answer for, and not their twins.
// A consumer on either broker shows that a queue does more than delay, whatever the config says.
func (q *inquiry) findOnlyDelaying(ctx context.Context) error {
	q.onlyDelays = map[string]bool{}
	for _, m := range q.mechanisms {
		for _, queue := range m.Queues {
			legacy, err := q.gauge.ask(ctx, queue)
			if err != nil {
				return err
			}
			twin := q.census.endpoint(q.plan.Queue(queue).Endpoint)
			q.onlyDelays[queue] = (legacy.isMissing() || legacy.lacksConsumers()) && !twin.hasConsumers()
		}
	}
	return nil
}

// checkDelaysReplaced objects to the mechanisms that applications may still publish to: that
// none does now says little. Only its work queues fill a retry loop, and they have their own checks.
func (q *inquiry) checkDelaysReplaced() {
	for _, m := range q.mechanisms {
		if !m.Replaced && !m.Loop {
			q.object("only RabbitMQ delays messages in %s: %s", m, signOff)
		}
	}
}

// checkDelaysBehind objects to an exchange that leads into a mechanism.
func (q *inquiry) checkDelaysBehind(exchange string, reached map[string]path) {
	isReached := func(queue string) bool {
		_, found := reached[queue]
		return found
	}
	for _, m := range q.mechanisms {
		if !m.Replaced && slices.ContainsFunc(m.Queues, isReached) {
			q.object("exchange %q leads into a delay in %s, which a producer on the target would lose: %s", exchange, m, signOff)
		}
	}
}

// checkNothingWaits asks about the delay queues a second time, in the other order, since a
// message may have passed from one that was yet to be counted to one that had been.
func (q *inquiry) checkNothingWaits(ctx context.Context) error {
	for _, name := range slices.Backward(q.plan.DelayQueues()) {
		if _, live := q.gauge.listed[name]; !live || len(q.answer.Reasons) > 0 {
			continue
		}
		load, err := q.gauge.ask(ctx, name)
		if err != nil {
			return err
		}
		if load.holdsMessages() {
			q.objectToBacklog(name, *load.Messages)
		}
	}
	return nil
}
