//go:build e2e

package e2e

import (
	"fmt"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// These publish and consume on RabbitMQ, as its applications do.

func (w *world) connect() {
	w.t.Helper()
	w.connectWith(amqp.Config{})
}

func (w *world) connectWith(config amqp.Config) {
	w.t.Helper()
	conn, err := amqp.DialConfig(w.broker.VhostURL(w.vhost), config)
	check(w.t, err)
	w.t.Cleanup(func() { _ = conn.Close() }) // a test may have stopped the broker
	w.conn = conn
	w.channel, err = conn.Channel()
	check(w.t, err)
	check(w.t, w.channel.Confirm(false))
}

// tapOptions are for reaching the world's vhost with the product's own client.
func (w *world) tapOptions() tap.Options {
	address, username, password := w.login()
	return tap.Options{Vhost: w.vhost, Nodes: []tap.Node{{Address: address, Username: username, Password: password}}}
}

func (w *world) dialTap() *tap.Conn {
	w.t.Helper()
	conn, err := tap.Dial(w.t.Context(), w.tapOptions())
	check(w.t, err)
	w.t.Cleanup(conn.Close)
	return conn
}

type message struct {
	exchange, key string
	amqp.Publishing
}

// publish returns once RabbitMQ has confirmed all the messages.
func (w *world) publish(messages ...message) {
	w.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, m := range messages {
		confirm, err := w.channel.PublishWithDeferredConfirm(m.exchange, m.key, false, false, m.Publishing)
		check(w.t, err)
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if !confirm.Wait() {
			w.t.Fatalf("RabbitMQ did not confirm message %d of this channel", confirm.DeliveryTag)
		}
	}
}

func text(exchange, key, body string) message {
	return message{exchange, key, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}}
}

// numbered makes messages whose bodies count up from first.
func numbered(exchange, key string, first, count int) []message {
	messages := make([]message, count)
	for i := range messages {
		messages[i] = text(exchange, key, strconv.Itoa(first+i))
	}
	return messages
}

// depth returns a queue's ready messages, or -1 if it does not exist.
func (w *world) depth(queue string) int {
	w.t.Helper()
	channel, err := w.conn.Channel()
	check(w.t, err)
	defer channel.Close()
	q, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	if err != nil {
		return -1
	}
	return q.Messages
}

// take empties a RabbitMQ queue.
func (w *world) take(queue string) []amqp.Delivery {
	w.t.Helper()
	count := w.depth(queue)
	channel, err := w.conn.Channel()
	check(w.t, err)
	defer channel.Close()
	check(w.t, channel.Qos(1000, 0, false))
	deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
	check(w.t, err)
	var taken []amqp.Delivery
	for range count {
		taken = append(taken, <-deliveries)
		check(w.t, taken[len(taken)-1].Ack(false))
	}
	return taken
}

func bodies(deliveries []amqp.Delivery) []string {
	var all []string
	for _, d := range deliveries {
		all = append(all, string(d.Body))
	}
	return all
}

// numbers returns the bodies of numbered messages.
func numbers(first, count int) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = strconv.Itoa(first + i)
	}
	return all
}

func (w *world) awaitDepth(queue string, want int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%s to hold %d messages", queue, want), func() bool { return w.depth(queue) == want })
}
