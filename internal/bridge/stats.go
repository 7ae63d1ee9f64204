package bridge

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/mapper"
)

// Stats counts what a bridge has done. The zero value is ready to use.
type Stats struct {
	mu      sync.Mutex
	vhosts  []*vhostStats
	started atomic.Bool
}

// Started reports whether the bridge has passed its checks and started.
func (s *Stats) Started() bool { return s.started.Load() }

// VhostCounts is a snapshot of one vhost.
type VhostCounts struct {
	Name            string
	Bridged, Parked uint64 // messages
	Returned        uint64 // messages carried from the target to RabbitMQ
	// Held is why messages are being held, or "".
	Held      string
	Connected bool // to RabbitMQ
	// Gaps counts the times the tap was found deleted.
	Retries, Reconnects, Gaps uint64
	// These are as of the last poll.
	TapDepth, ParkedDepth int
	Drift                 int // differences between RabbitMQ and the definitions
	TargetChanges         int // that apply would make

	Queues    []QueueCounts // sorted by name
	Exchanges map[string]ExchangeCounts
}

// ExchangeCounts counts the messages that were published to one exchange.
type ExchangeCounts struct{ Bridged, Parked uint64 }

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
	v := &vhostStats{totals: VhostCounts{Name: p.Name, Exchanges: map[string]ExchangeCounts{}}, queues: map[string]*QueueCounts{}}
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
		counts.Exchanges = maps.Clone(counts.Exchanges)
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
	exchange := v.totals.Exchanges[j.delivery.Exchange]
	if j.parked {
		v.totals.Parked++
		exchange.Parked++
	} else {
		v.totals.Bridged++
		exchange.Bridged++
	}
	v.totals.Exchanges[j.delivery.Exchange] = exchange
	for _, c := range j.copies {
		for _, q := range c.queues {
			switch counts := v.queue(j.routes.Plan().Queues[q].Name); {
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

func (v *vhostStats) update(change func(*VhostCounts)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.totals)
}
