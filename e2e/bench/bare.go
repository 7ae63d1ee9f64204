package main

import (
	"context"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The bare consumer stands for the limit, so it acknowledges in batches as a fast client would.
const ackBatch = 100

// tally is the bare consumer's sink.
type tally struct{ atomic.Int64 }

func (t *tally) arrived(context.Context) (int, error) { return int(t.Load()), nil }

func (t *tally) clear(context.Context) error {
	t.Store(0)
	return nil
}

func (l *lab) bareConsumer(backlog load) entrant {
	return func(ctx context.Context) (*contender, error) {
		source, err := l.newSource(ctx, 1)
		if err != nil {
			return nil, err
		}
		var received tally
		start := func(context.Context) (func() error, error) {
			ch, deliveries, err := source.consume(queueName(0))
			if err != nil {
				return nil, err
			}
			go ackAll(deliveries, &received, int64(backlog.messages))
			return ch.Close, nil
		}
		return &contender{name: "bare consumer", source: source, backlog: backlog, sink: &received, copies: 1, start: start}, nil
	}
}

func ackAll(deliveries <-chan amqp.Delivery, received *tally, last int64) {
	for delivery := range deliveries {
		if n := received.Add(1); n%ackBatch == 0 || n == last {
			_ = delivery.Ack(true) // A failure closes the channel, and the count falls short.
		}
	}
}
