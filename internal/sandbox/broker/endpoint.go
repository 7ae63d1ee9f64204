package broker

import "time"

// EndpointKind tells queues from topic endpoints, whose names are separate.
type EndpointKind uint8

// The kinds of endpoint.
const (
	Queue EndpointKind = iota
	TopicEndpoint
)

// EndpointID names an endpoint within its VPN.
type EndpointID struct {
	Kind EndpointKind
	Name string
}

// endpoint spools messages and hands them to its consumers.
type endpoint struct {
	vpn           *VPN
	id            EndpointID
	config        EndpointConfig
	temporary     bool // ends with its last consumer
	subscriptions *Table[struct{}]
	selector      Selector // filters what a topic endpoint takes in
	lastVisit     uint64   // the last match that met it

	waiting   backlog
	depth     int64 // entries, waiting or with consumers
	spooled   int64 // their bytes
	taken     int64 // entries since its statistics were cleared
	lastTaken uint64
	consumers []*Consumer
	turn      int // the consumer served last
}

func (e *endpoint) enqueue(m *message, ttl time.Duration) {
	n := &entry{endpoint: e, message: m, arrival: e.vpn.broker.newID()}
	if e.config.RespectPriority && e.config.Partitions == 0 {
		n.level = min(m.priority, topPriority)
	}
	if limit := time.Duration(e.config.MaxTTLSeconds) * time.Second; limit > 0 && (ttl == 0 || limit < ttl) {
		ttl = limit
	}
	if e.config.RespectTTL && ttl > 0 {
		n.expires = time.Now().Add(ttl)
	}
	if delay := e.config.DeliveryDelaySeconds; delay > 0 {
		n.heldUntil = time.Now().Add(time.Duration(delay) * time.Second)
	}
	e.taken++
	e.lastTaken = n.arrival
	e.charge(m)
	e.park(n)
	e.dispatch()
	e.trim()
}

// park puts n in the backlog, and unpark takes it out.
func (e *endpoint) park(n *entry) {
	e.waiting.insert(n)
	e.vpn.broker.clock.watch(n)
}

func (e *endpoint) unpark(n *entry) {
	e.waiting.remove(n)
	e.vpn.broker.clock.forget(n)
}

// discard drops a waiting entry for good.
func (e *endpoint) discard(n *entry) {
	e.unpark(n)
	e.refund(n.message)
}

func (e *endpoint) purge() {
	for e.waiting.count > 0 {
		e.discard(e.waiting.oldest())
	}
}

// dispatch deals waiting entries to the active consumers in turn.
func (e *endpoint) dispatch() {
	active := e.activeConsumers()
	for passed := 0; passed < len(active) && e.waiting.count > 0; {
		e.turn = (e.turn + 1) % len(active)
		if active[e.turn].claimNext() {
			passed = 0
		} else {
			passed++
		}
	}
}

func (e *endpoint) activeConsumers() []*Consumer {
	switch {
	case !e.config.EgressEnabled:
		return nil
	case e.config.AccessType == Exclusive:
		return e.consumers[:min(1, len(e.consumers))]
	default:
		return e.consumers
	}
}

// wake handles a waiting entry that has come due.
func (e *endpoint) wake(n *entry, now time.Time) {
	if n.expired(now) {
		e.unpark(n)
		e.bury(n)
	} else {
		n.heldUntil = time.Time{}
		e.vpn.broker.clock.watch(n)
	}
	e.dispatch()
}

func (n *entry) expired(now time.Time) bool { return !n.expires.IsZero() && !n.expires.After(now) }

// retry takes back an entry whose delivery failed.
func (e *endpoint) retry(n *entry) {
	n.failures++
	now, limit := time.Now(), e.config.MaxRedeliveries
	if !e.config.RedeliveryEnabled || limit > 0 && int64(n.failures) > limit || n.expired(now) {
		e.bury(n)
		return
	}
	e.park(n)
}

// bury moves an entry that is not waiting to the dead message queue, or drops
// it if there is none that can take it.
func (e *endpoint) bury(n *entry) {
	e.refund(n.message)
	dead := e.vpn.endpoints[EndpointID{Queue, e.config.DeadMsgQueue}]
	if dead != nil && dead != e && dead.refusal(n.message.size()) == nil {
		dead.enqueue(n.message, 0)
	}
}

// destroy removes e from its VPN, with its messages, subscriptions and consumers.
func (e *endpoint) destroy() {
	for _, c := range e.consumers {
		for n := range c.held {
			e.refund(n.message)
		}
		c.end()
		c.wake()
	}
	e.consumers = nil
	e.purge()
	for _, subscription := range e.subscriptions.names {
		e.unindex(subscription)
	}
	e.subscriptions.names, e.subscriptions.rows = nil, nil
	delete(e.vpn.endpoints, e.id)
	e.vpn.Endpoints(e.id.Kind).forget(e.id.Name)
}
