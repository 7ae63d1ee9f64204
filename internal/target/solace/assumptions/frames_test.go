package assumptions

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

// passage is one AMQP connection through the proxy.
type passage struct {
	*stage
	client, server net.Conn

	// turn keeps the two directions apart.
	turn     sync.Mutex
	username string
	// sent holds what the client has published, by delivery.
	sent    map[uint32]*amqp.Message
	current uint32
	partial []byte
	// continued is set in the middle of a delivery to the client.
	continued bool
}

func (s *stage) listenForAMQP() (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	var running sync.WaitGroup
	s.t.Cleanup(func() {
		listener.Close()
		s.sandbox.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", s.sandbox.AMQPAddr())
			if err != nil {
				client.Close()
				continue
			}
			p := &passage{stage: s, client: client, server: server, sent: map[uint32]*amqp.Message{}}
			running.Go(func() { p.pump(client, server, p.fromClient) })
			running.Go(func() { p.pump(server, client, p.fromServer) })
		}
	})
	return listener.Addr().String()
}

func (p *passage) cut() {
	p.client.Close()
	p.server.Close()
}

// pump passes frames on as the handler returns them.
func (p *passage) pump(from, to net.Conn, handle func(f wire.Frame, raw []byte) []byte) {
	defer p.cut()
	var undecoded bytes.Buffer
	decoder := wire.NewReader(&undecoded)
	for {
		raw := make([]byte, len(wire.AMQPHeader))
		if _, err := io.ReadFull(from, raw); err != nil {
			return
		}
		if !bytes.HasPrefix(raw, []byte("AMQP")) {
			rest := make([]byte, int(binary.BigEndian.Uint32(raw))-len(raw))
			if _, err := io.ReadFull(from, rest); err != nil {
				return
			}
			raw = append(raw, rest...)
			undecoded.Write(raw)
			frame, err := decoder.ReadFrame()
			if err != nil {
				p.t.Errorf("the proxy cannot read a frame: %v", err)
				return
			}
			p.turn.Lock()
			raw = handle(frame, raw)
			p.turn.Unlock()
		}
		if _, err := to.Write(raw); err != nil {
			return
		}
	}
}

func (p *passage) fromClient(f wire.Frame, raw []byte) []byte {
	switch body := f.Body.(type) {
	case *wire.SASLInit:
		p.username = strings.Split(string(body.Response), "\x00")[1]
	case *wire.Attach:
		if p.binding != nil && body.Role == wire.Receiver {
			p.binding(p.stage, body)
			return wire.AppendFrame(nil, f)
		}
	case *wire.Transfer:
		if p.publish(body) {
			return wire.AppendFrame(nil, f)
		}
	}
	return raw
}

// publish reports whether it has changed the transfer, which it can only if that is a whole message.
func (p *passage) publish(t *wire.Transfer) bool {
	whole := len(p.partial) == 0
	if whole {
		p.current = *t.DeliveryID
	}
	p.partial = append(p.partial, t.Payload...)
	if t.More {
		return false
	}
	m := p.decode(p.partial)
	p.sent[p.current], p.partial = m, nil
	p.mu.Lock()
	p.published++
	p.mu.Unlock()
	if p.publishing == nil || !whole {
		return false
	}
	p.publishing(p, m)
	t.Payload = p.encode(m)
	return true
}

func (p *passage) fromServer(f wire.Frame, raw []byte) []byte {
	switch body := f.Body.(type) {
	case nil:
		if p.silent {
			return nil
		}
	case *wire.Attach:
		if p.bound != nil && body.Role == wire.Sender && body.Source != nil {
			p.bound(p.stage, body)
		}
	case *wire.Disposition:
		if p.refusing != nil && body.Outcome == wire.Rejected {
			p.refusing(p, p.sent[body.First], body)
			return wire.AppendFrame(nil, f)
		}
	case *wire.Transfer:
		whole := !p.continued && !body.More
		p.continued = body.More
		if p.delivering != nil && whole {
			m := p.decode(body.Payload)
			p.delivering(m)
			body.Payload = p.encode(m)
			return wire.AppendFrame(nil, f)
		}
	}
	return raw
}

// decode gives every message a header and properties.
func (p *passage) decode(encoded []byte) *amqp.Message {
	m := &amqp.Message{Header: new(amqp.MessageHeader), Properties: new(amqp.MessageProperties)}
	if err := m.UnmarshalBinary(encoded); err != nil {
		p.t.Errorf("the proxy cannot read a message: %v", err)
	}
	return m
}

func (p *passage) encode(m *amqp.Message) []byte {
	encoded, err := m.MarshalBinary()
	if err != nil {
		p.t.Errorf("the proxy cannot write a message: %v", err)
	}
	return encoded
}
