package broker

import "time"

// topPriority is the highest priority that Solace tells apart.
const topPriority = 9

// entry is a message's place on one endpoint. It is either in the endpoint's
// backlog or with a consumer.
type entry struct {
	endpoint  *endpoint
	message   *message
	arrival   uint64 // orders entries
	level     uint8
	failures  uint32    // deliveries that were not accepted
	expires   time.Time // zero: never
	heldUntil time.Time // zero: deliverable

	prev, next *entry // in its level
	alarm      int    // one more than its place in the clock; zero: not there
}

// backlog holds the entries that await delivery: a level for each priority, each
// in order of arrival.
type backlog struct {
	levels [topPriority + 1]struct{ head, tail *entry }
	count  int
}

// insert puts n where its arrival belongs. That is the tail for a new entry
// and near the head for a returning one, so the search is short.
func (b *backlog) insert(n *entry) {
	level := &b.levels[n.level]
	n.prev, n.next = level.tail, nil
	if level.tail != nil && level.tail.arrival > n.arrival {
		n.next = level.head
		for n.next.arrival < n.arrival {
			n.next = n.next.next
		}
		n.prev = n.next.prev
	}
	if n.prev == nil {
		level.head = n
	} else {
		n.prev.next = n
	}
	if n.next == nil {
		level.tail = n
	} else {
		n.next.prev = n
	}
	b.count++
}

func (b *backlog) remove(n *entry) {
	level := &b.levels[n.level]
	if n.prev == nil {
		level.head = n.next
	} else {
		n.prev.next = n.next
	}
	if n.next == nil {
		level.tail = n.prev
	} else {
		n.next.prev = n.prev
	}
	n.prev, n.next = nil, nil
	b.count--
}

// first returns the entry next in line among those that selector accepts, or nil.
func (b *backlog) first(selector Selector) *entry {
	for level := topPriority; level >= 0; level-- {
		for n := b.levels[level].head; n != nil; n = n.next {
			if selector.accepts(n.message.encoded) {
				return n
			}
		}
	}
	return nil
}

// oldest returns the entry that arrived first, or nil.
func (b *backlog) oldest() (oldest *entry) {
	for _, level := range b.levels {
		if level.head != nil && (oldest == nil || level.head.arrival < oldest.arrival) {
			oldest = level.head
		}
	}
	return oldest
}
