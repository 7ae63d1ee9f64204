package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

type receiver struct {
	conn          *amqp10.Conn
	link          *amqp10.Receiver
	topicEndpoint bool
}

func receive(ctx context.Context, options amqp10.Options, source target.Source, credit int) (target.Receiver, error) {
	if len(options.Nodes) == 0 {
		return nil, errNoURLs
	}
	conn, err := amqp10.Dial(ctx, options)
	if err != nil {
		return nil, dialError(err)
	}
	link, err := conn.NewReceiver(ctx, amqp10.Source(source), credit)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &receiver{conn: conn, link: link, topicEndpoint: source.Topic != ""}, nil
}

func (r *receiver) Receive(ctx context.Context) (*target.Delivery, error) {
	d, err := r.link.Receive(ctx)
	if err != nil {
		return nil, err
	}
	accept := func(ctx context.Context) error { return r.link.Accept(ctx, d) }
	return &target.Delivery{Message: d.Message, To: d.To, Redelivered: d.Redelivered, Accept: accept}, nil
}

// Close detaches first, so that the target has seen every acceptance. To JMS,
// though, detaching from a topic endpoint unsubscribes it.
func (r *receiver) Close() {
	if !r.topicEndpoint {
		_ = r.link.Close(context.Background()) // at worst, some messages come again
	}
	r.conn.Close()
}
