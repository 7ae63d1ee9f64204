package unconvertible

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/dial"
	"github.com/topicbridge/topicbridge/internal/sections"
)

const (
	dialTimeout = 10 * time.Second
	// quiet is how long a queue may give nothing before it counts as read. Another consumer may have its messages.
	quiet = 2 * time.Second
)

// link reads one of RabbitMQ's queues over AMQP 1.0.
type link struct {
	payloads *payloadConn
	conn     *amqp.Conn
	receiver *amqp.Receiver
}

// delivery is a message with all but its body decoded.
type delivery struct {
	amqp.Message
	// encodedBody ends with any footer.
	encodedBody []byte
	// receipt is what the client library knows it by.
	receipt *amqp.Message
}

func attach(ctx context.Context, o tap.Options, queue string) (*link, error) {
	return dial.First(o.Nodes, func(node tap.Node) (*link, error) { return attachAt(ctx, node, o, queue) })
}

func attachAt(ctx context.Context, node tap.Node, o tap.Options, queue string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, stream, err := dial.Socket(ctx, "RabbitMQ", node.Address, node.TLS)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	l := &link{payloads: &payloadConn{Conn: stream}}
	options := &amqp.ConnOptions{
		HostName: "vhost:" + o.Vhost, SASLType: amqp.SASLTypePlain(node.Username, node.Password), MaxFrameSize: maxFrame,
		Properties: map[string]any{"product": tap.Product, "connection_name": o.Name},
	}
	if node.Username == "" {
		options.SASLType = amqp.SASLTypeExternal("")
	}
	if l.conn, err = amqp.NewConn(ctx, l.payloads, options); err != nil {
		_ = socket.Close()
		return nil, err
	}
	session, err := l.conn.NewSession(ctx, nil)
	if err == nil {
		const manualCredit = -1
		l.receiver, err = session.NewReceiver(ctx, "/queues/"+url.PathEscape(queue), &amqp.ReceiverOptions{Credit: manualCredit})
	}
	if err != nil {
		_ = l.conn.Close() // the first error says more
		return nil, err
	}
	return l, nil
}

// receive returns nil if the queue is quiet. It asks for one message at a time, so the payload is that one's.
func (l *link) receive(ctx context.Context) (*delivery, error) {
	if err := l.receiver.IssueCredit(1); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, quiet)
	defer cancel()
	receipt, err := l.receiver.Receive(ctx, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	head, body := sections.CutBody(l.payloads.take())
	simple, valid := sections.Simplify(head)
	if !valid {
		return nil, errors.New("a message's properties are malformed, too many or too deeply nested")
	}
	d := &delivery{encodedBody: body, receipt: receipt}
	return d, d.UnmarshalBinary(simple)
}

func (l *link) accept(ctx context.Context, d *delivery) error {
	return l.receiver.AcceptMessage(ctx, d.receipt)
}

// close gives back what was not accepted. RabbitMQ has seen every acceptance once it answers.
func (l *link) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	defer cancel()
	_ = l.receiver.Close(ctx) // at worst a message is kept twice
	_ = l.conn.Close()
}
