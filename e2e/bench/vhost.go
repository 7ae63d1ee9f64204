package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var quorum = amqp.Table{"x-queue-type": "quorum"}

// load is a backlog: how many messages, and the bytes in each body.
type load struct {
	messages, size int
}

// vhost is a scratch vhost on RabbitMQ, with a connection to it.
type vhost struct {
	name, url string
	conn      *amqp.Connection
	ch        *amqp.Channel // in confirm mode
}

func (l *lab) newVhost(ctx context.Context) (_ *vhost, err error) {
	l.vhosts++
	name := fmt.Sprint("bench", l.vhosts)
	if err := l.broker.CreateVhost(ctx, name); err != nil {
		return nil, err
	}
	l.onClose(func() {
		if !errors.Is(ctx.Err(), context.Canceled) { // After an interrupt the whole broker goes.
			_ = l.broker.DeleteVhost(context.WithoutCancel(ctx), name)
		}
	})
	v := &vhost{name: name, url: l.broker.VhostURL(name)}
	if v.conn, err = amqp.Dial(v.url); err != nil {
		return nil, err
	}
	// The client ignores contexts, so only closing frees a publisher that the broker has blocked.
	disconnect := func() { _ = v.conn.CloseDeadline(time.Now().Add(time.Second)) }
	context.AfterFunc(ctx, disconnect)
	l.onClose(disconnect)
	if v.ch, err = v.conn.Channel(); err != nil {
		return nil, err
	}
	return v, v.ch.Confirm(false)
}

// newSource returns a vhost with the exchange, and with queues that each get every message.
func (l *lab) newSource(ctx context.Context, queues int) (*vhost, error) {
	v, err := l.newVhost(ctx)
	if err != nil {
		return nil, err
	}
	return v, v.declare(exchange, amqp.ExchangeTopic, queues)
}

func (v *vhost) declare(exchangeName, kind string, queues int) error {
	const durable = true
	if err := v.ch.ExchangeDeclare(exchangeName, kind, durable, false, false, false, nil); err != nil {
		return err
	}
	for q := range queues {
		if _, err := v.ch.QueueDeclare(queueName(q), durable, false, false, false, quorum); err != nil {
			return err
		}
		for k := range keysPerQueue {
			if err := v.ch.QueueBind(queueName(q), publishedKey(k), exchangeName, false, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *vhost) publish(i int, body []byte) (*amqp.DeferredConfirmation, error) {
	return v.ch.PublishWithDeferredConfirm(exchange, publishedKey(i), false, false,
		amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
}

// preload returns once RabbitMQ has confirmed the whole backlog.
func (v *vhost) preload(ctx context.Context, backlog load) error {
	const window = 2000
	body := make([]byte, backlog.size)
	_, _ = rand.Read(body) // It never fails.
	var unconfirmed []*amqp.DeferredConfirmation
	for sent := 0; sent < backlog.messages || len(unconfirmed) > 0; {
		if sent < backlog.messages && len(unconfirmed) < window {
			confirmation, err := v.publish(sent, body)
			if err != nil {
				return err
			}
			unconfirmed = append(unconfirmed, confirmation)
			sent++
			continue
		}
		if acked, err := unconfirmed[0].WaitContext(ctx); !acked {
			return errors.Join(errors.New("RabbitMQ did not confirm a message"), err)
		}
		unconfirmed = unconfirmed[1:]
	}
	return nil
}

// purge empties the first queues.
func (v *vhost) purge(queues int) error {
	for q := range queues {
		if _, err := v.ch.QueuePurge(queueName(q), false); err != nil {
			return err
		}
	}
	return nil
}

func (v *vhost) consume(queue string) (*amqp.Channel, <-chan amqp.Delivery, error) {
	ch, err := v.conn.Channel()
	if err != nil {
		return nil, nil, err
	}
	if err := ch.Qos(prefetch, 0, false); err != nil {
		return nil, nil, err
	}
	deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
	return ch, deliveries, err
}
