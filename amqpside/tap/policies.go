package tap

import (
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// unreachableLength makes the overriding policy: a policy must set something,
// and every version takes this key for every type of queue that we use.
const unreachableLength int64 = 1_000_000_000_000

const rejectPublish = "reject-publish"

// The policy settings that would lose, divert or refuse messages. On a quorum queue,
// a policy's overflow can beat the queue's own.
var (
	losingKeys    = []string{"delivery-limit", "expires", "federation-upstream", "federation-upstream-set", "message-ttl"}
	divertingKeys = []string{"dead-letter-exchange", "dead-letter-routing-key"}
	overflowKeys  = []string{"overflow"}
	lengthKeys    = []string{"max-length", "max-length-bytes"}
)

// CheckPolicies returns a *PolicyError if a policy of the vhost would expire, limit or
// dead-letter the messages in the queues. Temporary queues may be limited: they drop
// their own oldest copies in any case, and refuse no publisher.
func (q Queues) CheckPolicies(v *amqpside.Vhost) error {
	queueType, keys := amqpside.Quorum, slices.Concat(divertingKeys, losingKeys, overflowKeys, lengthKeys)
	if q.Temporary {
		queueType, keys = amqpside.Classic, slices.Concat(divertingKeys, losingKeys)
	}
	return q.checkPolicies(v, []string{q.Tap, q.Parked}, queueType, keys)
}

// CheckOverflowPolicies is CheckPolicies for the queues in which the copies for these legacy
// queues' twins would wait. A policy that is meant for a legacy queue may match its name.
// A limit does no harm there, since the bridge holds what a full one refuses.
func (q Queues) CheckOverflowPolicies(v *amqpside.Vhost, legacyQueues []string) error {
	if q.Temporary {
		return nil
	}
	var names []string
	for _, name := range legacyQueues {
		names = append(names, OverflowPrefix+name)
	}
	return q.checkPolicies(v, names, amqpside.Quorum, slices.Concat(losingKeys, overflowKeys))
}

func (q Queues) checkPolicies(v *amqpside.Vhost, names []string, queueType amqpside.QueueType, keys []string) error {
	resolver, err := amqpside.NewResolver(v)
	if err != nil {
		return err
	}
	for _, key := range keys { // so that a limit is spoken of only if nothing worse is
		for _, name := range names {
			for _, p := range policiesOn(resolver, amqpside.Queue{Name: name, Type: queueType}) {
				if q.isHarmful(key, p.Definition) {
					return harmError(v.Name, name, p, key)
				}
			}
		}
	}
	return nil
}

// appliedPolicy is a policy or an operator policy.
type appliedPolicy struct {
	*amqpside.Policy
	operator bool
}

// policiesOn returns all that may apply, since RabbitMQ picks any of several with the same priority.
func policiesOn(resolver *amqpside.Resolver, queue amqpside.Queue) (policies []appliedPolicy) {
	for _, p := range resolver.QueuePolicies(queue) {
		policies = append(policies, appliedPolicy{Policy: p})
	}
	settings := resolver.Settings(queue)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if settings[key].Operator {
			return append(policies, appliedPolicy{Policy: settings[key].Policy, operator: true})
		}
	}
	return policies
}

func (q Queues) isHarmful(key string, definition amqpside.Table) bool {
	value, set := definition[key]
	number, _ := value.(int64)
	switch {
	case !set:
		return false
	case key == "delivery-limit":
		return number >= 0 && number < deliveryLimit
	case key == "overflow":
		return value != rejectPublish
	case key == "max-length" && number >= unreachableLength:
		return false
	default:
		return !q.AcceptLimits || !isAcceptable(key, definition)
	}
}

// isAcceptable reports whether the setting is a limit that leaves some room.
func isAcceptable(key string, definition amqpside.Table) bool {
	number, _ := definition[key].(int64)
	return slices.Contains(lengthKeys, key) && number > 0
}

func harmError(vhost, queue string, p appliedPolicy, key string) *PolicyError {
	e := newPolicyError(vhost, override{
		name: "topicbridge", pattern: `^topicbridge\.`, operator: p.operator, priority: p.Priority + 1,
		definition: fmt.Sprintf(`{"max-length":%d}`, unreachableLength),
	})
	e.Policy, e.Problem = p.Name, fmt.Sprintf("%s would set %s on %s", p, key, queue)
	e.acceptable = isAcceptable(key, p.Definition)
	return e
}

func (p appliedPolicy) String() string {
	if p.operator {
		return fmt.Sprintf("operator policy %q", p.Name)
	}
	return fmt.Sprintf("policy %q", p.Name)
}
