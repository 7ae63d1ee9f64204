package main

import (
	"context"
	"fmt"
	"strings"

	amqp10 "github.com/Azure/go-amqp"
)

func (l *lab) sandboxSession(ctx context.Context, target sandboxSink) (*amqp10.Session, error) {
	conn, err := amqp10.Dial(ctx, target.amqpURL(), nil)
	if err != nil {
		return nil, err
	}
	l.onClose(func() { _ = conn.Close() })
	return conn.NewSession(ctx, nil)
}

func (l *lab) twinConsumer(ctx context.Context, target sandboxSink) (nextBody, error) {
	session, err := l.sandboxSession(ctx, target)
	if err != nil {
		return nil, err
	}
	receiver, err := session.NewReceiver(ctx, "queue://"+queueName(0), &amqp10.ReceiverOptions{Credit: prefetch})
	return func(ctx context.Context) (body, error) {
		message, err := receiver.Receive(ctx, nil)
		if err != nil {
			return nil, err
		}
		return message.GetData(), receiver.AcceptMessage(ctx, message)
	}, err
}

// topicProducer publishes the backlog to the exchange's topics, as an application that has moved does.
func (l *lab) topicProducer(ctx context.Context, target sandboxSink, backlog load) (step, error) {
	session, err := l.sandboxSession(ctx, target)
	if err != nil {
		return nil, err
	}
	sender, err := session.NewSender(ctx, "", nil)
	content := newBody(backlog.size)
	return func(ctx context.Context) error {
		return pipeline(backlog.messages, func(i int) (confirmation, error) {
			topic := "topic://" + exchange + "/" + strings.ReplaceAll(publishedKey(i), ".", "/")
			return sendDurable(ctx, sender, topic, content.numbered(i))
		})
	}, err
}

func sendDurable(ctx context.Context, sender *amqp10.Sender, to string, content []byte) (confirmation, error) {
	message := amqp10.NewMessage(content)
	message.Header = &amqp10.MessageHeader{Durable: true}
	message.Properties = &amqp10.MessageProperties{To: &to}
	receipt, err := sender.SendWithReceipt(ctx, message, nil)
	if err != nil {
		return nil, err
	}
	return func() error {
		outcome, err := receipt.Wait(ctx)
		if err != nil {
			return err
		}
		if _, accepted := outcome.(*amqp10.StateAccepted); !accepted {
			return fmt.Errorf("the sandbox answered %v", outcome)
		}
		return nil
	}, nil
}
