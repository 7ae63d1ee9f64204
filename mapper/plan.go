// Package mapper maps RabbitMQ onto a Solace-style broker: the names, the
// messages, the plan of endpoints and subscriptions, and the decision of how to
// deliver each message. It does no network I/O.
package mapper

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/frameworks"
	"github.com/topicbridge/topicbridge/topicside"
)

// Plan is what to provision on the target and what to tap on RabbitMQ. It holds
// no verdicts: the planner is cautious, and others check its output.
type Plan struct {
	Vhosts []*VhostPlan // in the topology's order
}

// VhostPlan is the plan of one vhost.
type VhostPlan struct {
	Name string
	VPN  string
	// Naming gave the exchanges their topics.
	Naming Naming
	// SharedRoot is the root that keeps the vhost apart from others in its VPN,
	// or "" if it is alone there.
	SharedRoot string
	// Neighbours names those others, whether or not the topology has them.
	Neighbours []string
	// Source is the vhost as it routes while tapped. If the options tap extra
	// keys, the tap is one more queue, after the real ones.
	Source    *amqpside.Vhost
	Router    *amqpside.Router // of Source
	Exchanges []ExchangePlan   // in the order of Source.Exchanges
	Queues    []QueuePlan      // in the order of Source.Queues
	// Tap holds the bindings of the tap queue, with no Destination.
	Tap []amqpside.Binding
	// Return is nil unless some exchange asks for it.
	Return *ReturnPlan
	// Outsize is set if promises of long keys took the planner past its ordinary budget.
	// Release 560f1d8 stopped there, so a target that it provisioned lacks subscriptions.
	Outsize bool
	// Replies tells whether the answers to requests are carried across.
	Replies bool
	// Confusions lists the exchanges that have no topics, because another has some of them.
	Confusions []Confusion

	readsHeaders map[string]bool // by exchange: headers can change where its messages go
	selects      bool            // some twin's selector is left to the target
	chosenNames  map[string]bool // those that the options give to twins
	readsKey     map[string]bool // by exchange
}

// ExchangePlan gives an exchange's topics.
type ExchangePlan struct {
	Name string
	// Topic is the fixed levels that start all its topics. Without a
	// TopicTemplate, that is the topic of the empty key.
	Topic string
	// Keyed tells whether its topics end in the whole routing key.
	Keyed bool
	// Layout is its template, root included. Without a TopicTemplate it is the default one.
	Layout Template
	ExchangeOptions

	ownStart int // the bytes that MoveUnder has put before its topics
}

// QueuePlan describes a queue's twin.
type QueuePlan struct {
	Name     string
	Endpoint string
	Mode     Mode
	// Subscriptions are what gets provisioned; for a skipped queue, what its
	// consumer would need. Exceptions come first, the safe order to add them in.
	Subscriptions []string
	// Capped is set when the planner left subscriptions out to stay within limits.
	Capped bool
	// Untold lists what its bindings read and a topic template leaves out. The bridge
	// sends the messages of those bindings by name.
	Untold []Untold
	// Selector stands for the queue's headers bindings, and SelectorBy says who
	// applies it. If it has to be the bridge, SelectorProblem says why.
	Selector        string
	SelectorBy      SelectorBy
	SelectorProblem string
	// HandWritten is set when the options replace what the planner chose, which
	// is kept in Planned.
	HandWritten bool
	Planned     topicside.Endpoint
	Options     QueueOptions
}

// Untold is something that decides whether a queue gets a message, and that the message's topic does not tell.
type Untold struct {
	// Exchange is the one that has the template.
	Exchange string
	// Lacks is the level that would tell it.
	Lacks TopicLevel
	// Binding reads it. It may be of an exchange downstream.
	Binding amqpside.Binding
}

// Confusion is a topic that two exchanges could both have.
type Confusion struct {
	// Exchange has no topics in the plan, so that Other keeps its own.
	Exchange, Other string
	Topic           string
}

// Twin returns what attracts messages to the twin without the bridge's help.
func (q *QueuePlan) Twin() topicside.Endpoint {
	if q.SelectorBy == ByBridge {
		return topicside.Endpoint{Subscriptions: q.Subscriptions}
	}
	return topicside.Endpoint{Subscriptions: q.Subscriptions, Selector: q.Selector}
}

// ConsumerSelects reports whether the twin's consumers filter by a selector, which leaves the rest in the twin.
func (q *QueuePlan) ConsumerSelects() bool { return q.SelectorBy == ByConsumer && q.Selector != "" }

// NewPlan plans every vhost of the topology, which must not change afterwards.
func NewPlan(t *amqpside.Topology, options Options) (*Plan, error) {
	if err := options.checkSharing(t); err != nil {
		return nil, err
	}
	if err := options.CheckTwins(); err != nil {
		return nil, err
	}
	plan := new(Plan)
	for _, v := range t.Vhosts {
		vhostPlan, err := planVhost(v, options.vpn(v.Name), options.neighbours(v.Name), options.Vhosts[v.Name])
		if err != nil {
			return nil, fmt.Errorf("vhost %q: %w", v.Name, err)
		}
		plan.Vhosts = append(plan.Vhosts, vhostPlan)
	}
	return plan, nil
}

func planVhost(v amqpside.Vhost, vpn string, neighbours []string, options VhostOptions) (*VhostPlan, error) {
	if err := options.Naming.Check(); err != nil {
		return nil, err
	}
	p := &VhostPlan{Name: v.Name, VPN: vpn, Neighbours: neighbours, Naming: options.Naming, Source: &v, Replies: options.Replies}
	if err := p.planQueues(options); err != nil {
		return nil, err
	}
	if err := addExtraTaps(p.Source, options); err != nil {
		return nil, err
	}
	var err error
	if p.Router, err = amqpside.NewRouter(p.Source); err != nil {
		return nil, err
	}
	g := newGraph(p)
	p.readsKey = g.keyedExchanges()
	p.readsHeaders = g.leadingTo(func(t amqpside.ExchangeType) bool { return t == amqpside.Headers })
	for _, x := range v.Exchanges {
		planned, err := planExchange(x, options.Naming, options.Exchanges[x.Name], p.readsKey[x.Name])
		if err != nil {
			return nil, fmt.Errorf("exchange %q: %w", x.Name, err)
		}
		p.Exchanges = append(p.Exchanges, planned)
		p.readsHeaders[x.Name] = p.readsHeaders[x.Name] || planned.Layout.Has(HeaderLevel)
	}
	p.settleConfusions(g)
	p.planTap(g)
	p.planSelectors(g)
	p.planSubscriptions(g)
	for i := range p.Queues {
		if err := p.overrule(&p.Queues[i]); err != nil {
			return nil, err
		}
	}
	p.selects = slices.ContainsFunc(p.Queues, func(q QueuePlan) bool { return q.Twin().Selector != "" })
	p.planReturn()
	return p, nil
}

func (p *VhostPlan) planQueues(options VhostOptions) error {
	prefix := ""
	if len(p.Neighbours) > 0 {
		p.SharedRoot, prefix = options.Naming.Root, options.Naming.Root+"/"
	}
	p.chosenNames = options.chosenNames()
	names, err := endpointNames(p.Source.Queues, prefix, options)
	if err != nil {
		return err
	}
	p.Queues = make([]QueuePlan, len(names))
	for i, q := range p.Source.Queues {
		mode := Mirror
		if frameworks.Private(q) {
			mode = Skip
		}
		o := options.Queues[q.Name]
		p.Queues[i] = QueuePlan{Name: q.Name, Endpoint: names[i], Mode: cmp.Or(o.Mode, mode), SelectorBy: ByBridge, Options: o}
	}
	return nil
}

// Exchange finds an exchange's plan, or returns nil.
func (p *VhostPlan) Exchange(name string) *ExchangePlan {
	if i, ok := slices.BinarySearchFunc(p.Exchanges, name, func(x ExchangePlan, name string) int { return cmp.Compare(x.Name, name) }); ok {
		return &p.Exchanges[i]
	}
	return nil
}

// ReadsKey reports whether an exchange, or one downstream of it, is of a type that routes by the key.
func (p *VhostPlan) ReadsKey(exchange string) bool { return p.readsKey[exchange] }

// Queue finds a queue's plan, or returns nil.
func (p *VhostPlan) Queue(name string) *QueuePlan {
	if i, ok := slices.BinarySearchFunc(p.Queues, name, func(q QueuePlan, name string) int { return cmp.Compare(q.Name, name) }); ok {
		return &p.Queues[i]
	}
	return nil
}

// QueueNames returns the names of the queues at the indexes. It is never nil.
func (p *VhostPlan) QueueNames(indexes []int) []string {
	names := make([]string, len(indexes))
	for i, q := range indexes {
		names[i] = p.Queues[q].Name
	}
	return names
}
