package bridge

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Whether a message that reaches no queue has failed.
const (
	mustBeQueued    = true
	mayBeUnroutable = false
)

// rabbitSink is RabbitMQ as the sink of a relay.
type rabbitSink struct {
	conn     *tap.Conn
	pipeline *tap.Pipeline
	// single is for a message that may be unroutable, which would spoil a mandatory pipeline.
	single *tap.Publisher
}

func dialRabbitMQ(ctx context.Context, options tap.Options, mandatory bool) (*rabbitSink, error) {
	conn, err := tap.Dial(ctx, options)
	if err != nil {
		return nil, err
	}
	pipeline, err := conn.NewPipeline(ctx, mandatory)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &rabbitSink{conn: conn, pipeline: pipeline, single: conn.NewPublisher()}, nil
}

func (s *rabbitSink) Send(ctx context.Context, m *amqpside.Message) (topicside.Receipt, error) {
	mapper.RenewMark(m)
	confirm, err := s.pipeline.Send(ctx, m)
	if err != nil {
		return nil, err
	}
	return rabbitReceipt{confirm}, nil
}

func (s *rabbitSink) Close() { s.conn.Close() }

// publishAll returns nil once RabbitMQ has confirmed each message.
func (s *rabbitSink) publishAll(ctx context.Context, messages ...*amqpside.Message) error {
	var confirms []*tap.Confirm
	var sendErr error
	for _, m := range messages {
		confirm, err := s.pipeline.Send(ctx, m)
		if err != nil {
			sendErr = err
			break // an earlier message's confirm may tell why
		}
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if err := confirm.Wait(ctx); err != nil {
			return err
		}
	}
	return sendErr
}

type rabbitReceipt struct{ confirm *tap.Confirm }

func (r rabbitReceipt) Wait(ctx context.Context) error {
	switch err := r.confirm.Wait(ctx); {
	case errors.Is(err, tap.ErrRejected):
		return &topicside.Refusal{Kind: topicside.Transient, Reason: err.Error()}
	case errors.Is(err, tap.ErrPrecondition):
		return &topicside.Refusal{Kind: topicside.Fatal, Reason: tap.ErrRejected.Error() + ": " + err.Error()}
	default:
		return err
	}
}
