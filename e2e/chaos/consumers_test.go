//go:build e2e

package chaos

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const (
	everything = math.MaxInt
	// some is how many messages a consumer rejects or republishes at a time.
	some = 5
)

// stopped is the source of a consumer that waits for a cutover.
type stopped struct{}

func (stopped) take(string, int) ([]message, error) { return nil, nil }
func (stopped) reject(string, int) error            { return nil }

// sourceOf returns where a queue's consumer reads.
func (w *world) sourceOf(queue string) source {
	switch w.recorder.Side(queue) {
	case checker.RabbitMQ:
		return w.legacySource()
	case checker.Target:
		return twinSource{w.target, w.twinOf(queue)}
	default:
		return stopped{}
	}
}

func (w *world) legacySource() source {
	if w.oddHeaders {
		return apiSource{ctx: w.ctx, legacy: w.legacy}
	}
	return w.legacy
}

// consuming returns those of the queues whose consumers are not stopped.
func (w *world) consuming(queues []string) []string {
	return slices.DeleteFunc(slices.Clone(queues), func(queue string) bool { return w.recorder.Side(queue) == checker.Neither })
}

func (w *world) takeBacklog(queue string) error {
	messages, err := w.sourceOf(queue).take(queue, everything)
	note(queue, messages, w.recorder.Consumed)
	return err
}

func (w *world) consume(ctx context.Context) error {
	for _, queue := range script.Queues {
		if err := w.takeBacklog(queue); err != nil {
			return err
		}
	}
	return w.compareMirrors(ctx)
}

// republish sends messages where they were first sent, with all the headers that they came with.
func (w *world) republish(ctx context.Context, queue string) error {
	messages, err := w.sourceOf(queue).take(queue, some)
	if err != nil {
		return err
	}
	note(queue, messages, w.recorder.Consumed)
	for _, m := range messages {
		id, ok := m.id()
		if !ok {
			continue
		}
		route, side := w.recorder.Route(id), w.recorder.Side(queue)
		if slices.Contains(script.Unusual, route) {
			continue // The witness would not see it come back.
		}
		headers := map[string]any{}
		if side == checker.RabbitMQ || w.estate.Return && route.Exchange == script.Events {
			maps.Copy(headers, m.headers)
		} else {
			side = checker.RabbitMQ // Without a return path, every producer is still there.
		}
		err := w.traffic.publish(ctx, side, route, func(retry checker.ID) message {
			headers[retryHeader] = numbered(retry)
			return message{body: m.body, headers: headers, priority: m.priority}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
