package journal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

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
