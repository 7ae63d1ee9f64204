package bridge

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/topicbridge/topicbridge/internal/journal"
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
	Name              string
	Forwarded, Parked uint64 // messages
	// Breaches counts those of them whose keys broke their exchange's promise.
	Breaches uint64
	Returned uint64 // messages carried from the target to RabbitMQ
	// Held is why some feed is holding its messages, or "".
	Held      string
	Connected bool // to RabbitMQ
	// Gaps counts the times the tap was found deleted.
	Retries, Reconnects, Gaps uint64
	// These are as of the last poll.
	TapDepth, ParkedDepth int
	TapFill, ParkedFill   Fill
	Drift                 int // differences between RabbitMQ and the definitions
	TargetChanges         int // that apply would make

	// Copies and Blind are the queues' totals, and keep the counts of those that are gone.
	Copies CopyCounts
	Blind  uint64

	Queues    []QueueCounts // those with a twin in the plan in effect, sorted by name
	Exchanges map[string]ExchangeCounts
	// Waiting counts the copies in each overflow queue.
	Waiting map[Overflow]int
	Replies map[ReplyKind]uint64
}

// ExchangeCounts counts the messages that were published to one exchange.
type ExchangeCounts struct{ Forwarded, Parked, Breaches uint64 }

// CopyCounts counts copies by the way they went.
type CopyCounts struct{ Subscribed, ByName, Parked uint64 }

// QueueCounts counts the copies for one twin.
type QueueCounts struct {
	Name string
	// Stage is empty until the bridge has read the journal.
	Stage journal.Stage
	CopyCounts
	// Blind counts the intervals in which the twin may have missed messages.
	Blind uint64
}

type vhostStats struct {
	copies copyCounters
	// lastExchange spares a run of messages from one exchange the lock.
	lastExchange atomic.Pointer[exchangeCounters]

	mu        sync.Mutex
	inEffect  func() *journal.Plan // nil, or returns nil, until there is one
	totals    VhostCounts
	exchanges map[string]*exchangeCounters
	queues    map[string]*queueCounters
	breaches  map[string]breach // by notice
	// These are by feed. One that is hindered has taken no message that it could hold.
	held, hindered map[string]string
}

func (s *Stats) vhost(p *mapper.VhostPlan) *vhostStats {
	v := &vhostStats{
		totals:    VhostCounts{Name: p.Name, Waiting: map[Overflow]int{}, Replies: map[ReplyKind]uint64{}},
		exchanges: map[string]*exchangeCounters{}, queues: map[string]*queueCounters{},
		held: map[string]string{}, hindered: map[string]string{}, breaches: map[string]breach{},
	}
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

// follow has the queues come and go with the plan in effect.
func (v *vhostStats) follow(inEffect func() *journal.Plan) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.inEffect = inEffect
}

// Snapshot returns the counts so far.
func (s *Stats) Snapshot() []VhostCounts {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []VhostCounts
	for _, v := range s.vhosts {
		all = append(all, v.snapshot())
	}
	return all
}

func (v *vhostStats) snapshot() VhostCounts {
	v.mu.Lock()
	defer v.mu.Unlock()
	counts := v.totals
	counts.Copies, counts.Waiting = v.copies.load(), maps.Clone(counts.Waiting)
	counts.Replies = maps.Clone(counts.Replies)
	if len(v.held) > 0 {
		counts.Held = slices.Min(slices.Collect(maps.Values(v.held)))
	}
	counts.Exchanges = map[string]ExchangeCounts{}
	for name, counters := range v.exchanges {
		x := ExchangeCounts{Forwarded: counters.forwarded.Load(), Parked: counters.parked.Load(), Breaches: counters.breaches.Load()}
		counts.Exchanges[name] = x
		counts.Forwarded += x.Forwarded
		counts.Parked += x.Parked
		counts.Breaches += x.Breaches
	}
	stages := v.keepPlannedQueues()
	for _, name := range slices.Sorted(maps.Keys(v.queues)) {
		q := v.queues[name]
		counts.Queues = append(counts.Queues, QueueCounts{Name: name, Stage: stages[name], CopyCounts: q.copies.load(), Blind: q.blind})
	}
	return counts
}

// keepPlannedQueues returns their stages. The caller holds mu.
func (v *vhostStats) keepPlannedQueues() map[string]journal.Stage {
	if v.inEffect == nil {
		return nil
	}
	p := v.inEffect()
	if p == nil {
		return nil
	}
	maps.DeleteFunc(v.queues, func(name string, _ *queueCounters) bool { return p.Stages[name] == "" })
	for name := range p.Stages {
		v.queue(name)
	}
	return p.Stages
}

func (v *vhostStats) update(change func(*VhostCounts)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.totals)
}

func (v *vhostStats) countGap() { v.update(func(c *VhostCounts) { c.Gaps++ }) }

func (v *vhostStats) setWaiting(name Overflow, copies int) {
	v.update(func(c *VhostCounts) { c.Waiting[name] = copies })
}

func (v *vhostStats) forgetOverflow(name Overflow) {
	v.update(func(c *VhostCounts) { delete(c.Waiting, name) })
}

func (v *vhostStats) knowsOverflow(name Overflow) (known bool) {
	v.update(func(c *VhostCounts) { _, known = c.Waiting[name] })
	return known
}

func (v *vhostStats) countBlind(queue string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.queue(queue).blind++
	v.totals.Blind++
}
