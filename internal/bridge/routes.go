package bridge

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// routes decides by one plan, for the target as it was once seen.
type routes struct {
	plan     *journal.Plan
	deployed *deployment
	// The deciders are built when first needed. ignoringUntapped is for a message that
	// has reached an alternate exchange because a binding that the tap does not copy has gone.
	decider, ignoringUntapped func() (*mapper.Decider, error)
	listeners                 func() (*topicside.Router, error)
	surplus                   func() map[int]*topicside.Router
	promises                  promising
	// counters are those of the plan's queues, by index, once a copy has been counted.
	counters atomic.Pointer[[]*copyCounters]
}

func newRoutes(p *journal.Plan, d *deployment) *routes {
	r := &routes{plan: p, deployed: d, promises: promisesOf(p.VhostPlan)}
	r.decider = sync.OnceValues(func() (*mapper.Decider, error) { return mapper.NewDecider(p.VhostPlan, r.endpoints()) })
	r.listeners = sync.OnceValues(func() (*topicside.Router, error) { return topicside.NewRouter(d.listeners) })
	r.surplus = sync.OnceValue(r.plannedOfSurplusTwins)
	holdsBackAlternate := func(b amqpside.Binding) bool {
		q := p.Queue(b.Destination)
		return !b.ToExchange && q != nil && !q.Mode.Tapped() && p.Router.Alternate(b.Source) != ""
	}
	r.ignoringUntapped = sync.OnceValues(func() (_ *mapper.Decider, err error) {
		plan, source := *p.VhostPlan, *p.Source
		source.Bindings = slices.DeleteFunc(slices.Clone(source.Bindings), holdsBackAlternate)
		if len(source.Bindings) == len(p.Source.Bindings) {
			return r.decider()
		}
		plan.Source = &source
		if plan.Router, err = amqpside.NewRouter(&source); err != nil {
			return nil, err
		}
		return mapper.NewDecider(&plan, r.endpoints())
	})
	return r
}

// endpoints lists the plan's twins as deployed, and then all others, which must get nothing.
func (r *routes) endpoints() []topicside.Endpoint {
	endpoints, others := make([]topicside.Endpoint, len(r.plan.Queues)), maps.Clone(r.deployed.endpoints)
	for i, q := range r.plan.Queues {
		if q.Mode != mapper.Skip {
			endpoints[i] = others[q.Endpoint]
			delete(others, q.Endpoint)
		}
	}
	return slices.AppendSeq(endpoints, maps.Values(others))
}

// copies returns those that take the message to its twins. It reports false if
// no binding of the tap explains the message.
func (r *routes) copies(m *amqpside.Message, build func() (*mapper.Decider, error)) (copies []twinCopy, explained bool) {
	decider, err := build()
	if err != nil {
		return nil, false
	}
	var decision mapper.Decision
	decider.Decide(&decision, m)
	if !decision.Tapped {
		return nil, false
	}
	message := r.plan.Convert(m)
	if decision.Topic != "" {
		byTopic := send{to: topicside.Destination{Name: decision.Topic}, message: message, routes: r, queues: decision.Subscribed}
		if r.countsOnSurplus(byTopic, m) {
			copies = byTopic.oneByOne(r.deployed)
		} else {
			copies = append(copies, twinCopy{Payload: byTopic, Optional: len(decision.Subscribed) == 0})
		}
	}
	for i := range decision.Direct {
		copies = append(copies, r.byName(message, decision.Direct[i:i+1], r.deployed))
	}
	return copies, true
}

// reachesTappedQueue reports whether the plan's bindings lead the message to a queue that the tap feeds.
func (r *routes) reachesTappedQueue(m *amqpside.Message) bool {
	queues := r.plan.Queues
	return slices.ContainsFunc(r.plan.Router.Route(nil, m), func(i int) bool { return i >= len(queues) || queues[i].Mode.Tapped() })
}

// owedCopies returns those that take a stored message to the twins that still lack it, or else why it cannot go.
func (r *routes) owedCopies(m *amqpside.Message, owed []string) (copies []twinCopy, refusal string) {
	copies, _ = r.copies(m, r.decider)
	// The topic serves only if it reaches no twin that has the message already.
	copies = slices.DeleteFunc(copies, func(c twinCopy) bool {
		reached := queueNames(c)
		return c.Payload.to.Queue || len(reached) == 0 && len(owed) > 0 ||
			slices.ContainsFunc(reached, func(queue string) bool { return !slices.Contains(owed, queue) })
	})
	byTopic, message := queueNames(copies...), r.plan.Convert(m)
	for _, queue := range owed {
		i := r.index(queue)
		if i < 0 {
			return nil, noTwinFor(queue)
		}
		if !slices.Contains(byTopic, queue) {
			copies = append(copies, r.byName(message, []int{i}, r.deployed))
		}
	}
	if len(copies) == 0 {
		return nil, "it is owed only to its topic, which the plan no longer publishes to, or which now reaches a twin"
	}
	return copies, ""
}

func (r *routes) isTopicEndpoint(i int) bool { return r.plan.Queues[i].SelectorBy == mapper.ByEndpoint }

// isListenedTo reports whether a topic is for more than queues, as far as the deployment tells.
func (r *routes) isListenedTo(topic string, m *amqpside.Message) bool {
	byTapKey := slices.Contains(r.plan.Router.Route(nil, m), len(r.plan.Queues))
	listeners, err := r.listeners()
	return byTapKey || err != nil || len(listeners.Route(nil, topic, nil)) > 0
}

// byName makes the copy for one twin.
func (r *routes) byName(message *topicside.Message, queue []int, d *deployment) twinCopy {
	q := &r.plan.Queues[queue[0]]
	c := twinCopy{Payload: send{to: topicside.Destination{Name: q.Endpoint, Queue: true}, message: message, routes: r, queues: queue}}
	if d.lost[q.Endpoint] {
		c.Refusal = "the twin does not exist on the target, or is set to drop messages"
	} else if r.isTopicEndpoint(queue[0]) {
		c.Refusal = "its topic does not serve, and a topic endpoint cannot be sent to by name"
	}
	return c
}

// index finds a queue that has a twin, or returns -1.
func (r *routes) index(queue string) int {
	i, found := r.plan.Index(queue)
	if !found || r.plan.Queues[i].Mode == mapper.Skip {
		return -1
	}
	return i
}

const unexplained = "no binding explains this delivery: it came by a BCC key, through a plugin exchange, or by a binding that is gone"

func noTwinFor(queue string) string {
	return fmt.Sprintf("it is owed to queue %q, which has no twin in the plan", queue)
}

// toOrphan makes the copy for a twin that has left the plan, but is still owed an original.
func (r *routes) toOrphan(m *amqpside.Message, owed []string) (copies []twinCopy, refusal string) {
	orphan := r.plan.OrphanOf(owed[0])
	if orphan == nil || len(owed) > 1 {
		return nil, noTwinFor(owed[0])
	}
	to := topicside.Destination{Name: orphan.Twin, Queue: true}
	return []twinCopy{{Payload: send{to: to, message: r.plan.Convert(m), routes: r}}}, ""
}
