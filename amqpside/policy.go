package amqpside

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

const alternateExchange = "alternate-exchange"

// Policy sets arguments on the queues or exchanges whose names match Pattern.
type Policy struct {
	Name       string
	Pattern    string
	ApplyTo    string
	Priority   int
	Definition Table
}

// Setting is one effective setting of a queue.
type Setting struct {
	Value any // as in a Table
	// Policy is where the value comes from, or nil for a queue argument.
	Policy   *Policy
	Operator bool // Policy is an operator policy
}

// Settings holds a queue's effective settings under their policy keys, which
// are the argument names less "x-".
type Settings map[string]Setting

// Text returns a setting that is a string.
func (s Settings) Text(key string) (string, bool) {
	text, ok := s[key].Value.(string)
	return text, ok
}

// Number returns a setting that is a whole number, even one written as a string.
func (s Settings) Number(key string) (int64, bool) { return wholeNumber(s[key].Value) }

// Flag reports whether a setting is true, even if written as a string.
func (s Settings) Flag(key string) bool {
	text, _ := s.Text(key)
	return s[key].Value == true || strings.EqualFold(text, "true")
}

func wholeNumber(value any) (int64, bool) {
	switch v := value.(type) {
	case string:
		n, err := strconv.ParseInt(strings.TrimSpace(v), 10, 64)
		return n, err == nil
	case float64:
		return int64(v), v == math.Trunc(v) && math.Abs(v) < math.MaxInt64
	default:
		return integer(value)
	}
}

// Resolver applies a vhost's policies as RabbitMQ does: of those that match,
// only the one with the highest priority counts.
type Resolver struct {
	policies, operatorPolicies policySet
	beforeFour                 bool
}

type policySet []compiledPolicy

type compiledPolicy struct {
	*Policy
	matches func(string) bool
}

// NewResolver compiles the policies of v.
func NewResolver(v *Vhost) (*Resolver, error) {
	policies, err := compilePolicies(v.Policies)
	if err != nil {
		return nil, err
	}
	operatorPolicies, err := compilePolicies(v.OperatorPolicies)
	return &Resolver{policies, operatorPolicies, v.OlderThan(4, 0)}, err
}

func compilePolicies(policies []Policy) (policySet, error) {
	set := make(policySet, len(policies))
	for i := range policies {
		matches, err := CompilePattern(policies[i].Pattern)
		if err != nil {
			return nil, err
		}
		set[i] = compiledPolicy{&policies[i], matches}
	}
	slices.SortFunc(set, func(a, b compiledPolicy) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
	})
	return set, nil
}

// top returns the matching policies that share the highest priority.
func (s policySet) top(name string, applies func(*Policy) bool) []*Policy {
	var top []*Policy
	for _, p := range s {
		if len(top) > 0 && p.Priority < top[0].Priority {
			break
		}
		if applies(p.Policy) && p.matches(name) {
			top = append(top, p.Policy)
		}
	}
	return top
}

var applyToByType = map[QueueType]string{Classic: "classic_queues", Quorum: "quorum_queues", Stream: "streams"}

// foreignKeys lists, by queue type, the keys that make RabbitMQ pass over a
// whole policy, so that one of lower priority applies.
var foreignKeys = map[QueueType][]string{
	Classic: strings.Fields(`dead-letter-strategy delivery-limit initial-cluster-size max-age max-in-memory-bytes
		max-in-memory-length stream-max-segment-size-bytes target-group-size`),
	Quorum: strings.Fields("ha-mode initial-cluster-size max-age queue-master-locator queue-mode stream-max-segment-size-bytes"),
	Stream: strings.Fields(`dead-letter-exchange dead-letter-strategy delivery-limit expires ha-mode max-in-memory-bytes
		max-in-memory-length max-length message-ttl overflow queue-master-locator queue-mode target-group-size`),
}

func (r *Resolver) appliesTo(t QueueType) func(*Policy) bool {
	return func(p *Policy) bool {
		has := func(key string) bool { return p.Definition[key] != nil }
		return (p.ApplyTo == "all" || p.ApplyTo == "queues" || p.ApplyTo == applyToByType[t]) &&
			!slices.ContainsFunc(foreignKeys[t], has) && (!r.beforeFour || t == Stream || !has("queue-leader-locator"))
	}
}

// QueuePolicies returns the top-priority policies that match q. If there are
// several, RabbitMQ picks any, and this package the first.
func (r *Resolver) QueuePolicies(q Queue) []*Policy {
	return r.policies.top(q.Name, r.appliesTo(q.Type))
}

// ExchangePolicies is QueuePolicies for an exchange.
func (r *Resolver) ExchangePolicies(x Exchange) []*Policy {
	return r.policies.top(x.Name, func(p *Policy) bool { return p.ApplyTo == "all" || p.ApplyTo == "exchanges" })
}

// Alternate names the alternate exchange of x, or returns "". The argument
// beats a policy even when it leads nowhere.
func (r *Resolver) Alternate(x Exchange) string {
	value, set := x.Arguments[alternateExchange]
	if policies := r.ExchangePolicies(x); !set && len(policies) > 0 {
		value = policies[0].Definition[alternateExchange]
	}
	name, _ := value.(string)
	return name
}

// limits are the settings of which the lowest value wins.
var limits = []string{"message-ttl", "expires", "max-length", "max-length-bytes", "delivery-limit"}

// Settings merges the policy, operator policy and arguments of q.
func (r *Resolver) Settings(q Queue) Settings {
	settings := Settings{}
	if policies := r.QueuePolicies(q); len(policies) > 0 {
		for key, value := range policies[0].Definition {
			settings[key] = Setting{Value: value, Policy: policies[0]}
		}
	}
	if policies := r.operatorPolicies.top(q.Name, r.appliesTo(q.Type)); len(policies) > 0 {
		for key, value := range policies[0].Definition {
			settings.override(key, Setting{Value: value, Policy: policies[0], Operator: true})
		}
	}
	for name, value := range q.Arguments {
		key, isSetting := strings.CutPrefix(name, "x-")
		// On a quorum queue, this is the one key on which a policy beats the argument.
		if _, byPolicy := settings[key]; isSetting && (key != "overflow" || q.Type != Quorum || !byPolicy) {
			settings.override(key, Setting{Value: value})
		}
	}
	return settings
}

func (s Settings) override(key string, next Setting) {
	if slices.Contains(limits, key) {
		have, haveOK := s.Number(key)
		want, wantOK := wholeNumber(next.Value)
		// As unsigned numbers, negative limits sort last: they mean "no limit".
		if haveOK && wantOK && uint64(have) <= uint64(want) {
			return
		}
	}
	s[key] = next
}
