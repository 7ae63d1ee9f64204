package main

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// targetExchange is where the bridge's RabbitMQ dialect publishes.
const targetExchange = "topicbridge"

// rabbitSink is a vhost whose quorum queues take all that reaches targetExchange.
type rabbitSink struct {
	*vhost
	brokerURL string
	queues    int
}

func (l *lab) newRabbitSink(ctx context.Context, queues int) (sink, error) {
	v, err := l.newVhost(ctx)
	if err != nil {
		return nil, err
	}
	return rabbitSink{v, l.broker.URL, queues}, v.declare(targetExchange, amqp.ExchangeFanout, queues, quorum)
}

func (s rabbitSink) bridgeTarget() (string, []string) {
	return fmt.Sprintf("urls = [%q]\ndialect = \"rabbitmq\"", s.url), nil
}

func (s rabbitSink) shovelDestination(_ context.Context, queue string) (uri, address string, err error) {
	return s.brokerURL + "?hostname=vhost:" + s.name, "/exchanges/" + targetExchange + "/" + queue, nil
}

func (s rabbitSink) arrived(context.Context) (int, error) { return s.depth(s.queues) }

func (s rabbitSink) clear(context.Context) error { return s.purge(s.queues) }
