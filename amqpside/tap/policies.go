package tap

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// PolicyError is a policy that would harm the bridge's queues.
type PolicyError struct {
	Policy  string
	Problem string
	Command string // sets a policy that overrides it

	// path and body make the request that does what Command does.
	path, body string
	// acceptable is set if Queues.AcceptLimits would do instead.
	acceptable bool
}

func (e *PolicyError) Error() string { return e.Problem + ". " + e.Advice("") }

// Advice says what to do, with rabbitmqctl and over HTTP. The URL of the management
// API must hold no credentials, and may be empty.
func (e *PolicyError) Advice(managementURL string) string {
	variables, address := "ADMIN set to an administrator's name", shellQuote(managementURL+e.path)
	if managementURL == "" {
		variables, address = variables+" and MANAGEMENT to the management URL", `"$MANAGEMENT"`+address
	}
	override := "Override"
	if e.acceptable {
		override = "Accept the risk with accept_limits = true in the source, or override"
	}
	return fmt.Sprintf(`%s it for the bridge's queues with: %s ; or over HTTP, with %s: curl -fsS -u "$ADMIN" -X PUT -H content-type:application/json -d %s %s`,
		override, e.Command, variables, shellQuote(e.body), address)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// unreachableLength makes the overriding policy: a policy must set something,
// and every version takes this key for every type of queue that we use.
const unreachableLength int64 = 1_000_000_000_000

const rejectPublish = "reject-publish"

// OverflowPrefix starts the name of the queue in which a twin's copies wait.
const OverflowPrefix = amqpside.ReservedPrefix + "overflow."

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

// override is a policy that the user is advised to set.
type override struct {
	name, pattern string
	operator      bool
	priority      int
	definition    string // JSON
}

func newPolicyError(vhost string, o override) *PolicyError {
	command, collection := "set_policy", "policies"
	if o.operator {
		command, collection = "set_operator_policy", "operator-policies"
	}
	return &PolicyError{
		Command: fmt.Sprintf("rabbitmqctl %s -p %s --apply-to queues --priority %d %s %s %s",
			command, shellQuote(vhost), o.priority, o.name, shellQuote(o.pattern), shellQuote(o.definition)),
		path: "/api/" + collection + "/" + url.PathEscape(vhost) + "/" + o.name,
		body: fmt.Sprintf(`{"pattern":%q,"apply-to":"queues","priority":%d,"definition":%s}`, o.pattern, o.priority, o.definition),
	}
}
