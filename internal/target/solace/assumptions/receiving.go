package assumptions

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/prose"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
)

const (
	readAhead = 100
	// mostRead ends the reading of a broker that delivers for ever.
	mostRead = 2000
)

// consumer has a connection of its own.
type consumer struct {
	source amqp10.Source
	conn   *amqp10.Conn
	link   *amqp10.Receiver
}

func (t *trial) source(queue string) amqp10.Source { return amqp10.Source{Name: t.name(queue)} }

func (t *trial) dial() *amqp10.Conn {
	if t.over() {
		return nil
	}
	conn, err := amqp10.Dial(t.ctx, t.broker.AMQP)
	if t.did("connect", err) {
		t.conns = append(t.conns, conn)
	}
	return conn
}

func (t *trial) disconnect() {
	t.closePublisher()
	for _, conn := range t.conns {
		conn.Close()
	}
	t.conns = nil
}

func (t *trial) bind(source amqp10.Source, credit int) consumer {
	c := consumer{source: source, conn: t.dial()}
	if t.over() {
		return c
	}
	var err error
	c.link, err = c.conn.NewReceiver(t.ctx, source, credit)
	t.transcript.addOutcome(fmt.Sprintf("attach to %+v", source), "attached", err)
	switch {
	case err == nil:
	case source.Topic != "":
		t.end(notChecked(fixACL, "could not %v", err))
	case source.Selector != "":
		t.bind(amqp10.Source{Name: source.Name}, 0)
		t.fail("the selector %q was refused: %v", source.Selector, err)
	default:
		t.did("consume", err)
	}
	return c
}

// leave detaches from a queue first, so that the broker has seen every outcome. Detaching
// from a topic endpoint would unsubscribe it.
func (t *trial) leave(c consumer) {
	if t.over() {
		return
	}
	if c.source.Topic == "" {
		t.did("detach", c.link.Close(t.ctx))
	}
	c.conn.Close()
}

// receive returns nil if nothing comes in time.
func (t *trial) receive(c consumer) *amqp10.Delivery {
	if t.over() {
		return nil
	}
	ctx, cancel := context.WithTimeout(t.ctx, t.timing.answer)
	defer cancel()
	d, err := c.link.Receive(ctx)
	if ctx.Err() == nil {
		t.did("receive", err)
	}
	return d
}

// receiveOne is receive for a message that is sure to be there.
func (t *trial) receiveOne(c consumer) *amqp10.Delivery {
	d := t.receive(c)
	if d == nil {
		t.did("receive", context.DeadlineExceeded)
	}
	return d
}

// crashConsumer receives one message, and closes the connection without settling it.
func (t *trial) crashConsumer(queue string) *amqp10.Delivery {
	d := t.receiveOne(t.bind(t.source(queue), 1))
	t.disconnect()
	return d
}

// read consumes up to the marker, and reports whether that came.
func (t *trial) read(c consumer) (taken []*amqp10.Delivery, ended bool) {
	for len(taken) < mostRead {
		d := t.receive(c)
		if d == nil || !t.did("accept a message", c.link.Accept(t.ctx, d)) {
			break
		}
		if labelOf(d.Message) == marker {
			ended = true
			break
		}
		taken = append(taken, d)
	}
	if !t.over() {
		t.transcript.add("AMQP receive from "+c.source.Name, describe(labelsOf(taken)))
	}
	return taken, ended
}

// take empties a queue.
func (t *trial) take(queue string) []*amqp10.Delivery {
	t.send(t.queue(queue), labelled(marker, nil))
	c := t.bind(t.source(queue), readAhead)
	taken, ended := t.read(c)
	if !ended {
		t.did("read a queue to its end", context.DeadlineExceeded)
	}
	t.leave(c)
	return taken
}

// expect fails unless the deliveries have just these labels.
func (t *trial) expect(who string, taken []*amqp10.Delivery, want ...string) {
	if got := labelsOf(taken); !slices.Equal(got, want) {
		t.fail("%s got %s, and should have got %s", who, describe(got), describe(want))
	}
}

func labelsOf(taken []*amqp10.Delivery) (labels []string) {
	for _, d := range taken {
		labels = append(labels, labelOf(d.Message))
	}
	return labels
}

func describe(labels []string) string {
	const shown = 10
	if len(labels) == 0 {
		return "nothing"
	}
	var quoted []string
	for _, label := range labels {
		quoted = append(quoted, fmt.Sprintf("%.30q", label))
	}
	return "[" + prose.Join(quoted, " ", shown) + "]"
}
