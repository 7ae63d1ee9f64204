package unconvertible

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/topicbridge/topicbridge/internal/sections"
)

const (
	// frameHeader is also the length of a protocol header, which starts with "AMQP".
	frameHeader = 8
	maxFrame    = 1 << 16
)

var transferStart = []byte{0x00, 0x53, 0x14}

// payloadConn keeps what RabbitMQ transfers from the client library, which gets empty
// messages. At one that it could not decode, it would close the link.
type payloadConn struct {
	net.Conn
	unread []byte // of the last frame

	mu      sync.Mutex
	payload []byte
}

// take returns what has been transferred since the last call.
func (c *payloadConn) take() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	payload := c.payload
	c.payload = nil
	return payload
}

func (c *payloadConn) Read(p []byte) (n int, err error) {
	if len(c.unread) == 0 {
		c.unread, err = c.readFrame()
	}
	n = copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, err
}

func (c *payloadConn) readFrame() ([]byte, error) {
	frame := make([]byte, frameHeader)
	if _, err := io.ReadFull(c.Conn, frame); err != nil {
		return nil, err
	}
	if bytes.HasPrefix(frame, []byte("AMQP")) {
		return frame, nil
	}
	size, bodyAt := binary.BigEndian.Uint32(frame), 4*uint32(frame[4])
	if size > maxFrame || bodyAt < frameHeader || bodyAt > size {
		return nil, fmt.Errorf("% x is no header of a frame", frame)
	}
	frame = append(frame, make([]byte, size-frameHeader)...)
	if _, err := io.ReadFull(c.Conn, frame[frameHeader:]); err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(frame[bodyAt:], transferStart) {
		return frame, nil
	}
	_, payload, _ := sections.Cut(frame[bodyAt:]) // the library refuses a transfer that is not whole
	c.mu.Lock()
	defer c.mu.Unlock()
	c.payload = append(c.payload, payload...)
	frame = frame[:len(frame)-len(payload)]
	binary.BigEndian.PutUint32(frame, uint32(len(frame)))
	return frame, nil
}
