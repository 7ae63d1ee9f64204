package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// send is a message for the target.
type send struct {
	to      topicside.Destination
	message *topicside.Message
}

// sendAll returns once the target has taken every message.
func sendAll(ctx context.Context, t target.Target, sends []send) error {
	publisher, err := t.Publisher(ctx)
	if err != nil {
		return err
	}
	defer publisher.Close()
	for batch := range slices.Chunk(sends, window) {
		receipts := make([]topicside.Receipt, len(batch))
		for i, s := range batch {
			if receipts[i], err = publisher.Send(ctx, s.to, s.message); err != nil {
				return fmt.Errorf("publish to %s: %w", s.to, err)
			}
		}
		for i, receipt := range receipts {
			err := receipt.Wait(ctx)
			if refusal, ok := errors.AsType[*topicside.Refusal](err); err != nil && (!ok || refusal.Kind != topicside.Unsubscribed) {
				return fmt.Errorf("publish to %s: %w", batch[i].to, err)
			}
		}
	}
	return nil
}

// endMarker is the last message that a twin is sent. A topic endpoint cannot be
// sent to by name, so its marker takes a topic that it subscribes to.
func endMarker(q *mapper.QueuePlan) send {
	to := topicside.Destination{Name: q.Endpoint, Queue: true}
	if q.SelectorBy == mapper.ByEndpoint {
		to = topicside.Destination{Name: strings.ReplaceAll(q.Subscriptions[0], "*", "x")}
		if stem, open := strings.CutSuffix(to.Name, "/>"); open {
			to.Name = stem + "/x"
		}
	}
	return send{to, &topicside.Message{Durable: true, Properties: map[string]any{markerProperty: q.Endpoint}}}
}

// twinReader consumes from a twin as its application would.
type twinReader struct{ target.Receiver }

func openTwin(ctx context.Context, t target.Target, q *mapper.QueuePlan) (*twinReader, error) {
	source := target.Source{Name: q.Endpoint, Selector: q.Twin().Selector}
	if q.SelectorBy == mapper.ByEndpoint {
		source.Topic = q.Subscriptions[0]
	}
	receiver, err := t.Receiver(ctx, source, window)
	if err != nil {
		return nil, err
	}
	return &twinReader{receiver}, nil
}

func (r *twinReader) next(ctx context.Context) (*topicside.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	d, err := r.Receive(ctx)
	if err != nil {
		return nil, fmt.Errorf("waiting for a marker: %w", err)
	}
	return d.Message, d.Accept(ctx)
}

// takeTwin reads a twin up to its end marker, and leaves out all markers.
func takeTwin(ctx context.Context, t target.Target, q *mapper.QueuePlan) (messages []*topicside.Message, err error) {
	reader, err := openTwin(ctx, t, q)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for {
		m, err := reader.next(ctx)
		if err != nil {
			return nil, err
		}
		switch marker := m.Properties[markerProperty]; {
		case marker == q.Endpoint:
			return messages, nil
		case marker == nil && string(m.Body) != progressMarker:
			messages = append(messages, m)
		}
	}
}
