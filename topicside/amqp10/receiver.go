package amqp10

import (
	"context"
	"fmt"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/memory"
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
	// These are nil without a limit on memory. Credit keeps to it while messages are
	// of a size, and the inbox when large ones follow small ones.
	credit *credit
	inbox  *memory.Inbox[*Delivery]
}

// Delivery is a message that the target holds until it is accepted.
type Delivery struct {
	*topicside.Message
	// To is where the message was sent, if it says.
	To topicside.Destination
	// Redelivered is set if the target counts an earlier attempt to deliver it.
	Redelivered bool
	wire        *amqp.Message
	// id and size are its entry in the inbox. id is 0 if it has none.
	id   uint64
	size int64
}

// NewReceiver attaches to an endpoint, with room for credit messages in
// flight. With no credit it takes none.
func (c *Conn) NewReceiver(ctx context.Context, source Source, credit int) (*Receiver, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	options := &amqp.ReceiverOptions{Credit: int32(credit)}
	address := c.options.Dialect.address(topicside.Destination{Name: source.Name, Queue: true})
	if credit == 0 || c.options.MaxMemory > 0 {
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
	r := &Receiver{link: link}
	if credit > 0 && c.options.MaxMemory > 0 {
		r.bound(credit, c.options.MaxMemory, c.brake)
	}
	return r, nil
}

// NewTemporaryQueue makes a queue that ends with its receiver, and returns the name that the broker gave it.
func (c *Conn) NewTemporaryQueue(ctx context.Context) (r *Receiver, name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	link, err := c.session.NewReceiver(ctx, "", &amqp.ReceiverOptions{DynamicAddress: true})
	if err != nil {
		return nil, "", fmt.Errorf("make a temporary queue on the target: %w", plainly(err))
	}
	return &Receiver{link: link}, parseAddress(link.Address(), nil).Name, nil
}

func (r *Receiver) bound(maxCount int, maxMemory int64, reading *brake) {
	// An inbox gets half of the memory at best. Asking for half of that mostly spares the disk.
	r.credit = &credit{maxCount: maxCount, maxBytes: maxMemory / 4}
	r.inbox = memory.NewInbox(&memory.Process, maxMemory, maxCount, func(d *Delivery, body []byte) error {
		d.Body = body
		return nil
	})
	go func() { r.inbox.Close(r.fillInbox(reading)) }()
}

// fillInbox runs until the link ends. The client library would queue whatever it has credit for.
func (r *Receiver) fillInbox(reading *brake) error {
	r.issue(r.credit.start())
	for id := uint64(1); ; id++ {
		d, err := r.next(context.Background())
		if err != nil {
			return err
		}
		body := d.Body
		d.Body, d.wire.Data, d.wire.Value, d.wire.Sequence = nil, nil, nil, nil
		d.id, d.size = id, int64(len(body))
		r.issue(r.credit.arrived(d.size))
		arrival := memory.Arrival[*Delivery]{ID: id, Item: d, Content: body, Size: d.size}
		reading.take(arrival.Size, func() { r.inbox.Put(arrival) })
	}
}

func (r *Receiver) issue(count int) {
	if count > 0 {
		_ = r.link.IssueCredit(uint32(count)) // fails only while credit is drained, which it never is
	}
}

// Receive waits for the next message.
func (r *Receiver) Receive(ctx context.Context) (*Delivery, error) {
	if r.inbox == nil {
		return r.next(ctx)
	}
	select {
	case d, open := <-r.inbox.Out():
		if !open {
			return nil, r.inbox.Err()
		}
		return d, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *Receiver) next(ctx context.Context) (*Delivery, error) {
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
	if err := r.link.AcceptMessage(ctx, d.wire); err != nil {
		return plainly(err)
	}
	r.settled(d)
	return nil
}

// settled gives back the memory and the credit that d took.
func (r *Receiver) settled(d *Delivery) {
	if d.id != 0 {
		r.inbox.Release(d.id)
		r.issue(r.credit.accepted(d.size))
		d.id = 0
	}
}

// Close detaches. The target keeps what was not accepted. To leave a topic
// endpoint, close the Conn instead: to JMS, closing the link unsubscribes.
func (r *Receiver) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return plainly(r.link.Close(ctx))
}
