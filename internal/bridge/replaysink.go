package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// warySink sends a message alone if RabbitMQ may close the channel over it, as it often
// will over a parked one. Others in flight would lose their confirms, and arrive twice.
type warySink struct {
	rabbitMQ  *rabbitSink
	forwarder *forwarder
	api       *journal.Vhost
	longNames longNames
	log       *slog.Logger
	// proven holds the ways that have taken a message.
	proven map[way]bool
	// last is the receipt of the last message in the pipeline, or nil.
	last topicside.Receipt
}

// way is an exchange, or the queue of a message that is sent by name.
type way struct{ exchange, queue string }

func wayOf(e *tap.Envelope) way {
	if e.Message.Exchange == "" {
		return way{queue: e.Message.RoutingKey}
	}
	return way{exchange: e.Message.Exchange}
}

func (s *warySink) Send(ctx context.Context, e *tap.Envelope) (_ topicside.Receipt, err error) {
	if isParkedReply(&e.Message) {
		queue, err := s.longNames.resolve(ctx, s.api, nameBehind(e.Message.RoutingKey))
		if err != nil {
			return nil, &topicside.Refusal{Kind: topicside.Permanent, Reason: err.Error()}
		}
		// Under its stand-in, one whose queue has gone is unroutable like any other.
		e.Message.RoutingKey = cmp.Or(queue, e.Message.RoutingKey)
	}
	err = s.forwarder.readdress(ctx, &e.Message)
	if errors.Is(err, errNoForwarding) {
		return nil, &topicside.Refusal{Kind: topicside.Permanent, Reason: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	if !s.proven[wayOf(e)] || strings.Contains(e.Reason, tap.ErrPrecondition.Error()) {
		return s.sendAlone(ctx, e)
	}
	s.last, err = s.rabbitMQ.Send(ctx, &e.Message)
	return s.last, err
}

func (s *warySink) sendAlone(ctx context.Context, e *tap.Envelope) (topicside.Receipt, error) {
	if s.last != nil {
		_ = s.last.Wait(ctx) // only for the order: the relay reads the outcome
	}
	mapper.RenewMark(&e.Message)
	err := s.rabbitMQ.single.Publish(ctx, &e.Message)
	switch {
	case errors.Is(err, tap.ErrUnroutable) && isParkedReply(&e.Message):
		s.log.Warn(droppedReply, "queue", e.Message.RoutingKey)
		return confirmed{}, nil
	case errors.Is(err, tap.ErrUnroutable) && e.Message.Exchange == "":
		return nil, &topicside.Refusal{Kind: topicside.Permanent, Reason: fmt.Sprintf("its queue %q is not on RabbitMQ", e.Message.RoutingKey)}
	case err == nil, errors.Is(err, tap.ErrUnroutable):
		s.proven[wayOf(e)] = true
		return confirmed{}, nil
	case errors.Is(err, tap.ErrRejected), errors.Is(err, tap.ErrNotFound), errors.Is(err, tap.ErrRefused):
		return nil, &topicside.Refusal{Kind: topicside.Permanent, Reason: err.Error()}
	default:
		return nil, err
	}
}

func (s *warySink) Close() { s.rabbitMQ.Close() }

// confirmed is the receipt of a message that RabbitMQ has confirmed already.
type confirmed struct{}

func (confirmed) Wait(context.Context) error { return nil }
