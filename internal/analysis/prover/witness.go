package prover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Difference is the way in which the two sides disagree.
type Difference string

// The differences.
const (
	Missing Difference = "missing" // the queue gets the message, and the twin by itself does not
	Extra   Difference = "extra"   // the twin gets a message that it should not
	Early   Difference = "early"   // the twin gets it at once, and the queue after a delay
)

// Witness is a message that shows a difference, with its way on both sides.
type Witness struct {
	Message    amqpside.Message
	Difference Difference
	// Path leads to the queue on RabbitMQ. It is empty if nothing does.
	Path []amqpside.Hop
	// Topic is the message's topic, or "" if it has no legal one.
	Topic string
	// Target tells what becomes of the message on the target.
	Target string
}

// replay runs a finding through both concrete routers. If they do not bear it
// out, the verdict is Unknown.
func (p *prover) replay(verdict Verdict, q *mapper.QueuePlan, endpoint topicside.Endpoint, found *finding, difference Difference) Result {
	m := &found.Message
	if len(m.RoutingKey) > amqpside.MaxKeyBytes {
		return unknown(Undecidable, "the shortest difference has a key of over %d bytes", amqpside.MaxKeyBytes)
	}
	w := &Witness{Message: *m, Difference: difference, Path: p.plan.Router.Explain(m)[q.Name]}
	twinGets := false
	x := p.plan.Exchange(m.Exchange)
	switch topic := x.TopicOf(m.RoutingKey, m.Headers); {
	case !x.HasTopics():
		w.Target = "its exchange has no topics, since they could be confused with another's"
	case topic == "":
		w.Target = "its key breaks the promise, so it has no topic"
	case !topicside.Fits(topic):
		w.Target = "its topic would be over Solace's limits"
	default:
		w.Topic = topic
		twinGets, w.Target = p.deliver(endpoint, topic, m)
	}
	queueGets := len(w.Path) > 0
	if difference == Extra && q.Mode == mapper.Drain && queueGets {
		queueGets, w.Target = false, w.Target+", and draining brings a second copy"
	}
	if twinGets != (difference == Extra) || queueGets != (difference == Missing) {
		return unknown(Undecidable, "the routers do not confirm the difference found for exchange %q, key %q: %s", m.Exchange, m.RoutingKey, w.Target)
	}
	return Result{Verdict: verdict, Witness: w}
}

// deliver asks the target's router whether the endpoint gets the message, and why.
func (p *prover) deliver(endpoint topicside.Endpoint, topic string, m *amqpside.Message) (gets bool, why string) {
	router, err := topicside.NewRouter([]topicside.Endpoint{endpoint})
	if err != nil {
		return false, err.Error()
	}
	properties := p.plan.Convert(m).Properties
	gets = len(router.Route(nil, topic, func(name string) any { return properties[name] })) > 0
	switch subscription := router.Explain(topic)[0]; {
	case subscription == "":
		return gets, "no subscription matches"
	case strings.HasPrefix(subscription, "!"):
		return gets, fmt.Sprintf("exception %s keeps it off", subscription)
	case endpoint.Selector == "":
		return gets, fmt.Sprintf("subscription %s matches", subscription)
	case gets:
		return gets, fmt.Sprintf("subscription %s and the selector match", subscription)
	default:
		return gets, fmt.Sprintf("subscription %s matches, but the selector does not", subscription)
	}
}

// byName is a witness that is sent to a queue by its name.
func (p *prover) byName(q *mapper.QueuePlan, queue, target string) *Witness {
	m := amqpside.Message{RoutingKey: queue, Headers: amqpside.Table{}}
	return &Witness{Message: m, Difference: Missing, Path: p.plan.Router.Explain(&m)[q.Name], Target: target}
}

// eavesdropping finds a subscription to another twin's own topic, which would
// take a copy of whatever is sent by name to that twin.
func (p *prover) eavesdropping(q *mapper.QueuePlan, endpoint topicside.Endpoint) *Witness {
	if !slices.ContainsFunc(endpoint.Subscriptions, func(s string) bool { return strings.HasPrefix(s, "#P2P/") }) {
		return nil
	}
	endpoint.Selector = "" // some message will pass it
	for _, other := range p.plan.Queues {
		p.budget.spend(20 * len(endpoint.Subscriptions))
		topic := topicside.QueueTopicPrefix + other.Endpoint
		if gets, why := p.deliver(endpoint, topic, new(amqpside.Message)); gets && other.Name != q.Name {
			w := p.byName(q, other.Name, why)
			w.Difference, w.Topic = Extra, topic
			return w
		}
	}
	return nil
}
