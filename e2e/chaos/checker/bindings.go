package checker

import (
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

// Bound notes a call, from began until now, that bound a queue.
func (r *Recorder) Bound(queue string, route script.Route, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.modes[queue].most == script.Moved {
		r.rebound[queue] = time.Now()
	}
	for _, i := range r.bindingsOf(queue) {
		if r.history.Bindings[i].Route == route {
			return
		}
	}
	b := Binding{Queue: queue, Route: route, Sure: Span{From: time.Now()}, Possible: Span{From: began}}
	r.history.Bindings = append(r.history.Bindings, b)
}

// Unbound notes a call, from began until now, that unbound a queue.
func (r *Recorder) Unbound(queue string, route script.Route, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range r.bindingsOf(queue) {
		if r.history.Bindings[i].Route == route {
			r.remove(i, began)
		}
	}
}

// Deleted notes that a legacy queue is gone, with whatever it held of what was published since a moment.
func (r *Recorder) Deleted(queue string, since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.history.Deleted[queue] = append(r.history.Deleted[queue], Span{since, now})
	for _, i := range r.bindingsOf(queue) {
		r.remove(i, now)
	}
}

// bindingsOf returns the indexes of the bindings that a queue surely has.
func (r *Recorder) bindingsOf(queue string) (indexes []int) {
	for i, b := range r.history.Bindings {
		if b.Queue == queue && b.Sure.open() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// remove ends a binding, unless it is a moved queue's: those no longer live on RabbitMQ.
func (r *Recorder) remove(i int, began time.Time) {
	b := &r.history.Bindings[i]
	modes := r.modes[b.Queue]
	if modes.least == script.Moved && r.kept[i] {
		return
	}
	b.Sure.To = began
	b.Fleeting = !b.Sure.From.IsZero()
	if modes.most != script.Moved {
		b.Possible.To = time.Now()
	}
}
