package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// rabbitMQ is the demo's vhost, used as a legacy application would use it.
type rabbitMQ struct {
	broker *devbroker.Broker
	vhost  string
}

// create ignores an interrupt, which could otherwise leave a vhost that nobody removes.
func (r rabbitMQ) create(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return r.broker.CreateVhost(ctx, r.vhost)
}

func (r rabbitMQ) remove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return r.broker.DeleteVhost(ctx, r.vhost)
}

// declare imports the definitions, binds every queue to endExchange, and returns their names.
func (r rabbitMQ) declare(ctx context.Context) ([]string, error) {
	export, err := os.ReadFile(definitionsFile)
	if err != nil {
		return nil, err
	}
	var definitions struct {
		Queues []struct{ Name string }
	}
	if err := json.Unmarshal(export, &definitions); err != nil {
		return nil, fmt.Errorf("%s: %w", definitionsFile, err)
	}
	if _, err := r.broker.API(ctx, http.MethodPost, "/api/definitions/"+r.vhost, export); err != nil {
		return nil, err
	}

	var queues []string
	err = r.withChannel(func(ch *amqp.Channel) error {
		const durable = true
		if err := ch.ExchangeDeclare(endExchange, amqp.ExchangeFanout, durable, false, false, false, nil); err != nil {
			return err
		}
		for _, queue := range definitions.Queues {
			if err := ch.QueueBind(queue.Name, "", endExchange, false, nil); err != nil {
				return err
			}
			queues = append(queues, queue.Name)
		}
		return nil
	})
	return queues, err
}

// publish sends the stories and then the last message, each confirmed before the next.
func (r rabbitMQ) publish(ctx context.Context, stories []story) error {
	return r.withChannel(func(ch *amqp.Channel) error {
		if err := ch.Confirm(false); err != nil {
			return err
		}
		for _, s := range slices.Concat(stories, []story{{exchange: endExchange, point: endBody}}) {
			message := amqp.Publishing{ContentType: "text/plain", DeliveryMode: amqp.Persistent, Body: []byte(s.point)}
			confirmation, err := ch.PublishWithDeferredConfirmWithContext(ctx, s.exchange, s.key, false, false, message)
			if err != nil {
				return err
			}
			acked, err := confirmation.WaitContext(ctx)
			if err != nil {
				return err
			}
			if !acked {
				return fmt.Errorf("RabbitMQ refused %q on exchange %s", s.key, s.exchange)
			}
		}
		return nil
	})
}

// read empties the queues. Every publish was confirmed, so there is nothing to wait for.
func (r rabbitMQ) read(ctx context.Context, queues []string) (deliveries, error) {
	got := deliveries{}
	return got, r.withChannel(func(ch *amqp.Channel) error {
		for _, queue := range queues {
			err := got.collect(queue, func() ([]byte, error) {
				const autoAck = true
				delivery, ok, err := ch.Get(queue, autoAck)
				if err != nil {
					return nil, err
				}
				if !ok {
					return nil, fmt.Errorf("queue %s lacks the last message", queue)
				}
				return delivery.Body, ctx.Err()
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r rabbitMQ) withChannel(use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(r.broker.VhostURL(r.vhost))
	if err != nil {
		return err
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(ch)
}
