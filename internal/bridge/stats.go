package bridge

import (
	"maps"
	"slices"
	"sync"

	"github.com/topicbridge/topicbridge/mapper"
)

// Stats counts what a bridge has done. The zero value is ready to use.
type Stats struct {
	mu     sync.Mutex
	vhosts []*vhostStats
}

// VhostCounts is a snapshot of one vhost.
type VhostCounts struct {
	Name            string
	Bridged, Parked uint64 // messages
	// Held is why messages are being held, or "".
	Held   string
	Queues []QueueCounts // sorted by name
}

// QueueCounts counts the copies for one twin.
type QueueCounts struct {
	Name                       string
	Subscribed, Direct, Parked uint64
}

type vhostStats struct {
	mu     sync.Mutex
	totals VhostCounts
	queues map[string]*QueueCounts
}

func (s *Stats) vhost(p *mapper.VhostPlan) *vhostStats {
	v := &vhostStats{totals: VhostCounts{Name: p.Name}, queues: map[string]*QueueCounts{}}
	for _, q := range p.Queues {
		if q.Mode != mapper.Skip {
			v.queue(q.Name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vhosts = append(s.vhosts, v)
	return v
}

// Snapshot returns the counts so far.
func (s *Stats) Snapshot() []VhostCounts {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []VhostCounts
	for _, v := range s.vhosts {
		v.mu.Lock()
		counts := v.totals
		for _, name := range slices.Sorted(maps.Keys(v.queues)) {
			counts.Queues = append(counts.Queues, *v.queues[name])
		}
		v.mu.Unlock()
		all = append(all, counts)
	}
	return all
}

func (v *vhostStats) queue(name string) *QueueCounts {
	if v.queues[name] == nil {
		v.queues[name] = &QueueCounts{Name: name}
	}
	return v.queues[name]
}

func (v *vhostStats) count(j *job) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if j.parked {
		v.totals.Parked++
	} else {
		v.totals.Bridged++
	}
	for _, c := range j.copies {
		for _, q := range c.queues {
			switch counts := v.queue(j.plan.Queues[q].Name); {
			case !c.accepted:
				counts.Parked++
			case c.to.Queue:
				counts.Direct++
			default:
				counts.Subscribed++
			}
		}
	}
}

func (v *vhostStats) setHeld(cause error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.totals.Held = ""; cause != nil {
		v.totals.Held = cause.Error()
	}
}
