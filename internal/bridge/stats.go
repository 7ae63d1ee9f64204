package bridge

import (
	"log/slog"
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

	Queues    []QueueCounts // sorted by name
	Exchanges map[string]ExchangeCounts
	// Waiting counts the copies in each overflow queue.
	Waiting map[Overflow]int
}

// ExchangeCounts counts the messages that were published to one exchange.
type ExchangeCounts struct{ Bridged, Parked uint64 }

// QueueCounts counts the copies for one twin.
type QueueCounts struct {
	Name                       string
	Subscribed, Direct, Parked uint64
	// Blind counts the intervals in which the twin may have missed messages.
	Blind uint64
}

type vhostStats struct {
	mu     sync.Mutex
	totals VhostCounts
	queues map[string]*QueueCounts
	held   map[string]string // by feed
}

func (s *Stats) vhost(p *mapper.VhostPlan) *vhostStats {
	v := &vhostStats{totals: VhostCounts{Name: p.Name, Exchanges: map[string]ExchangeCounts{}, Waiting: map[Overflow]int{}}, queues: map[string]*QueueCounts{}, held: map[string]string{}}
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
		counts.Exchanges, counts.Waiting = maps.Clone(counts.Exchanges), maps.Clone(counts.Waiting)
		if len(v.held) > 0 {
			counts.Held = slices.Min(slices.Collect(maps.Values(v.held)))
		}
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

func (v *vhostStats) count(from string, copies []twinCopy, parked bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	exchange := v.totals.Exchanges[from]
	if parked {
		v.totals.Parked++
		exchange.Parked++
	} else {
		v.totals.Bridged++
		exchange.Bridged++
	}
	v.totals.Exchanges[from] = exchange
	v.addCopies(copies)
}

// countCopies is for those that have waited, whose messages are counted already.
func (v *vhostStats) countCopies(copies []twinCopy) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.addCopies(copies)
}

func (v *vhostStats) addCopies(copies []twinCopy) {
	for _, c := range copies {
		for _, q := range c.Payload.queues {
			switch counts := v.queue(c.Payload.routes.plan.Queues[q].Name); {
			case !c.Accepted:
				counts.Parked++
			case c.Payload.waiting != nil: // it is counted when it reaches the twin
			case c.Payload.to.Queue:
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
	v.queue(queue).Blind++
}

// holding reports a feed's pauses and recoveries, as its relay tells of them.
func (v *vhostStats) holding(feed, sink string, log *slog.Logger) func(error) {
	const firstLogged, thenEvery = 5, 20 // pauses for one cause; the longest are some 3 s
	last, repeats := "", 0
	return func(cause error) {
		if cause == nil {
			last = ""
			v.release(feed)
			log.Info(sink+" takes messages again", "feed", feed)
			return
		}
		if cause.Error() != last {
			last, repeats = cause.Error(), 0
		}
		repeats++
		if repeats <= firstLogged || repeats%thenEvery == 0 {
			log.Warn("holding messages", "feed", feed, "cause", cause)
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		v.held[feed] = cause.Error()
		v.totals.Retries++
	}
}

// release is also for a feed that ends while it holds.
func (v *vhostStats) release(feed string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.held, feed)
}
