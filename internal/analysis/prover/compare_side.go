package prover

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// side is a vhost as one of two topologies has it.
type side struct {
	*network
	queues map[string]*sideQueue
	// influences are what may bring messages to a place without a binding that says which.
	influences map[node][]influence
	ties       []string
}

type sideQueue struct {
	amqpside.Queue
	deadLetters deadLettering
}

// node is an exchange or a queue. The zero value is anywhere in the vhost.
type node struct{ exchange, queue string }

// influence is something that the prover cannot model, and can only find the same on both sides.
type influence struct {
	kind         influenceKind
	name, detail string
}

type influenceKind int

const (
	outsideRouting influenceKind = iota // a shovel, federation or a delay
	tiedAlternate
	tiedDeadLetters
)

func newSide(s *solver, vhost *amqpside.Vhost, shovels []amqpside.Shovel) (*side, error) {
	router, err := amqpside.NewRouter(vhost)
	if err != nil {
		return nil, err
	}
	v := &side{network: newNetwork(s, vhost, router), queues: map[string]*sideQueue{}, influences: map[node][]influence{}}
	for _, x := range vhost.Exchanges {
		v.noteExchange(x)
	}
	for _, q := range vhost.Queues {
		v.noteQueue(q)
	}
	for _, shovel := range shovels {
		if shovel.Vhost == vhost.Name {
			v.note(node{shovel.Exchange, shovel.Queue}, fmt.Sprintf("shovel %q", shovel.Name), string(shovel.Route[:]))
		}
	}
	return v, nil
}

// accepts reports whether messages can be published to the exchange, by a client or by the broker.
func (v *side) accepts(exchange string) bool {
	x := v.exchanges[exchange]
	return x != nil && (!x.Internal || x.IsBrokers())
}

func (v *side) note(at node, name, detail string) {
	v.influences[at] = append(v.influences[at], influence{outsideRouting, name, detail})
}

func (v *side) noteExchange(x amqpside.Exchange) {
	here, label := node{exchange: x.Name}, fmt.Sprintf("exchange %q", x.Name)
	policies := v.router.Policies().ExchangePolicies(x)
	if x.Type == amqpside.Delayed {
		v.note(here, "the delay at "+label, "")
	}
	if FederatingExchange(v.router.Policies(), x) != "" {
		v.noteFederation(here, label, policies)
	}
	v.noteTie(tiedAlternate, label, policies, func(p *amqpside.Policy) (node, string) {
		alternate, _ := settingUnder(p, "alternate-exchange", x.Arguments["alternate-exchange"])
		return node{exchange: alternate}, alternate
	})
}

func (v *side) noteQueue(q amqpside.Queue) {
	v.queues[q.Name] = &sideQueue{q, newDeadLettering(v.vhost, q, v.router.Policies().Settings(q))}
	label, policies := fmt.Sprintf("queue %q", q.Name), v.router.Policies().QueuePolicies(q)
	v.noteFederation(node{queue: q.Name}, label, policies)
	v.noteTie(tiedDeadLetters, label, policies, func(p *amqpside.Policy) (node, string) {
		var to address
		to.exchange, to.set = settingUnder(p, "dead-letter-exchange", q.Arguments["x-dead-letter-exchange"])
		if !to.set {
			return node{}, ""
		}
		to.key, to.replacesKey = settingUnder(p, "dead-letter-routing-key", q.Arguments["x-dead-letter-routing-key"])
		var triggers []any
		for _, name := range triggerNames {
			triggers = append(triggers, p.Definition[name])
		}
		return to.node(), fmt.Sprint(to, triggers)
	})
}

// settingUnder is the argument if there is one, or else what the policy has for it.
func settingUnder(p *amqpside.Policy, key string, argument any) (value string, set bool) {
	if argument == nil {
		argument = p.Definition[key]
	}
	value, set = argument.(string)
	return value, set
}

// noteTie marks the places that policies of equal priority lead to, if they disagree.
// RabbitMQ picks any of them, and the router the first. One that leads nowhere has no route.
func (v *side) noteTie(kind influenceKind, label string, policies []*amqpside.Policy, leadsTo func(*amqpside.Policy) (to node, route string)) {
	var places []node
	var routes []string
	for _, p := range policies {
		to, route := leadsTo(p)
		routes = append(routes, route)
		if route != "" {
			places = append(places, to)
		}
	}
	slices.Sort(routes)
	routes = slices.Compact(routes)
	if len(routes) < 2 {
		return
	}
	v.ties = append(v.ties, label)
	for _, to := range places {
		tie := influence{kind, "the choice among policies of equal priority for " + label, fmt.Sprintf("%q", routes)}
		v.influences[to] = append(v.influences[to], tie)
	}
}

// noteFederation notes what each policy says, since RabbitMQ may pick one that does not federate.
func (v *side) noteFederation(at node, label string, policies []*amqpside.Policy) {
	if Federating(policies) == "" {
		return
	}
	for _, p := range policies {
		upstream, set, pattern := p.Definition["federation-upstream"], p.Definition["federation-upstream-set"], p.Definition["federation-upstream-pattern"]
		v.note(at, "the federation of "+label, amqpside.MarshalValue([]any{upstream, set, pattern}))
		for _, parameter := range v.vhost.Parameters {
			// A set or a pattern may take in any upstream.
			usesUpstream := parameter.Component == "federation-upstream" && (upstream == parameter.Name || set != nil || pattern != nil)
			usesSet := parameter.Component == "federation-upstream-set" && set == parameter.Name
			if usesUpstream || usesSet {
				v.note(at, fmt.Sprintf("%s %q", parameter.Component, parameter.Name), string(parameter.Route[:]))
			}
		}
	}
}
