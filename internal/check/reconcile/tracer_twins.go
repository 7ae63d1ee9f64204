package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// openWatches gives up only if it can watch no twin.
func (t *tracer) openWatches(ctx context.Context) error {
	var failure error
	for _, it := range t.subjects {
		watch, err := t.target.Watch(ctx, t.Plan.VPN, it.QueuePlan)
		if err != nil {
			failure = fmt.Errorf("queue %q: %w", it.Name, err)
			t.blind(it.Name, err.Error())
			continue
		}
		t.watches[it.Name] = watch
		t.listening.Go(func() { t.hearTwin(ctx, it.Name, watch) })
	}
	if len(t.watches) == 0 {
		return failure
	}
	return ctx.Err()
}

func (t *tracer) hearTwin(ctx context.Context, queue string, watch target.Watch) {
	for {
		s, err := watch.Receive(ctx)
		if err != nil {
			t.blind(queue, "lost sight of its twin: "+err.Error())
			return
		}
		m, from := asOnRabbitMQ(t.Plan.VhostPlan, s)
		t.note(m, []string{queue}, func(c *comparison, e *entry) { c.taken(e, from, t.phase) })
	}
}

// asOnRabbitMQ gives a twin's message the form that its trace has.
func asOnRabbitMQ(p *mapper.VhostPlan, s target.Sighting) (*amqpside.Message, origin) {
	if _, forwarded := s.Properties["amqp_exchange"]; !forwarded {
		if m, err := p.ToRabbitMQ(s.To, s.Message); err == nil {
			return m, fromTarget
		}
	} else if m, err := mapper.Restore(s.Message); err == nil {
		if _, dead := m.LastDeath(); dead {
			return m, asDeadLetter
		}
		return m, fromBridge
	}
	properties := amqpside.Properties{MessageID: s.MessageID, CorrelationID: s.CorrelationID}
	return &amqpside.Message{RoutingKey: s.To.String(), Properties: properties, Body: s.Body}, fromTarget
}

func (t *tracer) refreshWatches(ctx context.Context) {
	for queue, watch := range t.watches {
		state, err := watch.Refresh(ctx)
		if err != nil {
			t.blind(queue, "lost sight of its twin: "+err.Error())
		} else if state.Dropped > 0 {
			t.blind(queue, fmt.Sprintf("its twin took %s that the watcher dropped or could not see", messages(state.Dropped)))
		} else if t.missesOneOver(queue, state.Room/2) {
			t.blind(queue, "a message that is missing was so large that the watcher may have dropped it")
		}
	}
}

// missesOneOver reports whether a message of more than that size has not arrived, now that the window is over.
func (t *tracer) missesOneOver(queue string, size int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	large := func(e *entry) bool { return e.missing() > 0 && int64(e.Size) > size }
	return t.phase == afterWindow && len(t.comparisons[queue].name(large)) > 0
}

func (t *tracer) closeWatches(stop context.CancelFunc) {
	stop()
	t.listening.Wait()
	var failures []error
	for _, watch := range t.watches {
		failures = append(failures, watch.Close())
	}
	if err := errors.Join(failures...); err != nil {
		t.log.Warn("cannot clean up", "error", err)
	}
}
