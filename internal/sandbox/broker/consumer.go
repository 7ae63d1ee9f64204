package broker

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// Consumer is a client's flow of messages from one endpoint.
//
// The endpoint sets messages aside for it as far as its credit goes and calls
// Wake. The client then Takes them at its own pace and Settles each.
type Consumer struct {
	mu       *sync.Mutex // the broker's
	endpoint *endpoint
	client   *Client
	id       uint64
	selector Selector
	wake     func()

	credit int64               // how many more it may take
	outbox []*entry            // set aside, not yet taken
	held   map[*entry]struct{} // the outbox, and what is taken but not settled
	ended  bool
}

// Delivery is a message that a consumer has taken.
type Delivery struct {
	Encoded  []byte // as published; shared, so it must not change
	To       Destination
	Failures uint32 // earlier deliveries from this endpoint
	entry    *entry
}

// Verdict is what a consumer makes of a delivery.
type Verdict uint8

// The verdicts.
const (
	Redeliver Verdict = iota
	Acknowledge
	DeadLetter
)

// Endpoint returns the endpoint that the consumer is bound to.
func (c *Consumer) Endpoint() EndpointID { return c.endpoint.id }

// MaxMsgSize returns the size of the largest message that its endpoint takes.
func (c *Consumer) MaxMsgSize() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endpoint.config.MaxMsgSize
}

// SetCredit says how many more messages the consumer will take.
func (c *Consumer) SetCredit(credit int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.credit = credit
	c.giveBack(credit)
	c.endpoint.dispatch()
}

// Pending reports whether Take has a message to give.
func (c *Consumer) Pending() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.outbox) > 0
}

// Take returns the next message, or nil if there is none for now. It fails once
// the endpoint is gone.
func (c *Consumer) Take() (*Delivery, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return nil, ErrEndpointDeleted
	}
	if len(c.outbox) == 0 {
		return nil, nil
	}
	n := c.outbox[0]
	c.outbox[0] = nil
	c.outbox = c.outbox[1:]
	c.credit--
	return &Delivery{Encoded: n.message.encoded, To: n.message.to, Failures: n.failures, entry: n}, nil
}

// Settle ends a delivery. Call it at most once for each.
func (c *Consumer) Settle(d *Delivery, verdict Verdict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	e, n := c.endpoint, d.entry
	delete(c.held, n)
	switch verdict {
	case Acknowledge:
		e.refund(n.message)
	case DeadLetter:
		e.bury(n)
	case Redeliver:
		e.retry(n)
	}
	e.dispatch()
}

// Close unbinds the consumer. What it has not settled counts as failed.
func (c *Consumer) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	e := c.endpoint
	if e.temporary && len(e.consumers) == 1 {
		e.destroy()
		return
	}
	e.consumers = slices.DeleteFunc(e.consumers, func(other *Consumer) bool { return other == c })
	c.giveBack(0)
	byArrival := func(a, b *entry) int { return cmp.Compare(a.arrival, b.arrival) }
	for _, n := range slices.SortedFunc(maps.Keys(c.held), byArrival) {
		e.retry(n)
	}
	c.end()
	e.dispatch()
}

func (c *Consumer) end() {
	c.ended, c.outbox, c.held = true, nil, nil
}

// claimNext moves the next entry for c from the backlog to the outbox, if there
// is one and room for it. A delayed entry holds up those behind it, which keeps order.
func (c *Consumer) claimNext() bool {
	e := c.endpoint
	if int64(len(c.outbox)) >= c.credit || int64(len(c.held)) >= e.config.MaxUnacked {
		return false
	}
	n := e.waiting.first(c.selector)
	if n == nil || !n.heldUntil.IsZero() {
		return false
	}
	e.unpark(n)
	c.held[n] = struct{}{}
	c.outbox = append(c.outbox, n)
	if len(c.outbox) == 1 {
		c.wake()
	}
	return true
}

// giveBack returns all but keep entries of the outbox, which no client has seen.
func (c *Consumer) giveBack(keep int64) {
	for int64(len(c.outbox)) > keep {
		last := len(c.outbox) - 1
		n := c.outbox[last]
		c.outbox = slices.Delete(c.outbox, last, last+1)
		delete(c.held, n)
		c.endpoint.park(n)
	}
}
