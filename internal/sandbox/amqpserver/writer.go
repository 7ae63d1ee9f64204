package amqpserver

import (
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

const (
	// batchSize is how many bytes of deliveries are gathered for one write.
	batchSize = 256 << 10
	// maxUnwritten is where the reader pauses for the writer. Deliveries alone never reach it.
	maxUnwritten = 4 * batchSize
)

// writeLoop writes until the connection's last frame is out or a write fails.
func (c *conn) writeLoop() {
	var beats <-chan time.Time
	if c.heartbeat > 0 {
		ticker := time.NewTicker(c.heartbeat)
		defer ticker.Stop()
		beats = ticker.C
	}
	var batch []byte
	for last := false; !last; {
		beat := false
		select {
		case <-c.bell.rung:
		case <-beats:
			beat = true
		}
		batch, last = c.gather(batch[:0])
		if beat && len(batch) == 0 {
			batch = wire.AppendFrame(batch, wire.Frame{})
		}
		if err := c.write(batch); err != nil {
			c.note("writing", err)
			c.mu.Lock()
			c.close(err)
			c.mu.Unlock()
			c.hangUp()
			return
		}
	}
	c.closeWrite()
}

// gather swaps the spare buffer for all that is ready to be written.
func (c *conn) gather(spare []byte) (batch []byte, last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.closed {
		if c.batchIsFull() {
			c.bell.ring()
			break
		}
		l, eviction := c.bell.next()
		if eviction != nil {
			c.close(eviction)
		} else if l == nil {
			break
		} else {
			l.pump()
		}
	}
	c.flushAcks()
	batch, c.out = c.out, spare
	c.written.Broadcast()
	return batch, c.closed
}

func (c *conn) batchIsFull() bool { return len(c.out) >= batchSize }

func (c *conn) write(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if err := c.socket.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
		return err
	}
	_, err := c.socket.Write(p)
	return err
}

// send queues a frame. Like the rest of this file's methods below, it needs c.mu.
func (c *conn) send(channel uint16, body wire.Body) {
	c.flushAcks() // they must not trail the detach or end that they precede
	c.out = wire.AppendFrame(c.out, wire.Frame{Channel: channel, Body: body})
}

// acks is a run of accepted deliveries that one disposition will report.
type acks struct {
	channel      uint16
	first, count uint32
}

func (c *conn) accept(channel uint16, deliveryID uint32) {
	if a := &c.acks; a.count > 0 && a.channel == channel && a.first+a.count == deliveryID && deliveryID != 0 {
		a.count++ // but not across the wrap to 0, which some peers cannot follow
		return
	}
	c.flushAcks()
	c.acks = acks{channel: channel, first: deliveryID, count: 1}
}

func (c *conn) flushAcks() {
	a := c.acks
	if a.count == 0 {
		return
	}
	c.acks = acks{}
	c.send(a.channel, &wire.Disposition{
		Role: wire.Receiver, First: a.first, Last: a.first + a.count - 1, Settled: true, Outcome: wire.Accepted,
	})
}
