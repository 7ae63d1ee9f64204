// Package unconvertible takes out of a queue the messages that RabbitMQ cannot give to an AMQP 0-9-1 consumer.
//
// RabbitMQ 4.2 accepts over AMQP 1.0 some messages that it fails to convert, such as one
// with a uuid in a property. It then closes the connection of each 0-9-1 consumer that comes to one.
package unconvertible

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
)

const (
	dialTimeout = 10 * time.Second
	// quiet is how long a queue may give nothing before it counts as read. Another consumer may have its messages.
	quiet = 2 * time.Second
)

// Search is one look through the head of a queue.
type Search struct {
	RabbitMQ tap.Options
	Queue    string
	// Ready is how many messages the queue holds, and Lookahead how many sound ones end the search.
	Ready, Lookahead int
	// Keep stores a message that was found. It leaves the queue once Keep has returned nil.
	Keep func(context.Context, *amqpside.Message) error
}

// Run reads over AMQP 1.0. The sound messages go back in their order, which counts as a delivery.
func (s Search) Run(ctx context.Context) error {
	conn, receiver, err := s.attach(ctx)
	if err != nil {
		return fmt.Errorf("read %q over AMQP 1.0: %w", s.Queue, err)
	}
	defer conn.Close()
	err = s.sift(ctx, receiver)
	// RabbitMQ has seen every acceptance once it answers this.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	defer cancel()
	_ = receiver.Close(closing) // at worst a message is kept twice
	return err
}

func (s Search) sift(ctx context.Context, receiver *amqp.Receiver) error {
	for read, sound := 0, 0; read < s.Ready && sound < s.Lookahead; read++ {
		wire, err := receiveOne(ctx, receiver)
		if errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read %q over AMQP 1.0: %w", s.Queue, err)
		}
		if isConvertible(wire) {
			sound++
			continue
		}
		m, err := convert(wire)
		if err != nil {
			return err
		}
		if err := s.Keep(ctx, m); err != nil {
			return err
		}
		if err := receiver.AcceptMessage(ctx, wire); err != nil {
			return err
		}
	}
	return nil
}

// receiveOne asks for no more than one, so that a run of large messages takes no memory.
func receiveOne(ctx context.Context, receiver *amqp.Receiver) (*amqp.Message, error) {
	if err := receiver.IssueCredit(1); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, quiet)
	defer cancel()
	return receiver.Receive(ctx, nil)
}

func (s Search) attach(ctx context.Context) (*amqp.Conn, *amqp.Receiver, error) {
	var failures []error
	for _, node := range s.RabbitMQ.Nodes {
		conn, receiver, err := s.attachAt(ctx, node)
		if err == nil {
			return conn, receiver, nil
		}
		failures = append(failures, err)
	}
	return nil, nil, errors.Join(failures...)
}

func (s Search) attachAt(ctx context.Context, node tap.Node) (*amqp.Conn, *amqp.Receiver, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options := &amqp.ConnOptions{
		HostName: "vhost:" + s.RabbitMQ.Vhost, TLSConfig: node.TLS, SASLType: amqp.SASLTypePlain(node.Username, node.Password),
		Properties: map[string]any{"product": tap.Product, "connection_name": s.RabbitMQ.Name},
	}
	if node.Username == "" {
		options.SASLType = amqp.SASLTypeExternal("")
	}
	scheme := "amqp://"
	if node.TLS != nil {
		scheme = "amqps://"
	}
	conn, err := amqp.Dial(ctx, scheme+node.Address, options)
	if err != nil {
		return nil, nil, err
	}
	var receiver *amqp.Receiver
	session, err := conn.NewSession(ctx, nil)
	if err == nil {
		const manualCredit = -1
		receiver, err = session.NewReceiver(ctx, "/queues/"+url.PathEscape(s.Queue), &amqp.ReceiverOptions{Credit: manualCredit})
	}
	if err != nil {
		_ = conn.Close() // the first error says more
		return nil, nil, err
	}
	return conn, receiver, nil
}
