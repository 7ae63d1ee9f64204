package memory

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"
)

// Arrival is a message for an Inbox.
type Arrival[T any] struct {
	// ID names it to Release. Each is greater than the one before.
	ID   uint64
	Item T
	// Content is its bulk, which may have to wait on disk. Item must not refer to it.
	Content []byte
	// Size is the memory that it takes once opened.
	Size int64
}

// Inbox passes messages on in order, as fast as memory allows. A message takes
// up memory from then until it is released. Only one goroutine may call Put.
type Inbox[T any] struct {
	open  func(item T, content []byte) error
	out   chan T
	spool spool
	// diskFailing belongs to the caller of Put.
	diskFailing bool
	// aborted is closed when nothing more is to be passed on.
	aborted chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	share   share
	claims  []claim // in order of ID
	waiting []waiter[T]
	// err is set once nothing more is taken in.
	err error
}

// claim is the memory of a message that has been passed on.
type claim struct {
	id   uint64
	size int64
}

type waiter[T any] struct {
	Arrival[T]
	// stored is where the content is, if it has a segment.
	stored extent
}

// NewInbox returns an inbox that keeps the pool to limit bytes, unless that is 0.
// open gives an item its content, just before it is passed on. Out has room for
// capacity items. The inbox must be closed.
func NewInbox[T any](pool *Pool, limit int64, capacity int, open func(item T, content []byte) error) *Inbox[T] {
	b := &Inbox[T]{open: open, out: make(chan T, capacity), aborted: make(chan struct{}), share: share{pool: pool, limit: limit}}
	b.changed.L = &b.mu
	go b.passWaiting()
	return b
}

// Out is closed when no more will come.
func (b *Inbox[T]) Out() <-chan T { return b.out }

// Err then tells why.
func (b *Inbox[T]) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// Put never waits for a release. After Finish or Close it drops the message, so
// what has been passed on never has a gap.
func (b *Inbox[T]) Put(a Arrival[T]) {
	if b.passAtOnce(a) {
		return
	}
	w := waiter[T]{Arrival: a}
	if b.share.limit > 0 {
		b.store(&w)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.waiting = append(b.waiting, w)
		b.changed.Signal()
	}
}

// passAtOnce reports false if the message has to wait.
func (b *Inbox[T]) passAtOnce(a Arrival[T]) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return true
	}
	if len(b.waiting) > 0 || len(b.out) == cap(b.out) || !b.claim(a.ID, a.Size) {
		return false
	}
	if err := b.open(a.Item, a.Content); err != nil {
		b.abort(err)
		return true
	}
	b.out <- a.Item
	return true
}

// store leaves the content in memory if the disk fails: too much memory is better than no bridge.
func (b *Inbox[T]) store(w *waiter[T]) {
	stored, err := b.spool.write(w.Content)
	if err == nil {
		w.stored, w.Content = stored, nil
	} else if !b.diskFailing && !errors.Is(err, os.ErrClosed) {
		b.share.pool.diskFailed(err)
	}
	b.diskFailing = err != nil
}

func (b *Inbox[T]) claim(id uint64, size int64) bool {
	if !b.share.take(size) {
		return false
	}
	b.claims = append(b.claims, claim{id, size})
	return true
}

func (b *Inbox[T]) passWaiting() {
	defer close(b.out)
	defer b.spool.close()
	for {
		w, more := b.awaitRoom()
		if !more {
			return
		}
		err := b.pass(w)
		b.mu.Lock()
		if err != nil {
			b.abort(err)
		}
		// It leaves only now, or a new arrival could overtake it.
		if len(b.waiting) > 0 {
			b.waiting[0] = waiter[T]{}
			b.waiting = b.waiting[1:]
		}
		b.mu.Unlock()
	}
}

// awaitRoom claims memory for the first waiter. It reports false at the end.
func (b *Inbox[T]) awaitRoom() (waiter[T], bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		if len(b.waiting) == 0 && b.err != nil {
			return waiter[T]{}, false
		}
		if len(b.waiting) > 0 && b.claim(b.waiting[0].ID, b.waiting[0].Size) {
			return b.waiting[0], true
		}
		b.changed.Wait()
	}
}

func (b *Inbox[T]) pass(w waiter[T]) (err error) {
	if w.stored.segment != nil {
		if w.Content, err = b.spool.read(w.stored); err != nil {
			return err
		}
	}
	if err := b.open(w.Item, w.Content); err != nil {
		return err
	}
	select {
	case b.out <- w.Item:
	case <-b.aborted:
	}
	return nil
}

// Release frees the memory of one message.
func (b *Inbox[T]) Release(id uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i, found := b.find(id); found {
		b.release(i, i+1)
	}
}

// ReleaseThrough frees the memory of every message up to and including that one.
func (b *Inbox[T]) ReleaseThrough(id uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	end, _ := b.find(id + 1)
	b.release(0, end)
}

func (b *Inbox[T]) find(id uint64) (int, bool) {
	return slices.BinarySearchFunc(b.claims, id, func(c claim, id uint64) int { return cmp.Compare(c.id, id) })
}

func (b *Inbox[T]) release(first, end int) {
	var size int64
	for _, c := range b.claims[first:end] {
		size += c.size
	}
	b.share.give(size)
	if first == 0 {
		b.claims = b.claims[end:]
	} else {
		b.claims = slices.Delete(b.claims, first, end)
	}
	if len(b.waiting) > 0 {
		b.changed.Signal()
	}
}

// Finish takes no more in. What waits is still passed on, and then Err is cause.
func (b *Inbox[T]) Finish(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finish(cause)
}

func (b *Inbox[T]) finish(cause error) {
	if b.err == nil {
		b.err = cause
	}
	b.changed.Signal()
}

// Close drops what waits, and releases the rest. It is for when the broker has taken all back.
func (b *Inbox[T]) Close(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.abort(cause)
	b.release(0, len(b.claims))
}

func (b *Inbox[T]) abort(cause error) {
	if len(b.waiting) > 0 {
		b.err = cause // one given to Finish would say that all had been passed on
	}
	b.finish(cause)
	b.waiting = nil
	select {
	case <-b.aborted:
	default:
		close(b.aborted)
	}
}
