package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// eventExchange reports on every vhost, but is in the vhost "/" only, and only with its plugin.
const eventExchange = "amq.rabbitmq.event"

var topologyEvents = []string{"binding.*", "queue.deleted", "exchange.*", "policy.*"}

// events collects the cues to read the topology again. Polling goes on without them.
type events struct {
	changed chan struct{}
	mu      sync.Mutex
	// bound holds the bindings made since the last take. They may be gone again by the next reading.
	bound map[bindingEvent]time.Time
}

type bindingEvent struct {
	queue, exchange, key string
	at                   time.Time
}

func newEvents() *events {
	return &events{changed: make(chan struct{}, 1), bound: map[bindingEvent]time.Time{}}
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

// listen returns when ctx ends, or at once if the user or the broker lacks the event exchange.
func (e *events) listen(ctx context.Context, options tap.Options, vhost string, log *slog.Logger) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	retry.Forever(ctx, func() error { return e.consume(ctx, options, vhost, log) }, func(err error) {
		if errors.Is(err, tap.ErrRefused) || errors.Is(err, tap.ErrNotFound) {
			log.Info("RabbitMQ's event exchange is not usable, so a change of topology is seen at the next poll")
			giveUp()
		}
	})
}

func (e *events) consume(ctx context.Context, options tap.Options, vhost string, log *slog.Logger) error {
	const prefetch = 1000
	conn, err := tap.Dial(ctx, options)
	if err != nil {
		return err
	}
	defer conn.Close()
	queue := amqpside.ReservedPrefix + "events." + strings.ToLower(rand.Text()[:12])
	if err := conn.DeclareExclusive(ctx, queue); err != nil {
		return err
	}
	for _, key := range topologyEvents {
		if err := conn.Bind(ctx, queue, amqpside.Binding{Source: eventExchange, RoutingKey: key}); err != nil {
			return err
		}
	}
	consumer, err := conn.Consume(ctx, queue, prefetch)
	if err != nil {
		return err
	}
	log.Info("following RabbitMQ's events")
	notify(e.changed) // for what happened before
	for {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-consumer.Deliveries():
			if !open {
				return consumer.Err()
			}
			e.note(&d.Message, vhost)
			if err := consumer.Ack(ctx, d.Tag); err != nil {
				return err
			}
		}
	}
}

func (e *events) note(m *amqpside.Message, vhost string) {
	text := func(header string) string {
		value, _ := m.Headers[header].(string)
		return value
	}
	if text("vhost") != vhost || strings.HasPrefix(text("name"), amqpside.ReservedPrefix) {
		return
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
