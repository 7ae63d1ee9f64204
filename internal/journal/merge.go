package journal

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// view is one party's topology, by name.
type view struct {
	amqpside.Vhost
	queues   map[string]amqpside.Queue
	bindings map[string][]amqpside.Binding
}

func newView(v amqpside.Vhost) view {
	indexed := view{Vhost: v, queues: map[string]amqpside.Queue{}, bindings: BindingsByQueue(&v)}
	for _, q := range v.Queues {
		indexed.queues[q.Name] = q
	}
	return indexed
}

// merge makes one topology of three. What is twinned is what is live, and is in
// the file or the journal. So an old file takes nothing away, and adds nothing that is gone.
type merge struct {
	Wanted
	last *Plan // empty if there is none
	// listed is the file's topology, or the live one if there is no file.
	// Without the management API, live is the file's.
	listed, live, stored view
	hasFile              bool
	configured           mapper.VhostOptions
	// delayQueues are those of the config's own plan.
	delayQueues func() []string
	// relied tells, by exchange, what relies on the last plan's topics.
	relied func() map[string]reliance

	topology amqpside.Vhost
	inputs   Inputs
	// absent are the queues that have a stage, but no place in the plan.
	absent map[string]Stage
	// refused are the problems for which some of the config's templates are left out.
	refused []config.TemplateProblem
	// outranked are the exchanges that must yield in a confusion.
	outranked map[string]bool
}

func newMerge(w Wanted, last *Plan) *merge {
	m := &merge{Wanted: w, last: last, hasFile: !w.Config.Source.Follows(), absent: map[string]Stage{}, outranked: map[string]bool{}}
	if last == nil {
		m.last = &Plan{VhostPlan: &mapper.VhostPlan{Source: new(amqpside.Vhost)}}
	}
	m.delayQueues = sync.OnceValue((&Plan{VhostPlan: w.Plan}).DelayQueues)
	m.relied = sync.OnceValue(m.last.reliances)
	m.stored = newView(applications(m.last.VhostPlan))
	switch {
	case w.Live == nil:
		m.listed = newView(applications(w.Plan))
		m.live = m.listed
	case m.hasFile:
		m.listed, m.live = newView(applications(w.Plan)), newView(*w.Live)
	default:
		m.live = newView(*w.Live)
		m.listed = m.live
	}

	m.topology = m.listed.Vhost
	m.topology.Shovelled = w.Plan.Source.Shovelled // the live topology is read without shovels
	m.topology.Queues, m.topology.Bindings = nil, exchangeBindings(&m.live.Vhost)
	m.topology.Exchanges = exchangesOf(m.live.Exchanges, m.listed.Exchanges)
	m.topology.Policies = m.live.Policies
	if len(m.live.OperatorPolicies) > 0 { // not every user may read them
		m.topology.OperatorPolicies = m.live.OperatorPolicies
	}
	m.configured = w.options(amqpside.Vhost{Name: m.topology.Name, Exchanges: exchangesOf(m.topology.Exchanges, m.stored.Exchanges), Queues: m.candidates()})
	m.inputs = Inputs{
		Target: w.Target, SharesVPN: w.Plan.SharedRoot != "", Options: m.configured,
		Stages: map[string]Stage{}, Unbound: map[string][]string{},
	}
	m.inputs.Options.Queues = map[string]mapper.QueueOptions{}
	if len(m.last.Target.Nodes) > 0 {
		m.inputs.Target = m.last.Target
	}
	return m
}

// plan returns last if nothing changes. Only a plan tells whether its templates
// suit it, so where they do not, it takes more than one.
func (m *merge) plan(last *Plan) (*Plan, error) {
	for _, q := range m.candidates() {
		m.addQueue(q)
	}
	if err := m.finishTopology(); err != nil {
		return nil, err
	}
	m.keepWhatClientsRelyOn()
	m.keepTemplates()
	m.addOrphans()
	if err := m.keepTwinNames(); err != nil {
		return nil, err
	}
	sortOrphans(m.inputs.Orphans)
	for {
		if err := m.noteReliance(); err != nil {
			return nil, err
		}
		p, err := newPlan(m.inputs, m.topology, last)
		if err != nil {
			return nil, err
		}
		if m.withholdTemplates(p) || m.settleConfusions(p) || m.notePiles(p) {
			continue
		}
		if again, err := m.reserveTopics(p); err != nil || !again {
			return p, err
		}
	}
}

// exchangesOf returns the exchanges of both lists, sorted, and prefers the first one's.
func exchangesOf(first, second []amqpside.Exchange) []amqpside.Exchange {
	all := slices.Concat(first, second)
	slices.SortStableFunc(all, func(a, b amqpside.Exchange) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b amqpside.Exchange) bool { return a.Name == b.Name })
}

func (m *merge) finishTopology() error {
	v := &m.topology
	var stillNeeded []amqpside.Exchange
	for _, b := range v.Bindings {
		if _, declared := v.Exchange(b.Source); !declared {
			if x, stored := m.stored.Exchange(b.Source); stored {
				stillNeeded = append(stillNeeded, x)
			}
		}
	}
	v.Exchanges = exchangesOf(v.Exchanges, stillNeeded)
	slices.SortStableFunc(v.Bindings, func(a, b amqpside.Binding) int {
		if order := cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.RoutingKey, b.RoutingKey)); order != 0 {
			return order
		}
		return cmp.Compare(a.Identity(), b.Identity())
	})
	if m.Whole {
		return nil
	}
	return m.dropFleeting()
}
