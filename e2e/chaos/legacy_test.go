//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const (
	tapQueue = "topicbridge.tap"
	// witnessQueue gets the usual messages of the exchange that has a return path, and the bridge skips it.
	witnessQueue = "witness"
	// detour is an exchange and its queue, which dead-letters everything to Events at once. The bridge skips it.
	detour = "detour"

	retryDelay  = time.Second
	maxPriority = 9
)

// legacy is the applications' connection to RabbitMQ.
type legacy struct {
	vhost  string
	estate script.Estate
	conn   *amqp.Connection
	// publisher is in confirm mode.
	publisher *amqp.Channel
}

func dialLegacy(vhost string, estate script.Estate) (*legacy, error) {
	conn, err := amqp.Dial(rabbit.VhostURL(vhost))
	if err != nil {
		return nil, err
	}
	publisher, err := conn.Channel()
	if err == nil {
		err = publisher.Confirm(false)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &legacy{vhost, estate, conn, publisher}, nil
}

func (l *legacy) close() {
	_ = l.conn.CloseDeadline(time.Now().Add(time.Second)) // It may be closed already.
}

// onChannel uses a channel of its own, since any refusal closes it.
func (l *legacy) onChannel(use func(*amqp.Channel) error) error {
	channel, err := l.conn.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	return use(channel)
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == amqp.NotFound
}

func (l *legacy) declareEstate() error {
	err := l.onChannel(func(c *amqp.Channel) error {
		return errors.Join(
			c.ExchangeDeclare(script.Events, amqp.ExchangeTopic, true, false, false, false, nil),
			c.ExchangeDeclare(script.Jobs, amqp.ExchangeDirect, true, false, false, false, nil),
			c.ExchangeDeclare(detour, amqp.ExchangeFanout, true, false, false, false, nil),
		)
	})
	err = errors.Join(err, l.declare(script.Wait), l.declare(detour), l.bind(detour, script.Route{Exchange: detour}))
	for queue, routes := range l.estate.Bindings {
		err = errors.Join(err, l.declare(queue))
		for _, route := range routes {
			err = errors.Join(err, l.bind(queue, route))
		}
	}
	if l.estate.Return {
		err = errors.Join(err, l.declareWitness())
	}
	return err
}

func (l *legacy) declareWitness() error {
	err := l.declare(witnessQueue)
	for _, route := range script.Published {
		if route.Exchange == script.Events {
			err = errors.Join(err, l.bind(witnessQueue, route))
		}
	}
	return err
}

func (l *legacy) declare(queue string) error {
	arguments := amqp.Table{"x-queue-type": "classic"}
	if l.estate.Quorum[queue] {
		arguments["x-queue-type"] = "quorum"
	} else if l.estate.Priorities {
		arguments["x-max-priority"] = int64(2)
	}
	switch queue {
	case script.Work:
		arguments["x-dead-letter-exchange"] = ""
		arguments["x-dead-letter-routing-key"] = script.Wait
	case script.Wait:
		arguments["x-dead-letter-exchange"] = ""
		arguments["x-dead-letter-routing-key"] = script.Work
		arguments["x-message-ttl"] = retryDelay.Milliseconds()
	case detour:
		arguments["x-dead-letter-exchange"] = script.Events
		arguments["x-message-ttl"] = int64(0)
	}
	return l.onChannel(func(c *amqp.Channel) error {
		_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
		return err
	})
}

func (l *legacy) bind(queue string, route script.Route) error {
	return l.onChannel(func(c *amqp.Channel) error { return c.QueueBind(queue, route.Key, route.Exchange, false, nil) })
}

func (l *legacy) unbind(queue string, route script.Route) error {
	return l.onChannel(func(c *amqp.Channel) error { return c.QueueUnbind(queue, route.Key, route.Exchange, nil) })
}

func (l *legacy) delete(queue string) error {
	return l.onChannel(func(c *amqp.Channel) error {
		_, err := c.QueueDelete(queue, false, false, false)
		return err
	})
}

// inspect returns a queue's ready messages.
func (l *legacy) inspect(queue string) (ready int, exists bool, err error) {
	err = l.onChannel(func(c *amqp.Channel) error {
		q, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
		ready = q.Messages
		return err
	})
	if isNotFound(err) {
		return 0, false, nil
	}
	return ready, err == nil, err
}

// peek returns a queue's first message, or an empty one, and leaves it there. It
// consumes, since a quorum queue with a single active consumer refuses a get.
func (l *legacy) peek(queue string) (head amqp.Delivery, err error) {
	ready, _, err := l.inspect(queue)
	if err != nil || ready == 0 {
		return head, err
	}
	err = l.onChannel(func(c *amqp.Channel) error {
		if err := c.Qos(1, 0, false); err != nil {
			return err
		}
		deliveries, err := c.Consume(queue, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		head = <-deliveries
		return nil
	})
	return head, err
}

// publish reports whether RabbitMQ confirmed the message.
func (l *legacy) publish(ctx context.Context, route script.Route, m message) (bool, error) {
	p := amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: m.name(), Priority: m.priority, Headers: m.headers, Body: []byte(m.body)}
	exchange := route.Exchange
	if m.detour {
		exchange = detour
	}
	confirm, err := l.publisher.PublishWithDeferredConfirm(exchange, route.Key, false, false, p)
	if err != nil {
		return false, fmt.Errorf("publish on RabbitMQ: %w", err)
	}
	// A quorum queue that is deleted under a message may never answer for it.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	confirmed, _ := confirm.WaitContext(ctx)
	return confirmed, nil
}

// take has RabbitMQ acknowledge by itself: a quorum queue can miss the acks that come just before a channel closes.
func (l *legacy) take(queue string, limit int) (messages []message, err error) {
	const autoAck = true
	err = l.poll(queue, limit, autoAck, func(d amqp.Delivery) error {
		messages = append(messages, fromDelivery(d))
		return nil
	})
	return messages, err
}

func (l *legacy) reject(queue string, limit int) error {
	const autoAck = false
	return l.poll(queue, limit, autoAck, func(d amqp.Delivery) error { return d.Reject(requeues(queue)) })
}

// requeues is false for the queue whose dead letters come back by the wait queue.
func requeues(queue string) bool { return queue != script.Work }

// poll leaves no consumer for a cutover to find. It gets all before it handles
// any, or one that is rejected would come again and again, up to its delivery limit.
func (l *legacy) poll(queue string, limit int, autoAck bool, handle func(amqp.Delivery) error) error {
	ready, _, err := l.inspect(queue)
	if err != nil || ready == 0 {
		return err
	}
	return l.onChannel(func(c *amqp.Channel) error {
		var deliveries []amqp.Delivery
		for range min(ready, limit) {
			d, found, err := c.Get(queue, autoAck)
			if err != nil {
				return err
			}
			if found {
				deliveries = append(deliveries, d)
			}
		}
		for _, d := range deliveries {
			if err := handle(d); err != nil {
				return err
			}
		}
		return nil
	})
}

func fromDelivery(d amqp.Delivery) message {
	return message{body: string(d.Body), headers: d.Headers, priority: d.Priority}
}
