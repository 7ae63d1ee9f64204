package tap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// PolicyError is a policy that would harm the bridge's queues.
type PolicyError struct {
	Policy  string
	Problem string
	Command string // sets a policy that overrides it
}

func (e *PolicyError) Error() string {
	return e.Problem + ". Override it for the bridge's queues with: " + e.Command
}

// unreachableLength makes the overriding policy: a policy must set something,
// and every version takes this key for every type of queue that we use.
const unreachableLength int64 = 1_000_000_000_000

// harmfulKeys are the policy settings that would lose, divert or refuse the
// tap's messages.
var harmfulKeys = []string{
	"dead-letter-exchange", "dead-letter-routing-key", "delivery-limit", "expires", "federation-upstream",
	"federation-upstream-set", "max-length", "max-length-bytes", "message-ttl", "overflow",
}

// CheckPolicies returns a *PolicyError if a policy of the vhost
// would expire, limit or dead-letter the messages in the queues.
func (q Queues) CheckPolicies(v *amqpside.Vhost) error {
	resolver, err := amqpside.NewResolver(v)
	if err != nil {
		return err
	}
	queueType := amqpside.Quorum
	if q.Temporary {
		queueType = amqpside.Classic
	}
	for _, name := range []string{q.Tap, q.Parked} {
		queue := amqpside.Queue{Name: name, Type: queueType}
		// RabbitMQ picks any of several policies with the same priority.
		for _, p := range resolver.QueuePolicies(queue) {
			if key := harmfulKey(p); key != "" {
				return policyError(v.Name, name, p, key, "policy")
			}
		}
		for _, setting := range resolver.Settings(queue) {
			if setting.Operator && harmfulKey(setting.Policy) != "" {
				return policyError(v.Name, name, setting.Policy, harmfulKey(setting.Policy), "operator_policy")
			}
		}
	}
	return nil
}

func harmfulKey(p *amqpside.Policy) string {
	i := slices.IndexFunc(harmfulKeys, func(key string) bool {
		value, set := p.Definition[key]
		limit, _ := value.(int64)
		harmless := key == "delivery-limit" && (limit < 0 || limit >= deliveryLimit) ||
			key == "max-length" && limit >= unreachableLength || key == "overflow" && value == "reject-publish"
		return set && !harmless
	})
	if i < 0 {
		return ""
	}
	return harmfulKeys[i]
}

func policyError(vhost, queue string, p *amqpside.Policy, key, kind string) error {
	quotedVhost := "'" + strings.ReplaceAll(vhost, "'", `'\''`) + "'"
	return &PolicyError{
		Policy:  p.Name,
		Problem: fmt.Sprintf("%s %q would set %s on %s", strings.ReplaceAll(kind, "_", " "), p.Name, key, queue),
		Command: fmt.Sprintf(`rabbitmqctl set_%s -p %s --apply-to queues --priority %d topicbridge '^topicbridge\.' '{"max-length":%d}'`,
			kind, quotedVhost, p.Priority+1, unreachableLength),
	}
}
