package bridge

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// targetSink is the target as the sink of a relay.
type targetSink struct {
	topicside.Publisher
	signer *replySigner // nil to sign nothing
	// broken keeps later messages from overtaking a request that could not be signed.
	broken error
}

func dialTarget(t target.Target, signer *replySigner) func(context.Context) (relay.Sink[send], error) {
	return func(ctx context.Context) (relay.Sink[send], error) {
		publisher, err := t.Publisher(ctx)
		if err != nil {
			return nil, err
		}
		return &targetSink{Publisher: publisher, signer: signer}, nil
	}
}

// Send always marks, since a return queue may subscribe before this bridge knows of it.
func (s *targetSink) Send(ctx context.Context, c send) (topicside.Receipt, error) {
	if s.signer != nil && s.broken == nil {
		s.broken = s.signer.sign(ctx, c.routes.plan, c.message)
	}
	if s.broken != nil {
		return nil, s.broken
	}
	mapper.Mark(c.to, c.message)
	return s.Publisher.Send(ctx, c.to, c.message)
}

// probeTarget tells why no message could be sent to the target now.
func probeTarget(ctx context.Context, t target.Target) error {
	publisher, err := t.Publisher(ctx)
	if err != nil {
		return err
	}
	publisher.Close()
	return nil
}
