package journal

import (
	"cmp"
	"maps"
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

// candidates are the queues that the file or the journal knows, sorted.
func (m *merge) candidates() []amqpside.Queue {
	queues := map[string]amqpside.Queue{}
	for name, q := range m.stored.queues {
		queues[name] = q
		if current, live := m.live.queues[name]; live {
			queues[name] = current
		}
	}
	for _, o := range m.last.Orphans {
		if q, back := m.live.queues[o.Queue]; back && o.Stage != Mirrored {
			queues[o.Queue] = q
		}
	}
	maps.Copy(queues, m.listed.queues)
	return slices.SortedFunc(maps.Values(queues), func(a, b amqpside.Queue) int { return strings.Compare(a.Name, b.Name) })
}

func (m *merge) stageOf(q amqpside.Queue) Stage {
	if stage, changed := m.Stages[q.Name]; changed {
		return stage
	}
	mode := configuredMode(q, m.configured)
	stage, known := m.last.Stage(q.Name)
	// With no file, a queue that turns up was declared by an application that is still on RabbitMQ.
	if !known && mode == mapper.Moved && !m.hasFile && (m.last.encoded != nil || isFleeting(q)) {
		return Mirrored
	}
	if !known && mode == mapper.Moved && m.stillDelays(q.Name) {
		return Draining
	}
	if !known || stage == Mirrored && mode == mapper.Skip {
		return firstStage(mode)
	}
	return stage
}

// stillDelays reports whether a delay queue is at work on RabbitMQ. The tap would fill its twin with copies that never leave.
func (m *merge) stillDelays(queue string) bool {
	_, live := m.live.queues[queue]
	return live && len(Without(m.listed.bindings[queue], m.live.bindings[queue])) == 0 && slices.Contains(m.delayQueues(), queue)
}

func (m *merge) addQueue(q amqpside.Queue) {
	stage := m.stageOf(q)
	_, live := m.live.queues[q.Name]
	_, listed := m.listed.queues[q.Name]
	_, cuttingOver := m.Stages[q.Name]
	if stage == Skipped || !live {
		m.absent[q.Name] = stage
	}

	var bindings []amqpside.Binding
	switch {
	case stage.OwnsBindings():
		bindings = m.ownedBindings(q.Name)
	case live:
		bindings = m.liveBindings(q.Name)
	case m.Whole && listed:
		bindings = m.listed.bindings[q.Name]
	case stage != Returning && (!cuttingOver || stage == Skipped):
		return
	}
	m.topology.Queues = append(m.topology.Queues, q)
	for _, b := range bindings {
		b.Destination = q.Name
		m.topology.Bindings = append(m.topology.Bindings, b)
	}
	m.inputs.Options.Queues[q.Name] = m.optionsOf(q, stage)
	if stage != Skipped {
		m.inputs.Stages[q.Name] = stage
		m.noteUnbound(q.Name, bindings)
	}
}

// liveBindings are those of a queue that RabbitMQ still routes to.
func (m *merge) liveBindings(queue string) []amqpside.Binding {
	known, live := union(m.listed.bindings[queue], m.stored.bindings[queue]), m.live.bindings[queue]
	// A binding that the file lacks may replace the one that goes. The tap must not be left with neither.
	if len(Without(m.stored.bindings[queue], live)) > 0 {
		known = union(known, live)
	}
	return Intersect(known, live)
}

// ownedBindings are those of a moved queue. They are gone from RabbitMQ, and so
// from any topology that is read or exported anew, but the tap must keep them.
func (m *merge) ownedBindings(queue string) []amqpside.Binding {
	var filed []amqpside.Binding
	if m.hasFile {
		filed = m.listed.bindings[queue]
	}
	stored, live := m.stored.bindings[queue], m.live.bindings[queue]
	before, known := m.last.Stages[queue]
	switch _, cuttingOver := m.Stages[queue]; {
	case !known:
		return m.listed.bindings[queue]
	case !before.OwnsBindings():
		return Intersect(union(filed, stored, live), live)
	case cuttingOver && m.Prune && len(filed) > 0:
		stored = nil
	case !cuttingOver && before != Adopted:
		live = nil // the drain carries what they bring
	}
	filed = slices.DeleteFunc(slices.Clone(filed), func(b amqpside.Binding) bool { return slices.Contains(m.last.Unbound[queue], listedAs(b)) })
	return union(filed, stored, live)
}

func (m *merge) noteUnbound(queue string, bindings []amqpside.Binding) {
	if !m.hasFile || m.Live == nil {
		return
	}
	unbound := slices.Clone(m.last.Unbound[queue])
	for _, b := range union(m.listed.bindings[queue], m.stored.bindings[queue]) {
		unbound = append(unbound, listedAs(b))
	}
	bound := setOf(bindings)
	unbound = slices.DeleteFunc(unbound, func(id string) bool { return bound[id] })
	if len(unbound) > 0 {
		m.inputs.Unbound[queue] = sortedSet(unbound)
	}
}

// optionsOf trusts a config about a queue that is cut over only if it agrees about the mode.
func (m *merge) optionsOf(q amqpside.Queue, stage Stage) mapper.QueueOptions {
	options := m.configured.Queues[q.Name]
	if before, known := m.last.Stages[q.Name]; known && before != Mirrored && stage != Mirrored {
		stored := m.last.Options.Queues[q.Name]
		if _, cuttingOver := m.Stages[q.Name]; !cuttingOver && configuredMode(q, m.configured) != stage.Mode() {
			options = stored
		}
		options.SelectorBy = stored.SelectorBy
		if options.Selector == nil && m.last.HasPile(q.Name) {
			options.Selector = stored.Selector
		}
		// A config that is silent must neither have a delay queue drained, nor keep it signed off.
		if stored.Delays == mapper.DelaysReplaced {
			stored.Delays = mapper.DelaysYes
		}
		options.Delays = cmp.Or(m.configured.Queues[q.Name].Delays, stored.Delays)
	}
	options.Mode = stage.Mode()
	return options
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

// keepWhatClientsRelyOn keeps the return path, the replies, the names that clients on the target
// use, and the extra keys to whose topics they may listen.
func (m *merge) keepWhatClientsRelyOn() {
	options := &m.inputs.Options
	options.Exchanges = map[string]mapper.ExchangeOptions{}
	cutOver, returns := len(m.last.CutOver()) > 0, false
	for _, x := range m.topology.Exchanges {
		o, set := m.configured.Exchanges[x.Name]
		stored := m.last.Options.Exchanges[x.Name]
		if stored.Return && (o.Return || !m.Prune) {
			o.Return, set, returns = true, true, true
		}
		if cutOver && !m.Prune && m.keepsItsType(x.Name) && lacksTapKeys(o, stored) {
			o, set = withTapKeysOf(o, stored), true
		}
		if set {
			options.Exchanges[x.Name] = o
		}
	}
	replies := m.last.Replies && (options.Replies || !m.EndReplies)
	options.Replies = options.Replies || replies
	if cutOver || returns || replies {
		options.Naming, m.inputs.SharesVPN = m.last.Options.Naming, m.last.SharesVPN
	}
}

// keepsItsType reports whether an exchange can still take the tap keys that it had.
func (m *merge) keepsItsType(exchange string) bool {
	was, _ := m.stored.Exchange(exchange)
	now, _ := m.topology.Exchange(exchange)
	return was.Type == now.Type
}

func withTapKeysOf(o, other mapper.ExchangeOptions) mapper.ExchangeOptions {
	if lacksTapKeys(o, other) {
		o.TapAll, o.TapKeys = other.TapAll, sortedSet(o.TapKeys, other.TapKeys)
	}
	return o
}

func lacksTapKeys(o, other mapper.ExchangeOptions) bool {
	lacks := func(key string) bool { return !slices.Contains(o.TapKeys, key) }
	return !o.TapAll && (other.TapAll || slices.ContainsFunc(other.TapKeys, lacks))
}

func (m *merge) addOrphans() {
	orphans := map[string]Orphan{}
	for _, o := range m.last.Orphans {
		if o.Renamed {
			m.inputs.Orphans = append(m.inputs.Orphans, o)
		} else {
			orphans[o.Queue] = o
		}
	}
	for name, stage := range m.absent {
		before, wasTwinned := m.last.Stages[name]
		_, known := orphans[name]
		twin := m.last.Queue(name)
		switch {
		case wasTwinned && !before.HoldsOriginals():
			stage = Mirrored
		case wasTwinned:
		case !known && stage != Skipped && m.hasFile:
			twin = m.Plan.Queue(name) // apply provisions it, though RabbitMQ lacks its queue
		default:
			continue
		}
		if twin != nil {
			orphans[name] = orphanOf(twin, stage)
		}
	}
	for name, o := range orphans {
		if _, twinned := m.inputs.Stages[name]; !twinned {
			m.inputs.Orphans = append(m.inputs.Orphans, o)
		}
	}
}
