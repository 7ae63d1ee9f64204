package journal

import (
	"cmp"
	"context"
	"slices"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// Orphan is a twin whose queue is gone, is skipped now, or has a twin of another name.
type Orphan struct {
	Queue string `json:"queue"`
	Twin  string `json:"twin"`
	// Stage is what the queue has if it comes back.
	Stage Stage `json:"stage"`
	// Subscriptions are the last that were planned.
	Subscriptions []string `json:"subscriptions,omitempty"`
	// Chosen is set if the options gave it its name.
	Chosen bool `json:"chosen,omitempty"`
	// Renamed is set if the queue went on with another twin, and so does not come back to this one.
	Renamed bool `json:"renamed,omitempty"`
}

// OrphanOf returns the twin that a queue left behind when it left the plan, or nil.
func (p *Plan) OrphanOf(queue string) *Orphan {
	if i := slices.IndexFunc(p.Orphans, func(o Orphan) bool { return o.Queue == queue && !o.Renamed }); i >= 0 {
		return &p.Orphans[i]
	}
	return nil
}

// OrphanNames is the set of the orphans' names on the target. The caller may change it.
func (p *Plan) OrphanNames() map[string]bool {
	names := map[string]bool{}
	for _, o := range p.Orphans {
		names[o.Twin] = true
	}
	return names
}

// Feeds reports whether what is a later plan's orphan is a twin in this one.
func (p *Plan) Feeds(o Orphan) bool {
	return p.Stages[o.Queue] != "" && (!o.Renamed || p.Queue(o.Queue).Endpoint == o.Twin)
}

func orphanOf(twin *mapper.QueuePlan, stage Stage) Orphan {
	return Orphan{Queue: twin.Name, Twin: twin.Endpoint, Stage: stage, Subscriptions: twin.Subscriptions, Chosen: twin.Options.Twin != ""}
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

// sortOrphans puts them in the order in which they are stored.
func sortOrphans(orphans []Orphan) {
	slices.SortFunc(orphans, func(a, b Orphan) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Twin, b.Twin)) })
}

// OrphanState is an orphan as it is on the target.
type OrphanState struct {
	Orphan
	Kind                *target.Kind
	Messages, Consumers int
}

// Orphans reads those that the target still has.
func (s *Standing) Orphans(ctx context.Context, admin target.Admin) (found []OrphanState, err error) {
	if len(s.Versions) == 0 {
		return nil, nil
	}
	// Planned whole, a queue that only the file still has would be no orphan.
	wanted := s.Wanted
	wanted.Whole = false
	p, err := wanted.Next(s.Versions.Plan())
	if err != nil || len(p.Orphans) == 0 {
		return nil, err
	}
	twins := p.OrphanNames()
	endpoints, err := admin.Endpoints(ctx, p.VPN, func(name string) bool { return twins[name] })
	if err != nil {
		return nil, err
	}
	loads, err := admin.Loads(ctx, p.VPN)
	if err != nil {
		return nil, err
	}
	for _, o := range p.Orphans {
		endpoint, exists := endpoints[o.Twin]
		if !exists {
			continue
		}
		consumers, err := admin.Consumers(ctx, p.VPN, o.Twin)
		if err != nil {
			return nil, err
		}
		found = append(found, OrphanState{Orphan: o, Kind: endpoint.Kind, Messages: int(loads[o.Twin].Depth), Consumers: consumers})
	}
	return found, nil
}
