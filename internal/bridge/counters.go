package bridge

import "sync/atomic"

// Every feed counts each message here, so a counter is found once and then needs no lock.

type copyCounters struct{ subscribed, byName, parked atomic.Uint64 }

func (c *copyCounters) add(sent *twinCopy, twins int) {
	switch n := uint64(twins); {
	case !sent.Accepted:
		c.parked.Add(n)
	case sent.Payload.waiting != nil: // it is counted when it reaches the twin
	case sent.Payload.to.Queue:
		c.byName.Add(n)
	default:
		c.subscribed.Add(n)
	}
}

func (c *copyCounters) load() CopyCounts {
	return CopyCounts{Subscribed: c.subscribed.Load(), ByName: c.byName.Load(), Parked: c.parked.Load()}
}

type queueCounters struct {
	copies copyCounters
	blind  uint64 // under the vhost's lock
}

type exchangeCounters struct {
	name              string
	forwarded, parked atomic.Uint64
	breaches          atomic.Uint64
}

func (v *vhostStats) count(from string, copies []twinCopy, parked bool) {
	v.countCopies(copies)
	if parked {
		v.exchange(from).parked.Add(1)
	} else {
		v.exchange(from).forwarded.Add(1)
	}
}

// countCopies alone is for those that have waited, whose messages are counted already.
func (v *vhostStats) countCopies(copies []twinCopy) {
	for i := range copies {
		sent := &copies[i]
		v.copies.add(sent, len(sent.Payload.queues))
		for _, queue := range sent.Payload.queues {
			v.countersOf(sent.Payload.routes)[queue].add(sent, 1)
		}
	}
}

// countersOf returns those of the queues of the routes' plan, by index.
func (v *vhostStats) countersOf(r *routes) []*copyCounters {
	if known := r.counters.Load(); known != nil {
		return *known
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	counters := make([]*copyCounters, len(r.plan.Queues))
	for i, q := range r.plan.Queues {
		counters[i] = &v.queue(q.Name).copies
	}
	r.counters.Store(&counters)
	return counters
}

// queue adds one that is new. The caller holds mu.
func (v *vhostStats) queue(name string) *queueCounters {
	if v.queues[name] == nil {
		v.queues[name] = new(queueCounters)
	}
	return v.queues[name]
}

func (v *vhostStats) exchange(name string) *exchangeCounters {
	if last := v.lastExchange.Load(); last != nil && last.name == name {
		return last
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.exchanges[name] == nil {
		v.exchanges[name] = &exchangeCounters{name: name}
	}
	v.lastExchange.Store(v.exchanges[name])
	return v.exchanges[name]
}
