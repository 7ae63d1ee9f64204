package forwarding

import (
	"slices"
	"sync"
	"time"
)

const (
	// Lease is how long RabbitMQ keeps a forwarding queue that no bridge tends. It outlasts a weekend's outage.
	Lease = 72 * time.Hour
	// MostQueues bounds those that one process has in use for topics, and again those for temporary queues.
	// Nothing tells that a topic's caller has gone, so topics must not take the others' room.
	MostQueues = 5000
	// mostReplicated bounds those for durable queues, which cost RabbitMQ more.
	mostReplicated = 1000

	// trustFor is how long a queue is taken to exist once it has been declared.
	trustFor = 30 * time.Second
	// renewEvery is how often the lease is renewed for a caller whose queue is still on the target.
	renewEvery = time.Hour
	// lateReplies is how long a queue stays after its caller has gone, so that a reply which is owed gets counted.
	lateReplies = 10 * time.Minute
	// A spent queue may get further replies to its one request. The newest few are kept for a while.
	mostSpent, keepSpent = 500, time.Hour
)

// presence is what the target has shown of a caller.
type presence int

const (
	// unseen is that of any topic, and of a durable queue that is missing, since its owner may make it again.
	unseen presence = iota
	present
	gone
)

type entry struct {
	kind   kind
	digest string
	caller presence
	// The time declared is zero until this process has declared the queue.
	known, declared, renewed, used time.Time
	requests, replies              int
	// heard is set once a reply has come through it.
	heard bool
	// inherited is set if another process may have sent requests.
	inherited bool
	// surplus is set by a review, until the next request.
	surplus bool
}

func (e *entry) request(server Server, now time.Time) {
	e.requests++
	if server == OnTarget {
		e.replies++
	}
	if e.caller == gone { // a client may make a temporary queue of the same name again
		e.caller, e.known = unseen, now
	}
	e.used, e.surplus = now, false
}

func (e *entry) answered() bool { return !e.inherited && e.replies >= e.requests }

// spent reports whether the address looks like one that was made for a single request.
func (e *entry) spent() bool { return e.caller == unseen && e.requests <= 1 && e.answered() }

// Table tells which forwarding queues exist, and which of them can go. It only spares work:
// a reply needs nothing from it. It is safe for concurrent use.
type Table struct {
	owner Slot
	most  int

	mu     sync.Mutex
	queues map[string]*entry
}

// NewTable returns an empty one that admits at most that many queues for each kind of address.
func NewTable(owner Slot, most int) *Table {
	return &Table{owner: owner, most: most, queues: map[string]*entry{}}
}

// Queues names those that the table's owner may use for an address.
func (t *Table) Queues(a Address) []string { return a.Queues(t.owner) }

// Request returns the queue to name in a request, or "" if one must be declared first.
func (t *Table) Request(a Address, server Server, now time.Time) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, queue := range t.Queues(a) {
		if e := t.queues[queue]; e != nil && now.Sub(e.declared) < trustFor {
			e.request(server, now)
			return queue
		}
	}
	return ""
}

// Declared notes that a queue has just been declared.
func (t *Table) Declared(queue string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues[queue] == nil {
		t.add(queue, now)
	}
	e := t.queues[queue]
	e.declared, e.renewed, e.used, e.surplus = now, now, now, false
}

// Adopt notes the queues that are on RabbitMQ, whoever has declared them.
func (t *Table) Adopt(queues []string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, queue := range queues {
		if _, _, valid := readName(queue); valid && t.queues[queue] == nil {
			t.add(queue, now).inherited = true
		}
	}
}

func (t *Table) add(queue string, now time.Time) *entry {
	e := &entry{known: now, used: now}
	e.kind, e.digest, _ = readName(queue)
	t.queues[queue] = e
	return e
}

// Replied notes a reply that has come through a queue.
func (t *Table) Replied(queue string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.queues[queue]; e != nil {
		// Further replies to one request do not answer the next.
		e.replies, e.heard, e.used = min(e.replies+1, e.requests), true, now
	}
}

// Bound is how many queues may be in use for addresses of that one's kind.
func (t *Table) Bound(a Address) int {
	if a.kind() == durable {
		return min(t.most, mostReplicated)
	}
	return t.most
}

// MakeRoom reports whether a queue may be declared for the address. If another must go for
// that, it names it, and has forgotten it. One that owes its caller a reply is never chosen.
func (t *Table) MakeRoom(a Address) (evicted string, room bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	isInUse := func(queue string) bool { return t.queues[queue] != nil && !t.queues[queue].declared.IsZero() }
	if len(t.queues) < t.Bound(a) || slices.ContainsFunc(t.Queues(a), isInUse) {
		return "", true
	}
	rivals := t.byAge(func(e *entry) bool { return !e.declared.IsZero() && e.kind == a.kind() })
	if len(rivals) < t.Bound(a) {
		return "", true
	}
	for _, mayGo := range []func(*entry) bool{func(e *entry) bool { return e.caller == gone }, (*entry).spent, (*entry).answered} {
		if i := slices.IndexFunc(rivals, func(queue string) bool { return mayGo(t.queues[queue]) }); i >= 0 {
			delete(t.queues, rivals[i])
			return rivals[i], true
		}
	}
	return "", false
}

// byAge lists some of the queues, the longest unused first. The caller holds mu.
func (t *Table) byAge(which func(*entry) bool) (queues []string) {
	for queue, e := range t.queues {
		if which(e) {
			queues = append(queues, queue)
		}
	}
	slices.SortFunc(queues, func(a, b string) int { return t.queues[a].used.Compare(t.queues[b].used) })
	return queues
}

// WantsCensus reports whether some caller has a queue on the target to look for.
func (t *Table) WantsCensus() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.queues {
		if e.kind != topic && e.caller != gone {
			return true
		}
	}
	return false
}

// Census notes the target's queues, from a listing that began at that time.
func (t *Table) Census(names []string, began time.Time) {
	listed := map[string]bool{}
	for _, name := range names {
		listed[digest(name)] = true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.queues {
		switch {
		case e.kind == topic || e.known.After(began):
		case listed[e.digest]:
			e.caller = present
		case e.kind == temporary:
			e.caller = gone
		default:
			e.caller = unseen
		}
	}
}

// Review returns the queues that can go, and those whose lease must be renewed now.
func (t *Table) Review(now time.Time) (surplus, due []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	spent := t.byAge(func(e *entry) bool { return e.spent() && e.heard })
	for i, queue := range spent {
		t.queues[queue].surplus = i < len(spent)-mostSpent
	}
	for queue, e := range t.queues {
		idle := now.Sub(e.used)
		switch {
		case e.surplus, e.spent() && idle > keepSpent, e.caller == gone && (e.answered() || idle > lateReplies):
			e.surplus = true
			surplus = append(surplus, queue)
		case e.caller == present && now.Sub(e.renewed) > renewEvery:
			e.renewed = now
			due = append(due, queue)
		case e.caller == unseen && idle > Lease:
			delete(t.queues, queue) // RabbitMQ sees to the queue itself
		}
	}
	return surplus, due
}

// Release forgets a surplus queue, and reports false if a request has needed it since the review.
func (t *Table) Release(queue string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.queues[queue]; e == nil || !e.surplus {
		return false
	}
	delete(t.queues, queue)
	return true
}
