package live

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

const (
	scratchPrefix     = management.ScratchPrefix
	alternateExchange = "alternate-exchange"
	// markerProperty lets a marker past a selector. No header maps to its prefix.
	markerProperty = "amqp_verify_marker"
)

// scratchEndpoint matches the endpoints of any check, and not a real twin whose name merely starts like one.
var scratchEndpoint = regexp.MustCompile(`^` + scratchPrefix + `[a-z2-7]{10}/\d+$`)

// scratchPlan returns the plan under a fresh name, which is that of its vhost, the
// root of its topics and endpoints, and an exchange and a queue for markers.
//
// The root is put on after planning, so that the subscriptions under test are the
// ones that would be deployed.
func (s *subject) scratchPlan() (*mapper.VhostPlan, error) {
	name := scratchPrefix + strings.ToLower(rand.Text()[:10])
	p, err := s.planAs(s.scratchTopology(name))
	if err != nil {
		return nil, err
	}
	p.VPN = s.plan.VPN
	// The markers' exchange gives way to a template that starts with a placeholder, and they go by name.
	p.Confusions = slices.DeleteFunc(p.Confusions, func(c mapper.Confusion) bool { return c.Exchange == name })
	for i := range p.Exchanges {
		p.Exchanges[i].MoveUnder(name)
	}
	for i := range p.Queues {
		q := &p.Queues[i]
		q.Endpoint = fmt.Sprintf("%s/%d", name, i)
		q.Options.Twin, q.Options.Owner, q.Options.MirrorTTL = "", "", 0
		if err := moveUnder(name, q); err != nil {
			return nil, err
		}
		if q.Twin().Selector != "" {
			q.Selector = fmt.Sprintf("(%s) OR %s IS NOT NULL", q.Selector, markerProperty)
		}
	}
	return p, nil
}

// moveUnder puts the root before each subscription, which also keeps a
// first-level wildcard away from real traffic.
func moveUnder(root string, q *mapper.QueuePlan) error {
	var moved []string
	for _, subscription := range q.Subscriptions {
		pattern, exception := strings.CutPrefix(subscription, "!")
		pattern = root + "/" + pattern
		if exception {
			pattern = "!" + pattern
		}
		// One of the planner's that is too long is for topics that are too long.
		if topicside.Fits(pattern) {
			moved = append(moved, pattern)
		} else if q.HandWritten || q.SelectorBy == mapper.ByEndpoint {
			return fmt.Errorf("queue %q: subscription %s is too long to go under the scratch root", q.Name, subscription)
		}
	}
	q.Subscriptions = moved
	return nil
}

// scratchTopology keeps what routes, and nothing that could expire, limit,
// dead-letter or forward a probe.
func (s *subject) scratchTopology(name string) amqpside.Vhost {
	v := amqpside.Vhost{
		Name: name, BrokerVersion: s.topology.BrokerVersion,
		Exchanges: []amqpside.Exchange{{Name: name, Type: amqpside.Fanout}},
		Queues:    []amqpside.Queue{{Name: name, Type: amqpside.Classic}},
		Bindings:  append(slices.Clone(s.topology.Bindings), amqpside.Binding{Source: name, Destination: name}),
	}
	for _, x := range s.topology.Exchanges {
		// Probes stand in for the dead letters that start at an internal exchange.
		x.Internal = !s.plan.Router.IsEntry(x.Name)
		v.Exchanges = append(v.Exchanges, x)
	}
	for _, q := range s.topology.Queues {
		// Without its arguments, a per-process queue would not be skipped.
		v.Queues = append(v.Queues, amqpside.Queue{Name: q.Name, Type: amqpside.Classic, Exclusive: frameworks.Private(q)})
	}
	slices.SortFunc(v.Exchanges, func(a, b amqpside.Exchange) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(v.Queues, func(a, b amqpside.Queue) int { return cmp.Compare(a.Name, b.Name) })
	for _, p := range s.topology.Policies {
		if p.ApplyTo == "all" || p.ApplyTo == "exchanges" {
			// One with no alternate still hides those of lower priority, and cannot be empty.
			alternate, _ := p.Definition[alternateExchange].(string)
			p.ApplyTo, p.Definition = "exchanges", amqpside.Table{alternateExchange: cmp.Or(alternate, name+".nowhere")}
			v.Policies = append(v.Policies, p)
		}
	}
	return v
}
