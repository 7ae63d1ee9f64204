//go:build e2e

package chaos

import (
	"context"
	"strings"
	"syscall"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/checker"
	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const (
	oddHeaderName = "odd"
	// frameFiller is RabbitMQ's default frame_max, less the framing and a message's other properties.
	frameFiller = 131_072 - 42
)

// publishUnusual sends a message by each of the unusual routes.
func (w *world) publishUnusual(ctx context.Context, compose func(checker.ID) message) error {
	for _, route := range script.Unusual {
		if err := w.traffic.publish(ctx, checker.RabbitMQ, route, compose); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) publishHeader(ctx context.Context, value any, byDetour bool) error {
	w.oddHeaders = true
	return w.publishUnusual(ctx, func(id checker.ID) message {
		return message{body: numbered(id), headers: map[string]any{oddHeaderName: value}, detour: byDetour}
	})
}

func (w *world) oddHeader(ctx context.Context, a script.OddHeader) error {
	const depth, entries = 33, 9000
	const byDetour = false
	value := make([]any, entries)
	if a.Shape == script.Deep {
		value = []any{}
		for range depth {
			value = []any{value}
		}
	}
	w.diary.mishap("header " + string(a.Shape))
	return w.publishHeader(ctx, value, byDetour)
}

func (w *world) outgrownByDeadLetter(ctx context.Context) error {
	return w.outgrow(ctx, "header outgrown as a dead letter", func(filler string) error {
		const byDetour = true
		return w.publishHeader(ctx, filler, byDetour)
	})
}

// outgrownByRedelivery freezes the bridge, so that it is sent the messages and cannot acknowledge them.
func (w *world) outgrownByRedelivery(ctx context.Context, a script.OutgrownByRedelivery) error {
	return w.outgrow(ctx, "header filling a frame at a kill", func(filler string) error {
		const byDetour = false
		if err := w.active().Signal(syscall.SIGSTOP); err != nil {
			return err
		}
		if err := w.publishHeader(ctx, filler, byDetour); err != nil {
			return err
		}
		return w.kill(ctx, a.Kill.Config)
	})
}

// outgrow has the consumers take the messages at once. RabbitMQ would not
// take them back from a twin, so a later rollback could only park them.
func (w *world) outgrow(ctx context.Context, mishap string, publish func(filler string) error) error {
	if len(w.consuming(script.Queues)) < len(script.Queues) {
		w.diary.note("not published: a consumer is stopped")
		return nil
	}
	w.diary.mishap(mishap)
	if err := publish(strings.Repeat("x", frameFiller)); err != nil {
		return err
	}
	if err := w.awaitActive(ctx); err != nil {
		return err
	}
	w.reviewMirrors()
	_, err := w.catchUpAll(ctx, time.Now(), script.Queues)
	return err
}
