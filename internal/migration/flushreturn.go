package migration

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
)

// flushReturn waits for what was published on the target before the twins
// subscribed. Only the legacy queues' bindings still bring that to them.
func (x *executor) flushReturn(ctx context.Context, p *journal.Plan) error {
	if p.Return == nil {
		return nil
	}
	err := x.wait.Until(ctx, "the return queue to be flushed", x.returnMarkers(ctx, p))
	if err != nil {
		return err
	}
	return bridge.EachParked(ctx, x.source, p.Name, func(m bridge.Parked) error {
		if m.Returning && !m.IsReply() {
			return errors.New("RabbitMQ is owed parked messages from the target, which may be for these queues: replay them first")
		}
		return nil
	})
}

// returnMarkers sends a marker, and returns the condition that it has come out of the return queue.
func (x *executor) returnMarkers(ctx context.Context, p *journal.Plan) func() (string, error) {
	const listenFor = 100 * time.Millisecond
	id := rand.Text()
	send := sync.OnceValue(func() error {
		publisher, err := x.target.Publisher(ctx)
		if err != nil {
			return err
		}
		defer publisher.Close()
		to := topicside.Destination{Name: p.Return.Endpoint, Queue: true}
		return target.SendAndWait(ctx, publisher, to, &topicside.Message{Durable: true, Subject: journal.MarkerType, MessageID: id})
	})
	return func() (string, error) {
		if err := send(); err != nil {
			return "", err
		}
		came, err := x.awaitSignal(ctx, listenFor, bridge.ReturnFlushed, []string{id})
		if came == "" {
			return "the active bridge has not got through it", err
		}
		return "", err
	}
}
