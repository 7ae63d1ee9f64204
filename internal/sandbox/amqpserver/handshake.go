package amqpserver

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

// minHeartbeat keeps a peer with an absurd idle time-out from making us spin.
const minHeartbeat = 5 * time.Millisecond

// handshake takes the connection through SASL, if the peer wants it, to open.
// Like Solace it asks for no heartbeats, so from then on a peer may be silent for ever.
func (c *conn) handshake() error {
	if err := c.socket.SetReadDeadline(time.Now().Add(c.patience)); err != nil {
		return err
	}
	if err := c.negotiate(); err != nil {
		return err
	}
	return c.socket.SetReadDeadline(time.Time{})
}

func (c *conn) negotiate() error {
	header, err := c.reader.ReadHeader()
	if err != nil {
		return err
	}
	var refusal error
	switch header {
	case wire.SASLHeader:
		credentials, err := c.readCredentials()
		if err != nil {
			return err
		}
		c.client, refusal = c.vpn.Login(credentials, c.bell.evict)
		// A profile without guaranteed messaging logs in and is closed afterwards.
		failed := refusal != nil && !errors.Is(refusal, broker.ErrGuaranteedOff)
		if err := c.writeNow("", &wire.SASLOutcome{Failed: failed}); err != nil || failed {
			return errors.Join(refusal, err)
		}
		if header, err = c.reader.ReadHeader(); err != nil {
			return err
		}
	case wire.AMQPHeader:
		c.client, refusal = c.vpn.Login(broker.Credentials{}, c.bell.evict)
	}
	if err := c.writeNow(wire.AMQPHeader); err != nil {
		return err
	}
	if header != wire.AMQPHeader {
		return fmt.Errorf("protocol header %q is not that of AMQP 1.0", header)
	}
	return c.open(refusal)
}

// readCredentials returns none for ANONYMOUS.
func (c *conn) readCredentials() (none broker.Credentials, _ error) {
	offer := &wire.SASLMechanisms{Mechanisms: []string{"PLAIN", "ANONYMOUS"}}
	if err := c.writeNow(wire.SASLHeader, offer); err != nil {
		return none, err
	}
	frame, err := c.reader.ReadFrame()
	if err != nil {
		return none, err
	}
	if choice, ok := frame.Body.(*wire.SASLInit); ok {
		if choice.Mechanism == "ANONYMOUS" {
			return none, nil
		}
		// PLAIN's response is an identity to act for, the username and the password.
		parts := strings.SplitN(string(choice.Response), "\x00", 3)
		if choice.Mechanism == "PLAIN" && len(parts) == 3 {
			return broker.Credentials{Username: parts[1], Password: parts[2]}, nil
		}
	}
	return none, errors.Join(errors.New("unusable SASL response"), c.writeNow("", &wire.SASLOutcome{Failed: true}))
}

// open exchanges open frames, and closes at once if the login was refused.
func (c *conn) open(refusal error) error {
	frame, err := c.reader.ReadFrame()
	if err != nil {
		return err
	}
	ours := &wire.Open{
		ContainerID:  "topicbridge-sandbox",
		MaxFrameSize: wire.MaxFrameSize,
		ChannelMax:   channelMax,
		Capabilities: []string{"ANONYMOUS-RELAY", "APACHE.ORG:SELECTOR"},
		Properties:   map[string]string{"platform": "topicbridge sandbox"},
	}
	theirs, ok := frame.Body.(*wire.Open)
	var problem *wire.Error
	switch {
	case !ok:
		problem = wire.Errorf(wire.IllegalState, "the first frame must be open")
	case theirs.MaxFrameSize < wire.MinFrameSize:
		problem = wire.Errorf(wire.InvalidField, "max-frame-size is below %d", wire.MinFrameSize)
	case errors.Is(refusal, broker.ErrGuaranteedOff):
		problem = wire.Errorf(wire.NotImplemented, "%v", refusal)
	case refusal != nil:
		problem = wire.Errorf(wire.UnauthorizedAccess, "%v", refusal)
	}
	if problem != nil {
		return errors.Join(problem, c.writeNow("", ours, &wire.Close{Error: problem}))
	}
	c.frameSize = int(min(theirs.MaxFrameSize, wire.BufferSize))
	if theirs.IdleTimeout > 0 {
		c.heartbeat = max(theirs.IdleTimeout/2, minHeartbeat)
	}
	return c.writeNow("", ours)
}

// writeNow writes a protocol header, if any, and frames, before the writer has started.
func (c *conn) writeNow(header string, bodies ...wire.Body) error {
	buf := []byte(header)
	for _, body := range bodies {
		buf = wire.AppendFrame(buf, wire.Frame{Body: body})
	}
	return c.write(buf)
}
