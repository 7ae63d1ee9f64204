//go:build e2e

package e2e

import (
	"context"
	"strings"
	"sync"

	goamqp "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"
)

// side is the broker that an application is on.
type side bool

const (
	onRabbitMQ side = false
	onTarget   side = true
)

// client is an application's connection to either side.
type client struct {
	publish func(key, body string) error
	// consume handles and acknowledges messages until ctx ends.
	consume func(ctx context.Context, queue string, handle func(body string) error) error
	close   func() error
}

func (w *world) targetClient(exchange string) client {
	conn, session := w.nativeSession()
	sender, err := session.NewSender(w.t.Context(), "", nil)
	check(w.t, err)
	return client{
		close: conn.Close,
		publish: func(key, body string) error {
			to := "topic://" + exchange + "/" + strings.ReplaceAll(key, ".", "/")
			return sender.Send(context.Background(), &goamqp.Message{Properties: &goamqp.MessageProperties{To: &to}, Data: [][]byte{[]byte(body)}}, nil)
		},
		consume: func(ctx context.Context, queue string, handle func(string) error) error {
			receiver, err := session.NewReceiver(context.Background(), "queue://"+queue, &goamqp.ReceiverOptions{Credit: 20})
			for err == nil {
				var m *goamqp.Message
				if m, err = receiver.Receive(ctx, nil); ctx.Err() != nil {
					return receiver.Close(context.Background())
				} else if err == nil {
					if err = handle(string(m.GetData())); err == nil {
						err = receiver.AcceptMessage(context.Background(), m)
					}
				}
			}
			return err
		},
	}
}

func (w *world) rabbitClient(exchange string) client {
	conn, err := amqp.Dial(w.broker.VhostURL(w.vhost))
	check(w.t, err)
	channel, err := conn.Channel()
	check(w.t, err)
	check(w.t, channel.Confirm(false))
	check(w.t, channel.Qos(20, 0, false))
	return client{
		close: conn.Close,
		publish: func(key, body string) error {
			confirm, err := channel.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body)})
			if err == nil && !confirm.Wait() {
				err = amqp.ErrClosed
			}
			return err
		},
		consume: func(ctx context.Context, queue string, handle func(string) error) error {
			deliveries, err := channel.Consume(queue, "", false, false, false, false, nil)
			for err == nil {
				select {
				case <-ctx.Done():
					return channel.Close()
				case d := <-deliveries:
					if err = handle(string(d.Body)); err == nil {
						err = d.Ack(false)
					}
				}
			}
			return err
		},
	}
}

// task is an application's loop in the background.
type task struct {
	stop context.CancelFunc
	done sync.WaitGroup
}

func (w *world) spawn(loop func(context.Context) error, clients ...client) *task {
	ctx, stop := context.WithCancel(context.Background())
	t := &task{stop: stop}
	t.done.Go(func() {
		if err := loop(ctx); err != nil {
			w.t.Error(err)
		}
		for _, c := range clients {
			_ = c.close() // what counts is what was confirmed
		}
	})
	w.t.Cleanup(t.halt)
	return t
}

func (t *task) halt() {
	if t != nil {
		t.stop()
		t.done.Wait()
	}
}
