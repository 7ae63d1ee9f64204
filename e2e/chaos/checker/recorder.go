package checker

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// Recorder writes a History as things happen. It is safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	history History
	modes   map[string]modeRange
	// kept holds the bindings, by index, that a cutover has taken from a moved queue.
	kept map[int]bool
	// rebound holds when each queue was last bound while it may have been moved.
	rebound map[string]time.Time
}

// NewRecorder starts the history of an estate whose queues are bound, and all mirrored.
func NewRecorder(bindings map[string][]script.Route, perCrash CrashBounds) *Recorder {
	r := &Recorder{modes: map[string]modeRange{}, kept: map[int]bool{}, rebound: map[string]time.Time{}}
	r.history = History{
		Consumed: map[Arrival]int{}, Copied: map[Arrival]int{},
		Deleted: Spans{}, Compared: Spans{}, MaybeMoved: Spans{}, Doubled: Spans{},
		PerCrash: perCrash,
	}
	for queue, routes := range bindings {
		for _, route := range routes {
			r.history.Bindings = append(r.history.Bindings, Binding{Queue: queue, Route: route})
		}
	}
	return r
}

// History returns a copy of what has happened so far. What the bridge reported is the caller's to add.
func (r *Recorder) History() *History {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history
	h.Messages = slices.Clone(h.Messages)
	h.Bindings = slices.Clone(h.Bindings)
	h.Consumed = maps.Clone(h.Consumed)
	h.Copied = maps.Clone(h.Copied)
	for _, spans := range []*Spans{&h.Deleted, &h.Compared, &h.MaybeMoved, &h.Doubled} {
		*spans = maps.Clone(*spans)
		for queue, shared := range *spans {
			(*spans)[queue] = slices.Clone(shared)
		}
	}
	return &h
}

// Publishing numbers a message that is about to be published on a side.
func (r *Recorder) Publishing(route script.Route, side Side) ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := ID(len(r.history.Messages))
	r.history.Messages = append(r.history.Messages, Message{Route: route, Side: side, Routed: Span{From: time.Now()}})
	return id
}

// Confirmed notes that the broker has taken responsibility for a message.
func (r *Recorder) Confirmed(id ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Messages[id].Confirmed = true
	if r.history.Messages[id].Side == RabbitMQ {
		r.history.Messages[id].Routed.To = time.Now()
	}
}

// SeenOnRabbitMQ notes that RabbitMQ has routed a message. For one from the target, nothing else tells when.
func (r *Recorder) SeenOnRabbitMQ(id ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history.Messages[id].Side == Target {
		r.history.Messages[id].Routed.To = time.Now()
	}
}

// Route returns where a message was published.
func (r *Recorder) Route(id ID) script.Route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.Messages[id].Route
}

// Consumed notes that a queue's consumer has acknowledged a message.
func (r *Recorder) Consumed(a Arrival) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Consumed[a]++
}

// Copied notes a message that was taken from a mirrored twin.
func (r *Recorder) Copied(a Arrival) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Copied[a]++
}

// Compared notes that a queue was mirrored throughout a span, whose copies are now being taken from its twin.
func (r *Recorder) Compared(queue string, span Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Compared[queue] = append(r.history.Compared[queue], span)
}

// Crashed notes that a bridge or a cutover has been killed, while these queues' twins had copies waiting.
func (r *Recorder) Crashed(waiting ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Crashes = append(r.history.Crashes, Crash{At: time.Now(), Waiting: waiting})
}
