package main

import (
	"context"
	"fmt"
)

// legacySink is the source's first queue, where the paths back to RabbitMQ end.
type legacySink struct{ source *vhost }

func (s legacySink) arrived(context.Context) (int, error) { return s.source.depth(1) }

// clear consumes the messages, and fails unless they are in order.
func (s legacySink) clear(context.Context) error {
	messages, err := s.source.depth(1)
	if err != nil {
		return err
	}
	ch, deliveries, err := s.source.consume(queueName(0))
	if err != nil {
		return err
	}
	defer ch.Close()
	for i := range messages {
		delivery, open := <-deliveries
		if !open {
			return errConsumerClosed
		}
		if err := body(delivery.Body).checkNumber(i); err != nil {
			return fmt.Errorf("out of order: %w", err)
		}
		if err := ackInBatches(delivery, i+1, messages); err != nil {
			return err
		}
	}
	return nil
}
