package bridge

import (
	"context"
	"errors"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/topicside"
)

func (f *replyFeed) dial(ctx context.Context) (relay.Sink[replyCopy], error) {
	conn, err := tap.Dial(ctx, f.rabbitMQ)
	if err != nil {
		return nil, err
	}
	pipeline, err := conn.NewTolerantPipeline(ctx)
	if err != nil {
		conn.Close()
		return nil, err
	}
	twins, err := dialTarget(f.target, nil)(ctx)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return callerSink{conn: conn, pipeline: pipeline, twins: twins}, nil
}

// callerSink is RabbitMQ, and the target for the callers that have been cut over.
type callerSink struct {
	conn     *tap.Conn
	pipeline *tap.Pipeline
	twins    relay.Sink[send]
}

func (s callerSink) Send(ctx context.Context, c replyCopy) (topicside.Receipt, error) {
	if c.twin != nil {
		return s.twins.Send(ctx, *c.twin)
	}
	confirm, err := s.pipeline.Send(ctx, c.home)
	if err != nil {
		return nil, err
	}
	return callerReceipt{rabbitReceipt{confirm}, c.reply}, nil
}

func (s callerSink) Close() {
	s.twins.Close()
	s.conn.Close()
}

// callerReceipt takes a reply that has reached no queue for done.
type callerReceipt struct {
	rabbitReceipt
	reply *reply
}

func (r callerReceipt) Wait(ctx context.Context) error {
	err := r.rabbitReceipt.Wait(ctx)
	if !errors.Is(err, tap.ErrUnroutable) {
		return err
	}
	if !isDirectReplyTo(r.reply.queue) { // before 4.2, RabbitMQ returns even those that it delivers
		r.reply.outcome = ReplyCallerGone
	}
	return nil
}
