package broker

// entryMemory is roughly what an entry costs. Charging for it keeps memory
// bounded when tiny messages fan out to many endpoints.
const entryMemory = 128

// message is a spooled message, shared by the entries of every endpoint that has it.
type message struct {
	encoded  []byte
	to       Destination
	priority uint8
	entries  int
}

func (m *message) size() int64 { return int64(len(m.encoded)) }

// charge accounts for a new entry of m on e, and refund undoes it.
func (e *endpoint) charge(m *message) {
	v := e.vpn
	e.depth++
	e.spooled += m.size()
	v.broker.memory += entryMemory
	m.entries++
	if m.entries == 1 {
		v.spooled += m.size()
		v.broker.memory += m.size()
	}
}

func (e *endpoint) refund(m *message) {
	v := e.vpn
	e.depth--
	e.spooled -= m.size()
	v.broker.memory -= entryMemory
	m.entries--
	if m.entries == 0 {
		v.spooled -= m.size()
		v.broker.memory -= m.size()
	}
}

// overQuota reports whether size more bytes would not fit. A quota of zero
// is not one: it makes a last-value queue.
func (e *endpoint) overQuota(size int64) bool {
	return e.config.MaxSpoolMB > 0 && e.spooled+size > e.config.MaxSpoolMB*megabyte
}

// overQuota reports whether copies of a new message would not fit the VPN or the broker.
func (v *VPN) overQuota(size int64, copies int) bool {
	return v.spooled+size > v.config.MaxSpoolMB*megabyte || v.broker.overBudget(size+int64(copies)*entryMemory)
}

func (b *Broker) overBudget(more int64) bool { return b.memory+more > b.opts.Limits.Bytes }

func (b *Broker) keepsNewest() bool { return b.opts.KeepNewest > 0 }

// trim drops old messages until every limit holds again after one arrived on e.
// Messages that consumers hold are out of its reach.
func (e *endpoint) trim() {
	b := e.vpn.broker
	for e.waiting.count > 1 && e.config.MaxSpoolMB == 0 {
		e.discard(e.waiting.oldest())
	}
	if !b.keepsNewest() {
		return
	}
	for e.waiting.count > b.opts.KeepNewest || e.waiting.count > 0 && e.overQuota(0) {
		e.discard(e.waiting.oldest())
	}
	for e.vpn.overQuota(0, 0) {
		victim := e
		if e.waiting.count <= 1 {
			// Spare the newcomer, or idle endpoints would starve this one for good.
			victim = e.fullestRival()
		}
		if victim == nil {
			return
		}
		victim.discard(victim.waiting.oldest())
	}
}

// fullestRival returns the endpoint with the most to drop among those that
// share the exhausted quota with e, or nil.
func (e *endpoint) fullestRival() (fullest *endpoint) {
	b := e.vpn.broker
	for _, v := range b.vpns {
		if v != e.vpn && !b.overBudget(0) {
			continue
		}
		for _, rival := range v.endpoints {
			if rival.waiting.count > 0 && (fullest == nil || rival.spooled > fullest.spooled) {
				fullest = rival
			}
		}
	}
	return fullest
}
