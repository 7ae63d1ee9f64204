package live

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func (s *subject) judge(seen *observation, require prover.Verdict) (v Vhost, err error) {
	v = Vhost{Name: s.plan.Name, Probes: len(seen.probes), Bindings: len(s.topology.Bindings), Queues: []Queue{}}
	if v.Exercised, err = s.exercised(seen.probes); err != nil {
		return v, err
	}
	routes := s.routes()
	for i := range s.plan.Queues {
		q := &s.plan.Queues[i]
		c := &comparison{plan: s.plan, seen: seen, Queue: Queue{Name: q.Name, Verdict: s.proofs[i].Verdict, Problems: []Problem{}}}
		if hasTwin(*q) {
			if err := c.compare(q, require); err != nil {
				return v, err
			}
			c.holdTo(s.proofs[i], require, s.blindSpot(q, routes))
		}
		switch {
		case !hasTwin(*q):
			c.Status = skipped
		case len(c.Problems) > 0:
			c.Status = failed
		case c.RabbitMQ == 0:
			c.Status = unreached
		default:
			c.Status = passed
		}
		v.Queues = append(v.Queues, c.Queue)
	}
	return v, nil
}

// comparison judges one queue against its twin.
type comparison struct {
	Queue
	plan *mapper.VhostPlan
	seen *observation
}

// delivered is what arrived one way: the probes in order, and the copies of each.
type delivered struct {
	order  []int
	copies map[int][]*amqpside.Message
}

func (c *comparison) sortByWay(messages []*amqpside.Message) [2]delivered {
	ways := [2]delivered{{copies: map[int][]*amqpside.Message{}}, {copies: map[int][]*amqpside.Message{}}}
	for _, m := range messages {
		t, ok := tripOf(m.Body, len(c.seen.probes))
		if !ok {
			c.report(kindAltered, "a message arrived with a body that no probe has", nil)
			continue
		}
		d := &ways[t.way]
		d.order, d.copies[t.probe] = append(d.order, t.probe), append(d.copies[t.probe], m)
	}
	return ways
}

func (c *comparison) compare(q *mapper.QueuePlan, require prover.Verdict) error {
	a := c.seen.queues[q.Name]
	var restored []*amqpside.Message
	for _, m := range a.twin {
		if original, err := mapper.Restore(m); err != nil {
			c.report(kindAltered, "a message of the twin cannot be restored", nil)
		} else {
			restored = append(restored, original)
		}
	}
	queue, twin := c.sortByWay(a.queue)[viaBridge], c.sortByWay(restored)
	c.RabbitMQ, c.Twin, c.OnTopic = len(a.queue), len(twin[viaBridge].order), len(twin[viaTopic].order)
	c.Subscribed, c.ByName, c.Parked = a.counts.Subscribed, a.counts.ByName, a.counts.Parked
	c.compareForwarded(queue, twin[viaBridge])
	return c.compareOnTopic(q, queue, twin[viaTopic], require)
}

func (c *comparison) compareForwarded(queue, twin delivered) {
	before := len(c.Problems)
	for _, i := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(queue.order, twin.order)))) {
		switch want, got, p := queue.copies[i], twin.copies[i], &c.seen.probes[i]; {
		case len(got) < len(want):
			c.report(kindMissing, "the queue got it, and the bridge did not bring it to the twin", p)
		case len(got) > len(want):
			c.report(kindExtra, "through the bridge, the twin got it more often than the queue", p)
		case alteration(want[0], got[0]) != "":
			c.report(kindAltered, "the twin's copy has other "+alteration(want[0], got[0]), p)
		}
	}
	if len(c.Problems) > before {
		return
	}
	for at, i := range queue.order {
		if twin.order[at] != i {
			c.report(kindReordered, "the twin got it later than the queue did", &c.seen.probes[i])
			return
		}
	}
}

// alteration names the part in which two copies of a message differ, or returns "".
func alteration(a, b *amqpside.Message) string {
	first, second := a.Properties, b.Properties
	first.Timestamp, second.Timestamp = first.Timestamp.UTC(), second.Timestamp.UTC()
	switch {
	case a.Exchange != b.Exchange || a.RoutingKey != b.RoutingKey:
		return "values for the exchange or the key"
	case first != second:
		return "properties"
	case amqpside.MarshalValue(a.Headers) != amqpside.MarshalValue(b.Headers):
		return "headers"
	default:
		return ""
	}
}

// compareOnTopic judges the subscriptions and the selector by themselves. A miss
// is excused only if the planner's own would have needed the bridge for it too.
func (c *comparison) compareOnTopic(q *mapper.QueuePlan, queue, twin delivered, require prover.Verdict) error {
	planned, err := topicside.NewRouter([]topicside.Endpoint{q.Planned})
	if err != nil {
		return err
	}
	for i, sent := range c.seen.onTopic {
		switch want, got, p := len(queue.copies[i]), len(twin.copies[i]), &c.seen.probes[i]; {
		case !sent || got == want:
		case got > want:
			c.report(kindExtra, "published to its topic, it reached the twin, which should not get it", p)
		case c.Verdict == prover.Exact && c.topic(p) == "":
			c.report(kindMissing, "its key breaks the exchange's promise, so only the bridge can deliver it", p)
		case c.Verdict == prover.Exact || q.SelectorBy == mapper.ByEndpoint || c.attracts(planned, p):
			c.report(kindMissing, "published to its topic, it did not reach the twin", p)
		default:
			c.NeedBridge++
			if require == prover.Exact {
				c.report(kindMissing, "it reaches the twin only with the bridge's help", p)
			}
		}
	}
	return nil
}

func (c *comparison) attracts(twin *topicside.Router, p *probe.Probe) bool {
	properties := c.plan.Convert(p.Message()).Properties
	topic := c.topic(p)
	return topic != "" && len(twin.Route(nil, topic, func(name string) any { return properties[name] })) > 0
}

func (c *comparison) topic(p *probe.Probe) string {
	if x := c.plan.Exchange(p.Exchange); x != nil {
		return x.TopicOf(p.RoutingKey, p.Headers)
	}
	return ""
}

// holdTo fails a queue for what is known of it, even if no probe showed it.
func (c *comparison) holdTo(proof prover.Result, require prover.Verdict, blindSpot string) {
	if blindSpot != "" {
		c.report(kindUnknown, blindSpot, nil)
	}
	switch w := proof.Witness; {
	case proof.Verdict == prover.Exact || proof.Verdict == require:
	case w == nil:
		c.report(kindUnknown, proof.Reason, nil)
	case len(c.Problems) == 0:
		witness := &probe.Probe{Exchange: w.Message.Exchange, RoutingKey: w.Message.RoutingKey, Headers: w.Message.Headers}
		c.report(kind(w.Difference), fmt.Sprintf("no probe showed it, but the proof does: %s", w.Target), witness)
	}
}

// report counts a problem, and keeps the shortest witness of each.
func (c *comparison) report(k kind, detail string, p *probe.Probe) {
	i := slices.IndexFunc(c.Problems, func(known Problem) bool { return known.Kind == k && known.Detail == detail })
	if i < 0 {
		i, c.Problems = len(c.Problems), append(c.Problems, Problem{Kind: k, Detail: detail})
	}
	problem := &c.Problems[i]
	problem.Count++
	if p != nil && (problem.Witness == nil || shorter(p, &problem.Witness.Probe)) {
		problem.Witness = &Witness{*p, c.topic(p)}
	}
}

func shorter(a, b *probe.Probe) bool {
	return cmp.Or(
		len(amqpside.Words(a.RoutingKey))-len(amqpside.Words(b.RoutingKey)),
		len(a.Headers)-len(b.Headers),
		len(a.RoutingKey)-len(b.RoutingKey),
	) < 0
}

// exercised counts the bindings that some probe matches. It gives each binding a
// copy that leads to a queue of its own, which changes no route.
func (s *subject) exercised(probes []probe.Probe) (int, error) {
	v := *s.plan.Source
	first := len(v.Queues)
	v.Queues, v.Bindings = append([]amqpside.Queue{}, v.Queues...), append([]amqpside.Binding{}, v.Bindings...)
	for i, b := range s.topology.Bindings {
		b.Destination, b.ToExchange = amqpside.ReservedPrefix+strconv.Itoa(i), false
		v.Queues, v.Bindings = append(v.Queues, amqpside.Queue{Name: b.Destination}), append(v.Bindings, b)
	}
	router, err := amqpside.NewRouter(&v)
	if err != nil {
		return 0, err
	}
	matched := map[int]bool{}
	for _, p := range probes {
		for _, q := range router.Route(nil, p.Message()) {
			if q >= first {
				matched[q] = true
			}
		}
	}
	return len(matched), nil
}
