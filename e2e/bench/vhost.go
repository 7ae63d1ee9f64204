package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	quorum  = amqp.Table{"x-queue-type": "quorum"}
	classic = amqp.Table{"x-queue-type": "classic"}
)

// vhost is a scratch vhost on RabbitMQ, with a connection to it.
type vhost struct {
	name, url string
	conn      *amqp.Connection
	ch        *amqp.Channel // in confirm mode
}

func (l *lab) newVhost(ctx context.Context) (*vhost, error) {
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
	return l.connect(ctx, name)
}

func (l *lab) connect(ctx context.Context, name string) (_ *vhost, err error) {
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

// newSource returns a vhost with the exchange, and with quorum queues that each get every message.
func (l *lab) newSource(ctx context.Context, queues int) (*vhost, error) {
	v, err := l.newVhost(ctx)
	if err != nil {
		return nil, err
	}
	return v, v.declare(exchange, amqp.ExchangeTopic, queues, quorum)
}

func (v *vhost) declare(exchangeName, kind string, queues int, arguments amqp.Table) error {
	const durable = true
	if err := v.ch.ExchangeDeclare(exchangeName, kind, durable, false, false, false, nil); err != nil {
		return err
	}
	for q := range queues {
		if _, err := v.ch.QueueDeclare(queueName(q), durable, false, false, false, arguments); err != nil {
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

func (v *vhost) declareIdleQueue() error {
	const name, durable = "idle", true
	if _, err := v.ch.QueueDeclare(name, durable, false, false, false, classic); err != nil {
		return err
	}
	return v.ch.QueueBind(name, idleKey(0), exchange, false, nil)
}

func (v *vhost) publish(ctx context.Context, exchangeName, key string, message amqp.Publishing) (confirmation, error) {
	deferred, err := v.ch.PublishWithDeferredConfirm(exchangeName, key, false, false, message)
	if err != nil {
		return nil, err
	}
	return func() error {
		acked, err := deferred.WaitContext(ctx)
		if !acked {
			return errors.Join(errors.New("RabbitMQ did not confirm a message"), err)
		}
		return nil
	}, nil
}

// publisher returns what publishes the load's message of a given number.
func (v *vhost) publisher(ctx context.Context, l load) func(i int) (confirmation, error) {
	content := newBody(l.size)
	mode := amqp.Persistent
	if l.transient {
		mode = amqp.Transient
	}
	return func(i int) (confirmation, error) {
		return v.publish(ctx, exchange, publishedKey(i), amqp.Publishing{DeliveryMode: mode, Body: content.numbered(i)})
	}
}

// preload returns once RabbitMQ has confirmed the whole backlog.
func (v *vhost) preload(ctx context.Context, backlog load) error {
	return pipeline(backlog.messages, v.publisher(ctx, backlog))
}

func (v *vhost) preloader(backlog load) step {
	return func(ctx context.Context) error { return v.preload(ctx, backlog) }
}

// depth counts the messages in the first queues.
func (v *vhost) depth(queues int) (total int, _ error) {
	for q := range queues {
		// Unlike the management API's figures, this one is current.
		queue, err := v.ch.QueueDeclarePassive(queueName(q), true, false, false, false, nil)
		if err != nil {
			return 0, err
		}
		total += queue.Messages
	}
	return total, nil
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
