package journal

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// knownTwins describes the last plan's twins as the orphans that they would be, and then the orphans, by their names.
func (m *merge) knownTwins() map[string]Orphan {
	known := map[string]Orphan{}
	for _, o := range slices.Concat(m.inputs.Orphans, m.last.Orphans) {
		known[o.Twin] = o
	}
	for queue, stage := range m.last.Stages {
		twin := m.last.Queue(queue)
		known[twin.Endpoint] = orphanOf(twin, stage)
	}
	return known
}

// mustKeepName reports whether clients on the target may know a twin by its name. While
// there is a return queue, they may send by name even to a mirror.
func (m *merge) mustKeepName(twin Orphan) bool {
	_, wasTwinned := m.last.Stages[twin.Queue]
	isCutOver := twin.Stage != Mirrored && twin.Stage != Skipped || m.inputs.Stages[twin.Queue] != Mirrored
	return isCutOver || wasTwinned && (m.last.Return != nil || m.KeepsTaxonomy)
}

// keepTwinNames renames a twin only if it is a mirror, and only to a name under which no other
// queue's messages can be. What it was called is then an orphan.
func (m *merge) keepTwinNames() error {
	options := &m.inputs.Options
	choseNames := slices.ContainsFunc(m.last.Orphans, func(o Orphan) bool { return o.Chosen || o.Renamed })
	if !choseNames && len(options.TwinNames)+len(m.last.Options.TwinNames) == 0 {
		return nil
	}
	known, previous := m.knownTwins(), map[string]Orphan{}
	for _, twin := range known {
		if _, twinned := m.inputs.Stages[twin.Queue]; twinned && !twin.Renamed {
			previous[twin.Queue] = twin
		}
	}
	for queue, o := range options.Queues {
		o.Twin = m.configured.Queues[queue].Twin
		was, hadTwin := previous[queue]
		holder, held := known[o.Twin]
		if hadTwin && m.mustKeepName(was) || held && holder.Queue != queue || m.Taken[queue] != "" {
			o.Twin = ""
			if was.Chosen {
				o.Twin = was.Twin
			}
		}
		options.Queues[queue] = o
	}
	options.TwinNames = reservedNames(options.TwinNames, known)
	return m.followNames(previous)
}

// reservedNames are those that no twin gets by default: the config's, unless a twin
// has one by default already, and those that were chosen for a twin that may still exist.
func reservedNames(configured []string, known map[string]Orphan) []string {
	names := slices.DeleteFunc(slices.Clone(configured), func(name string) bool {
		_, held := known[name]
		return held
	})
	for name, twin := range known {
		if twin.Chosen {
			names = append(names, name)
		}
	}
	return sortedSet(names)
}

// followNames compares the names that the twins would now get with those that they had, by queue.
func (m *merge) followNames(previous map[string]Orphan) error {
	named, err := m.inputs.plan(amqpside.Vhost{Name: m.topology.Name, Queues: m.topology.Queues})
	if err != nil {
		return err
	}
	options, inUse := &m.inputs.Options, map[string]bool{}
	for _, queue := range slices.Sorted(maps.Keys(m.inputs.Stages)) {
		name := named.Queue(queue).Endpoint
		switch was, hadTwin := previous[queue]; {
		case !hadTwin || was.Twin == name:
		case m.mustKeepName(was) && mapper.CheckTwinName(was.Twin) == nil: // it had to avoid a name that is free now
			o := options.Queues[queue]
			o.Twin, name = was.Twin, was.Twin
			options.Queues[queue], options.TwinNames = o, sortedSet(options.TwinNames, []string{name})
		default:
			was.Renamed = true
			m.inputs.Orphans = append(m.inputs.Orphans, was)
		}
		inUse[name] = true
	}
	m.inputs.Orphans = slices.DeleteFunc(m.inputs.Orphans, func(o Orphan) bool { return inUse[o.Twin] })
	return nil
}
