package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/check/firehose"
	"github.com/topicbridge/topicbridge/mapper"
)

// maxUnplanned bounds the rows for queues that the plan lacks. The rest are
// flagged on the vhost.
const maxUnplanned = 1000

// observation is a trace, with what is known of its queues outside the plan.
type observation struct {
	tap.Trace
	unplanned        []string
	reachedSkippable bool
	reachedTap       bool
}

// tally compares the messages of one vhost with its plan.
type tally struct {
	plan        *mapper.VhostPlan
	decider     *mapper.Decider
	keptHeaders map[string]bool
	vhost       traffic.Vhost // its Queues are in the plan's order
	unplanned   map[string]*traffic.Queue
	keyLengths  map[keyLength]*traffic.KeyLength
	keyPromises map[string]*traffic.KeyPromise // by exchange
}

type keyLength struct {
	exchange string
	words    int
}

func newTally(plan *mapper.VhostPlan) (*tally, error) {
	decider, err := mapper.NewDecider(plan, plan.Endpoints())
	if err != nil {
		return nil, err
	}
	t := &tally{
		plan: plan, decider: decider, keptHeaders: routingHeaders(plan),
		vhost: traffic.Vhost{Name: plan.Name, Queues: []traffic.Queue{}, Flags: traffic.Flags{}}, unplanned: map[string]*traffic.Queue{},
		keyLengths: map[keyLength]*traffic.KeyLength{}, keyPromises: map[string]*traffic.KeyPromise{},
	}
	for _, q := range plan.Queues {
		t.vhost.Queues = append(t.vhost.Queues, traffic.Queue{Name: q.Name, Mode: q.Mode, Flags: traffic.Flags{}})
	}
	return t, nil
}

// routingHeaders names the headers that can change where a message goes, or its topic.
// Others may hold secrets, and are never shown or saved.
func routingHeaders(p *mapper.VhostPlan) map[string]bool {
	names := map[string]bool{"CC": true, "BCC": true}
	for _, x := range p.Exchanges {
		for _, level := range x.Layout.Levels {
			if level.Kind == mapper.HeaderLevel {
				names[level.Text] = true
			}
		}
	}
	for _, b := range p.Source.Bindings {
		if x, _ := p.Source.Exchange(b.Source); x.RoutesAs() == amqpside.Headers {
			for _, c := range b.HeadersMatch().Conditions {
				names[c.Name] = true
			}
		}
	}
	return names
}

// add counts a message. It returns it in the form that is safe to show, and the plan's queues that it reached.
func (t *tally) add(o observation) (example probe.Probe, reached []string) {
	t.vhost.Messages++
	c := comparison{observation: o, example: t.example(o.Trace), exchange: t.plan.Exchange(o.Visible.Exchange)}
	c.offTemplate = c.exchange != nil && !t.holdToTemplate(c.exchange, c.example)
	t.decider.Decide(&c.bridge, &o.Visible)
	c.planned = c.bridge
	if len(o.BCC) > 0 {
		c.planned = mapper.Decision{}
		t.decider.Decide(&c.planned, c.example.Message())
	}

	involved := slices.Concat(o.Queues, t.plan.QueueNames(c.planned.RabbitMQ), t.plan.QueueNames(c.bridge.RabbitMQ))
	slices.Sort(involved)
	reachedAny := o.reachedSkippable || len(o.unplanned) > 0
	for _, name := range slices.Compact(involved) {
		if i, ok := slices.BinarySearchFunc(t.vhost.Queues, name, func(q traffic.Queue, name string) int { return cmp.Compare(q.Name, name) }); ok {
			if c.judge(&t.vhost.Queues[i], i) {
				reached = append(reached, name)
			}
			reachedAny = true
		}
	}
	for _, name := range o.unplanned {
		t.addUnplanned(name, c.example)
	}
	if c.exchangeUnknown() && !reachedAny {
		t.vhost.Flags.Raise(traffic.UnknownExchange, c.example)
	}
	if c.exchange != nil {
		t.addKey(c.exchange.Name, o.Visible.RoutingKey)
	}
	if c.offTemplate && !c.offTemplateShown {
		t.vhost.Flags.Raise(traffic.OffKeyTemplate, c.example)
	}
	return c.example, reached
}

// holdToTemplate counts a message, and reports whether all its keys fit the exchange's key template.
func (t *tally) holdToTemplate(x *mapper.ExchangePlan, message probe.Probe) (fits bool) {
	if x.KeyTemplate == "" {
		return true
	}
	if t.keyPromises[x.Name] == nil {
		t.keyPromises[x.Name] = &traffic.KeyPromise{Exchange: x.Name, Key: x.KeyTemplate}
	}
	promise := t.keyPromises[x.Name]
	promise.Messages++
	key, broken := x.KeyOffTemplate(message.Message())
	if !broken {
		return true
	}
	promise.Broken++
	promise.Example = key
	return false
}

func (t *tally) addKey(exchange, key string) {
	length := keyLength{exchange, len(amqpside.Words(key))}
	if t.keyLengths[length] == nil {
		t.keyLengths[length] = &traffic.KeyLength{Exchange: exchange, Words: length.words, Example: key}
	}
	t.keyLengths[length].Messages++
}

func (t *tally) example(trace tap.Trace) probe.Probe {
	p := probe.Probe{Vhost: t.plan.Name, Exchange: trace.Visible.Exchange, RoutingKey: trace.Visible.RoutingKey, Headers: amqpside.Table{}}
	for name, value := range firehose.Addressed(trace).Headers {
		if t.keptHeaders[name] {
			p.Headers[name] = value
		}
	}
	return p
}

func (t *tally) addUnplanned(name string, example probe.Probe) {
	if t.unplanned[name] == nil {
		if len(t.unplanned) == maxUnplanned {
			t.vhost.Flags.Raise(traffic.UnknownQueue, example)
			return
		}
		t.unplanned[name] = &traffic.Queue{Name: name, Flags: traffic.Flags{}}
	}
	t.unplanned[name].Messages++
	t.unplanned[name].Flags.Raise(traffic.UnknownQueue, example)
	if example.Exchange == "" {
		t.unplanned[name].IfMirrored.Raise(traffic.DefaultExchange, example)
	}
}

// result is told what the bridge itself sent to each queue by name, which is known only once
// the connections are. Those messages came from the target, so no twin misses them.
func (t *tally) result(sentByBridge map[string]int) traffic.Vhost {
	v := t.vhost
	for _, name := range slices.Sorted(maps.Keys(t.unplanned)) {
		v.Queues = append(v.Queues, *t.unplanned[name])
	}
	for i := range v.Queues {
		q := &v.Queues[i]
		q.ByName += q.Flags.Lower(traffic.DefaultExchange, sentByBridge[q.Name])
		q.IfMirrored.Lower(traffic.DefaultExchange, sentByBridge[q.Name])
	}
	for _, length := range t.keyLengths {
		v.KeyLengths = append(v.KeyLengths, *length)
	}
	v.KeyLengths = traffic.SumKeyLengths(v.KeyLengths)
	for _, promise := range t.keyPromises {
		v.KeyPromises = append(v.KeyPromises, *promise)
	}
	v.KeyPromises = traffic.SumKeyPromises(v.KeyPromises)
	return v
}
