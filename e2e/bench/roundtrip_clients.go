package main

import (
	"context"
	"errors"
	"fmt"

	amqp10 "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// A server that fails just stops, and its caller then reaches the case's timeout.

func (l *lab) serveOnRabbitMQ(ctx context.Context, v *vhost, queue string) error {
	own, err := l.connect(ctx, v.name)
	if err != nil {
		return err
	}
	ch, requests, err := own.consume(queue)
	if err != nil {
		return err
	}
	go func() {
		for request := range requests {
			reply := amqp.Publishing{CorrelationId: request.CorrelationId, Body: request.Body}
			if ch.Publish("", request.ReplyTo, false, false, reply) != nil || request.Ack(false) != nil {
				return
			}
		}
	}()
	return nil
}

// rabbitMQCaller uses direct reply-to.
func rabbitMQCaller(v *vhost, queue string) (call, error) {
	const replyTo, autoAck = "amq.rabbitmq.reply-to", true
	ch, err := v.conn.Channel()
	if err != nil {
		return nil, err
	}
	replies, err := ch.Consume(replyTo, "", autoAck, false, false, false, nil)
	content := newBody(kib)
	return func(_ context.Context, id string) (string, error) {
		if err := ch.Publish("", queue, false, false, amqp.Publishing{ReplyTo: replyTo, CorrelationId: id, Body: content}); err != nil {
			return "", err
		}
		reply, open := <-replies // the connection closes with the case's context
		if !open {
			return "", errors.New("no reply came")
		}
		return reply.CorrelationId, nil
	}, err
}

// targetLinks attaches a client's two links, on a connection of its own.
func (l *lab) targetLinks(ctx context.Context, target sandboxSink, source string) (*amqp10.Sender, *amqp10.Receiver, error) {
	session, err := l.sandboxSession(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	sender, err := session.NewSender(ctx, "", nil)
	if err != nil {
		return nil, nil, err
	}
	receiver, err := session.NewReceiver(ctx, source, &amqp10.ReceiverOptions{Credit: prefetch, DynamicAddress: source == ""})
	return sender, receiver, err
}

func (l *lab) serveOnTarget(ctx context.Context, target sandboxSink, queue string) error {
	sender, requests, err := l.targetLinks(ctx, target, "queue://"+queue)
	if err != nil {
		return err
	}
	go func() {
		for {
			request, err := requests.Receive(ctx, nil)
			if err != nil {
				return
			}
			reply := amqp10.NewMessage(request.GetData())
			reply.Properties = &amqp10.MessageProperties{To: request.Properties.ReplyTo, CorrelationID: request.Properties.CorrelationID}
			if sender.Send(ctx, reply, nil) != nil || requests.AcceptMessage(ctx, request) != nil {
				return
			}
		}
	}()
	return nil
}

// targetCaller uses a temporary queue, and sends to the queue's twin by name.
func (l *lab) targetCaller(ctx context.Context, target sandboxSink, queue string) (call, error) {
	sender, replies, err := l.targetLinks(ctx, target, "")
	if err != nil {
		return nil, err
	}
	to, replyTo, content := "queue://"+queue, replies.Address(), newBody(kib)
	return func(ctx context.Context, id string) (string, error) {
		request := amqp10.NewMessage(content)
		request.Properties = &amqp10.MessageProperties{To: &to, ReplyTo: &replyTo, CorrelationID: id}
		if err := sender.Send(ctx, request, nil); err != nil {
			return "", err
		}
		reply, err := replies.Receive(ctx, nil)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(reply.Properties.CorrelationID), replies.AcceptMessage(ctx, reply)
	}, nil
}
