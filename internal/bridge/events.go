package bridge

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// events collects the cues to read the topology again. Polling goes on without them.
type events struct {
	changed  chan struct{}
	presence *presence
	mu       sync.Mutex
	// bound holds the bindings made since the last take. They may be gone again by the next reading.
	bound map[bindingEvent]time.Time
}

type bindingEvent struct {
	queue, exchange, key string
	at                   time.Time
}

func newEvents(p *presence) *events {
	return &events{changed: make(chan struct{}, 1), presence: p, bound: map[bindingEvent]time.Time{}}
}

// isNewTo reports whether the plan mirrors the queue, but without the binding.
func (e bindingEvent) isNewTo(p *journal.Plan) bool {
	return p.Stages[e.queue] == journal.Mirrored && !slices.ContainsFunc(p.Source.Bindings, func(b amqpside.Binding) bool {
		return b.Destination == e.queue && b.Source == e.exchange && b.RoutingKey == e.key
	})
}

func (e *events) take() (taken []bindingEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for event, first := range e.bound {
		event.at = first
		taken = append(taken, event)
	}
	clear(e.bound)
	return taken
}

// putBack keeps the first time of each binding.
func (e *events) putBack(seen []bindingEvent) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, event := range seen {
		at := event.at
		event.at = time.Time{}
		if first, known := e.bound[event]; !known || at.Before(first) {
			e.bound[event] = at
		}
	}
}

func (e *events) note(m *amqpside.Message) {
	text := func(header string) string {
		value, _ := m.Headers[header].(string)
		return value
	}
	if strings.HasPrefix(text("name"), amqpside.ReservedPrefix) {
		return
	}
	switch m.RoutingKey {
	case "queue.created": // it changes no routing until it is bound
		e.presence.noteEvent(text("name"), false)
		return
	case "queue.deleted":
		e.presence.noteEvent(text("name"), true)
	}
	// The tap's own bindings matter only when they go.
	created := m.RoutingKey == "binding.created"
	if created && strings.HasPrefix(text("destination_name"), amqpside.ReservedPrefix) {
		return
	}
	if created && text("destination_kind") == "queue" && text("source_name") != "" {
		millis, _ := m.Headers["timestamp_in_ms"].(int64)
		at := time.Now()
		if millis > 0 {
			at = time.UnixMilli(millis)
		}
		e.putBack([]bindingEvent{{queue: text("destination_name"), exchange: text("source_name"), key: text("routing_key"), at: at}})
	}
	notify(e.changed)
}
