package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// send is a message for the target.
type send struct {
	to      topicside.Destination
	message *topicside.Message
}

// sendAll returns once the target has taken every message that any twin subscribes to.
func (r *rig) sendAll(ctx context.Context, sends []send) error {
	isUnwanted, err := r.unwanted(ctx)
	if err != nil {
		return err
	}
	publisher, err := r.target.Publisher(ctx)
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
			refusal, refused := errors.AsType[*topicside.Refusal](err)
			if refused && (refusal.Kind == topicside.Unsubscribed || isUnwanted(batch[i].to)) {
				continue
			}
			if err != nil {
				return fmt.Errorf("publish to %s: %w", batch[i].to, err)
			}
		}
	}
	return nil
}

// unwanted tells the topics that the client profile has refused because nothing subscribes to them.
func (r *rig) unwanted(ctx context.Context) (func(topicside.Destination) bool, error) {
	endpoints := r.plan.Endpoints()
	for i := range endpoints {
		endpoints[i].Selector = ""
	}
	subscriptions, err := topicside.NewRouter(endpoints)
	refuses := sync.OnceValue(func() bool {
		refuses, _ := r.admin.RefusesUnwanted(ctx, r.plan.VPN) // if it cannot be told, the refusal stands
		return refuses
	})
	return func(to topicside.Destination) bool {
		return !to.Queue && len(subscriptions.Route(nil, to.Name, nil)) == 0 && refuses()
	}, err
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
