package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// ReplyKeyQueue holds the key as its first message, where no export of definitions shows it.
// Bridges that find it empty at once each add a key, and all go by the one that came first.
const ReplyKeyQueue = amqpside.ReservedPrefix + "reply-key"

const replyKeyBytes = 32

func newReplyKey() replyKey {
	key := make(replyKey, replyKeyBytes)
	_, _ = rand.Read(key) // it never fails
	return key
}

// loadReplyKey returns the vhost's key. If there is none, it stores the candidate.
func loadReplyKey(ctx context.Context, options tap.Options, candidate replyKey) (replyKey, error) {
	options.MaxMemory = 0 // the messages that wait for the key may have it all
	conn, err := tap.Dial(ctx, options)
	if err != nil {
		return nil, err
	}
	defer conn.Close() // which puts the key back
	missing, err := lacksReplyKey(ctx, conn)
	if missing {
		err = storeReplyKey(ctx, conn, candidate)
	}
	if err != nil {
		return nil, err
	}
	return readReplyKey(ctx, conn)
}

func lacksReplyKey(ctx context.Context, conn *tap.Conn) (bool, error) {
	depth, err := conn.Inspect(ctx, ReplyKeyQueue)
	if errors.Is(err, tap.ErrNotFound) {
		return true, nil
	}
	return err == nil && depth == tap.Depth{}, err
}

func storeReplyKey(ctx context.Context, conn *tap.Conn, key replyKey) error {
	const readings = 1_000_000 // each counts as a delivery
	err := conn.DeclareQueue(ctx, amqpside.Queue{Name: ReplyKeyQueue, Type: amqpside.Quorum, Durable: true, Arguments: amqpside.Table{
		// Readers take turns, so each sees the first message.
		"x-single-active-consumer": true,
		"x-delivery-limit":         int64(readings),
		// Without these, a policy could dead-letter the key to an application.
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": ReplyKeyQueue + ".nowhere",
	}})
	if err != nil {
		return err
	}
	m := &amqpside.Message{RoutingKey: ReplyKeyQueue, Body: key, Properties: amqpside.Properties{DeliveryMode: amqpside.Persistent}}
	return conn.NewPublisher().Publish(ctx, m)
}

func readReplyKey(ctx context.Context, conn *tap.Conn) (replyKey, error) {
	const patience = 15 * time.Second
	consumer, err := conn.Consume(ctx, ReplyKeyQueue, 1)
	if err != nil {
		return nil, err
	}
	select {
	case d, open := <-consumer.Deliveries():
		if !open {
			return nil, consumer.Err()
		}
		if len(d.Body) != replyKeyBytes {
			return nil, errors.New("its first message is no key: delete the queue")
		}
		return d.Body, nil
	case <-time.After(patience):
		return nil, fmt.Errorf("it gave nothing for %s: another client may be consuming from it", patience)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
