package main

import (
	"context"
	"fmt"

	"github.com/Azure/go-amqp"
)

// readTarget empties the queues' twins over AMQP 1.0, as a migrated consumer would.
func readTarget(ctx context.Context, url string, queues []string) (deliveries, error) {
	conn, err := amqp.Dial(ctx, url, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return nil, err
	}

	got := deliveries{}
	for _, queue := range queues {
		if err := readTwin(ctx, session, queue, got); err != nil {
			return nil, fmt.Errorf("queue %s: %w", queue, err)
		}
	}
	return got, nil
}

func readTwin(ctx context.Context, session *amqp.Session, queue string, got deliveries) error {
	receiver, err := session.NewReceiver(ctx, "queue://"+queue, nil)
	if err != nil {
		return err
	}
	return got.collect(queue, func() ([]byte, error) {
		message, err := receiver.Receive(ctx, nil)
		if err != nil {
			return nil, err
		}
		return bodyOf(message), receiver.AcceptMessage(ctx, message)
	})
}

// bodyOf returns the body, whether it was offered as text or as bytes.
func bodyOf(message *amqp.Message) []byte {
	if text, ok := message.Value.(string); ok {
		return []byte(text)
	}
	return message.GetData()
}
