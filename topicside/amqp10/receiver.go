package amqp10

import (
	"context"
	"fmt"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/topicside"
)

// Source is an endpoint to consume from.
type Source struct {
	Name string
	// Topic, if set, makes Name a durable topic endpoint and becomes its
	// subscription. Changing it or the Selector drops the endpoint's messages.
	Topic    string
	Selector string
}

// Receiver consumes from one endpoint.
type Receiver struct {
	link *amqp.Receiver
}

// Delivery is a message that the target holds until it is accepted.
type Delivery struct {
	*topicside.Message
	// To is where the message was sent, if it says.
	To topicside.Destination
	// Redelivered is set if the target counts an earlier attempt to deliver it.
	Redelivered bool
	wire        *amqp.Message
}

// NewReceiver attaches to an endpoint, with room for credit messages in
// flight. With no credit it takes none.
func (c *Conn) NewReceiver(ctx context.Context, source Source, credit int) (*Receiver, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	options := &amqp.ReceiverOptions{Credit: int32(credit)}
	address := c.options.Dialect.address(topicside.Destination{Name: source.Name, Queue: true})
	if credit == 0 {
		options.Credit = -1
	}
	if source.Selector != "" {
		options.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter(source.Selector)}
	}
	if source.Topic != "" {
		address, options.Name = topicside.Destination{Name: source.Topic}.String(), source.Name
		options.SourceDurability, options.SourceExpiryPolicy = amqp.DurabilityUnsettledState, amqp.ExpiryPolicyNever
	}
	link, err := c.session.NewReceiver(ctx, address, options)
	if err != nil {
		return nil, fmt.Errorf("bind to %q on the target: %w", source.Name, plainly(err))
	}
	return &Receiver{link}, nil
}

// Receive waits for the next message.
func (r *Receiver) Receive(ctx context.Context) (*Delivery, error) {
	wire, err := r.link.Receive(ctx, nil)
	if err != nil {
		return nil, plainly(err)
	}
	to, m, err := fromWire(wire)
	if err != nil {
		return nil, err
	}
	redelivered := wire.Header != nil && wire.Header.DeliveryCount > 0
	return &Delivery{Message: m, To: to, Redelivered: redelivered, wire: wire}, nil
}

// Accept removes a message from the endpoint.
func (r *Receiver) Accept(ctx context.Context, d *Delivery) error {
	return plainly(r.link.AcceptMessage(ctx, d.wire))
}

// Close detaches. The target keeps what was not accepted. To leave a topic
// endpoint, close the Conn instead: to JMS, closing the link unsubscribes.
func (r *Receiver) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return plainly(r.link.Close(ctx))
}
