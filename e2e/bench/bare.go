package main

import (
	"context"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The bare consumer stands for the limit, so it acknowledges in batches as a fast client would.
const ackBatch = 100

// endless stands for the last message of a consumer that has none.
const endless = -1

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
		start := func(context.Context) (running, error) {
			ch, deliveries, err := source.consume(queueName(0))
			if err != nil {
				return running{}, err
			}
			go received.ackAll(deliveries, backlog.messages)
			return running{stop: ch.Close}, nil
		}
		return &contender{
			name: "bare consumer", messages: backlog.messages, copies: 1, sink: &received,
			preload: source.preloader(backlog), start: start,
		}, nil
	}
}

func (t *tally) ackAll(deliveries <-chan amqp.Delivery, last int) {
	for delivery := range deliveries {
		received := int(t.Add(1))
		_ = ackInBatches(delivery, received, last) // A failure closes the channel, and the count falls short.
	}
}

func ackInBatches(delivery amqp.Delivery, received, last int) error {
	if received%ackBatch != 0 && received != last {
		return nil
	}
	const multiple = true
	return delivery.Ack(multiple)
}
