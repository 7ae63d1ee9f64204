package mapper

import (
	"slices"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/selector"
	"github.com/topicbridge/topicbridge/topicside"
)

// Decision tells how one message reaches the twins of its queues. Queues are
// ascending indexes into the plan's Queues.
type Decision struct {
	// RabbitMQ holds the queues that RabbitMQ gives the message, in any mode.
	RabbitMQ []int
	// Topic is where to publish it, or "" for nowhere.
	Topic string
	// Subscribed holds the twins that publishing to Topic reaches.
	Subscribed []int
	// Direct holds the twins to send it to by name.
	Direct []int
	// Tapped tells whether any binding of the tap explains the message.
	Tapped bool
}

// Decider makes the Decision for each message of a vhost. It is safe for
// concurrent use.
type Decider struct {
	plan      *VhostPlan
	exchanges map[string]*ExchangePlan
	tapped    []bool // by queue
	target    *topicside.Router
	cache     *decisionCache
	selects   bool // some endpoint has a selector
}

// Endpoints returns the twins as planned, in the order of Queues.
func (p *VhostPlan) Endpoints() []topicside.Endpoint {
	endpoints := make([]topicside.Endpoint, len(p.Queues))
	for i, q := range p.Queues {
		if q.Mode != Skip {
			endpoints[i] = q.Twin()
		}
	}
	return endpoints
}

// NewDecider decides for a target that has the given endpoints: the plan's own
// Endpoints, or what is deployed in their place. Any that follow those are
// endpoints that must get nothing.
func NewDecider(p *VhostPlan, endpoints []topicside.Endpoint) (*Decider, error) {
	target, err := topicside.NewRouter(endpoints)
	if err != nil {
		return nil, err
	}
	d := &Decider{plan: p, target: target, exchanges: map[string]*ExchangePlan{}, tapped: make([]bool, len(p.Queues))}
	d.selects = slices.ContainsFunc(endpoints, func(e topicside.Endpoint) bool { return e.Selector != "" })
	d.cache = newDecisionCache(len(p.Source.Bindings))
	for i := range p.Exchanges {
		d.exchanges[p.Exchanges[i].Name] = &p.Exchanges[i]
	}
	for i, q := range p.Queues {
		d.tapped[i] = q.Mode.Tapped()
	}
	return d, nil
}

// Plan returns the plan that d decides by.
func (d *Decider) Plan() *VhostPlan { return d.plan }

// Decide routes m by both brokers' rules. It uses the topic only if that
// reaches no twin but the right ones, and sends by name to any it misses.
// The result overwrites *out, reusing its slices.
func (d *Decider) Decide(out *Decision, m *amqpside.Message) {
	if _, topic, returned := readReturned(m); returned {
		d.topUp(out, m, topic)
		return
	}
	byKeyAlone := !d.selects && (len(m.Headers) == 0 || !d.plan.readsHeaders[m.Exchange] && m.Headers["CC"] == nil && m.Headers["BCC"] == nil)
	if byKeyAlone && d.cache.load(out, m) {
		return
	}
	d.decide(out, m)
	if byKeyAlone {
		d.cache.store(out, m)
	}
}

// topUp is for a message that was first published to the topic on the target,
// whose subscribers have it already.
func (d *Decider) topUp(out *Decision, m *amqpside.Message, topic string) {
	d.routeLegacy(out, m)
	d.subtractSubscribed(out)
	got := d.target.Route(nil, topic, d.properties(asPublished(m)))
	out.Direct = slices.DeleteFunc(out.Direct, func(q int) bool { return slices.Contains(got, q) })
}

func (d *Decider) routeLegacy(out *Decision, m *amqpside.Message) {
	*out = Decision{RabbitMQ: d.plan.Router.Route(out.RabbitMQ[:0], m), Subscribed: out.Subscribed[:0], Direct: out.Direct[:0]}
	if last := len(out.RabbitMQ) - 1; last >= 0 && out.RabbitMQ[last] == len(d.tapped) {
		out.RabbitMQ, out.Tapped = out.RabbitMQ[:last], true // the tap's own extra bindings
	}
}

func (d *Decider) decide(out *Decision, m *amqpside.Message) {
	d.routeLegacy(out, m)
	out.Topic = d.topic(m)
	if out.Topic != "" {
		out.Subscribed = d.target.Route(out.Subscribed, out.Topic, d.properties(m))
	}
	if out.Tapped { // so far, only by one of the tap's extra keys
		d.overlookDraining(out)
	}
	if !d.subtractSubscribed(out) {
		out.Topic, out.Subscribed, out.Direct = "", out.Subscribed[:0], out.Direct[:0]
		d.subtractSubscribed(out)
	}
}

// overlookDraining keeps the topic of a message that listeners may be waiting for. During
// a cutover a draining twin has subscriptions for a while, and giving the topic up would
// lose the message for them. The twin's copy is discarded with its others, or is a duplicate.
func (d *Decider) overlookDraining(out *Decision) {
	out.Subscribed = slices.DeleteFunc(out.Subscribed, func(q int) bool {
		return slices.Contains(out.RabbitMQ, q) && d.plan.Queues[q].Mode == Drain
	})
}

// properties maps the message only if a selector comes to read it.
func (d *Decider) properties(m *amqpside.Message) selector.Lookup {
	if !d.selects {
		return nil
	}
	converted := sync.OnceValue(func() *topicside.Message { return d.plan.Convert(m) })
	return func(name string) any { return converted().Properties[name] }
}

// topic returns the message's topic, or "" if it has no legal one.
func (d *Decider) topic(m *amqpside.Message) string {
	if x := d.exchanges[m.Exchange]; x != nil {
		if topic := x.TopicOf(m.RoutingKey, m.Headers); topicside.Fits(topic) {
			return topic
		}
	}
	return ""
}

// subtractSubscribed fills in Direct, and reports whether every subscribed twin
// should get the message.
func (d *Decider) subtractSubscribed(out *Decision) bool {
	subscribed := out.Subscribed
	for _, q := range out.RabbitMQ {
		if !d.tapped[q] {
			// The tap's binding for a queue that has just begun to drain may outlast the marker.
			out.Tapped = out.Tapped || d.plan.Queues[q].Mode == Drain
			continue
		}
		out.Tapped = true
		if len(subscribed) > 0 && subscribed[0] == q {
			subscribed = subscribed[1:]
		} else {
			out.Direct = append(out.Direct, q)
		}
	}
	return len(subscribed) == 0
}

// Explain returns, by queue name, the subscription or exception that decides
// whether the message's topic reaches the twin.
func (d *Decider) Explain(m *amqpside.Message) map[string]string {
	deciding := map[string]string{}
	if topic := d.topic(m); topic != "" {
		for q, subscription := range d.target.Explain(topic) {
			if q < len(d.plan.Queues) {
				deciding[d.plan.Queues[q].Name] = subscription
			}
		}
	}
	return deciding
}
