package bridge

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/random"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// EventExchange reports on every vhost, but is in the vhost "/" only, and only with its plugin.
const EventExchange = "amq.rabbitmq.event"

var topologyEvents = []string{"binding.*", "queue.created", "queue.deleted", "exchange.*", "policy.*"}

// eventListener hands each vhost its events, over one connection that lasts while
// any vhost follows them. It is safe for concurrent use.
type eventListener struct {
	options tap.Options
	log     *slog.Logger

	mu        sync.Mutex
	followers map[string]*events // by vhost
	// stop returns once the connection is closed.
	stop func()
}

func newEventListener(options tap.Options, log *slog.Logger) *eventListener {
	return &eventListener{options: options, log: log, followers: map[string]*events{}}
}

// follow passes the vhost's events to e until ctx ends.
func (l *eventListener) follow(ctx context.Context, vhost string, e *events) {
	l.join(vhost, e)
	<-ctx.Done()
	if stop := l.leave(vhost); stop != nil {
		stop()
	}
}

func (l *eventListener) join(vhost string, e *events) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers[vhost] = e
	if len(l.followers) > 1 {
		notify(e.changed) // for what happened before
		return
	}
	l.stop = inBackground(l.listen)
}

// leave gives the last follower the means to stop listening.
func (l *eventListener) leave(vhost string) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.followers, vhost)
	if len(l.followers) > 0 {
		return nil
	}
	return l.stop
}

// listen returns when ctx ends, or at once if the user or the broker lacks the event exchange.
func (l *eventListener) listen(ctx context.Context) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	retry.Forever(ctx, func() error { return l.consume(ctx) }, func(err error) {
		if errors.Is(err, tap.ErrRefused) || errors.Is(err, tap.ErrNotFound) {
			l.log.Info("RabbitMQ's event exchange is not usable, so a change of topology is seen at the next poll")
			giveUp()
		}
	})
}

func (l *eventListener) consume(ctx context.Context) error {
	const prefetch = 1000
	conn, err := tap.Dial(ctx, l.options)
	if err != nil {
		return err
	}
	defer conn.Close()
	queue := amqpside.ReservedPrefix + "events." + random.Token()
	if err := conn.DeclareExclusive(ctx, queue); err != nil {
		return err
	}
	for _, key := range topologyEvents {
		if err := conn.Bind(ctx, queue, amqpside.Binding{Source: EventExchange, RoutingKey: key}); err != nil {
			return err
		}
	}
	consumer, err := conn.Consume(ctx, queue, prefetch)
	if err != nil {
		return err
	}
	l.log.Info("following RabbitMQ's events")
	l.cueAll() // for what happened before
	for {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-consumer.Deliveries():
			if !open {
				return consumer.Err()
			}
			l.pass(&d.Message)
			if err := consumer.Ack(ctx, d.Tag); err != nil {
				return err
			}
		}
	}
}

func (l *eventListener) cueAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.followers {
		notify(e.changed)
	}
}

func (l *eventListener) pass(m *amqpside.Message) {
	vhost, _ := m.Headers["vhost"].(string)
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.followers[vhost]; e != nil {
		e.note(m)
	}
}
