//go:build e2e

package e2e

import (
	"bytes"
	byteorder "encoding/binary"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

// weather is what a proxy does to its connections.
type weather int

const (
	fair    weather = iota
	down            // connections are cut, and new ones closed at once
	stalled         // nothing passes, and nothing is reset
	slow
)

// proxy stands between the bridge and a broker on loopback.
type proxy struct {
	address string
	mu      sync.Mutex
	changed *sync.Cond
	weather weather
	conns   []net.Conn
	// rewrite, if set, replaces each AMQP 1.0 frame from the backend.
	rewrite atomic.Pointer[func(frame []byte) []byte]
}

func newProxy(t testing.TB, backend string) *proxy { return newFramedProxy(t, backend, false) }

func newFramedProxy(t testing.TB, backend string, framed bool) *proxy {
	p := new(proxy)
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() { p.set(down) })
	relay := func(client, server net.Conn) {
		p.mu.Lock()
		p.conns = append(p.conns, client, server)
		p.mu.Unlock()
		go p.pump(client, server, false)
		p.pump(server, client, framed)
	}
	p.address = serveTCP(t, func(client net.Conn) { connectTo(backend, client, relay) })
	return p
}

// proxyURL puts a proxy before the host of *address.
func proxyURL(t testing.TB, address *string) (p *proxy) {
	*address = editURL(t, *address, func(u *url.URL) {
		p = newProxy(t, u.Host)
		u.Host = p.address
	})
	return p
}

func (p *proxy) pump(from, to net.Conn, framed bool) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 16<<10); ; {
		data, err := p.read(from, buffer, framed)
		p.mu.Lock()
		for p.weather == stalled {
			p.changed.Wait()
		}
		now := p.weather
		p.mu.Unlock()
		if now == slow {
			<-time.After(20 * time.Millisecond) // the fault itself, not a wait for anything
		}
		if err != nil || now == down {
			return
		}
		if _, err := to.Write(data); err != nil {
			return
		}
	}
}

func (p *proxy) read(from net.Conn, buffer []byte, framed bool) ([]byte, error) {
	if !framed {
		n, err := from.Read(buffer)
		return buffer[:n], err
	}
	const headerSize = 8
	if _, err := io.ReadFull(from, buffer[:headerSize]); err != nil || string(buffer[:4]) == "AMQP" {
		return buffer[:headerSize], err
	}
	frame := make([]byte, byteorder.BigEndian.Uint32(buffer))
	copy(frame, buffer[:headerSize])
	_, err := io.ReadFull(from, frame[headerSize:])
	if rewrite := p.rewrite.Load(); rewrite != nil && err == nil {
		frame = (*rewrite)(frame)
	}
	return frame, err
}

func (p *proxy) set(w weather) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.weather = w
	if w == down {
		for _, conn := range p.conns {
			_ = conn.Close() // it may be closed already
		}
		p.conns = nil
	}
	p.changed.Broadcast()
}

// connections counts those made since the proxy was last down.
func (p *proxy) connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.conns) / 2 // it keeps both ends
}

// editFrames has the proxy pass each frame that the sandbox sends through edit.
func editFrames(link *proxy, edit func(wire.Body) wire.Body) {
	rewrite := func(raw []byte) []byte {
		frame, err := wire.NewReader(bytes.NewReader(raw)).ReadFrame()
		if err != nil {
			return raw
		}
		switch frame.Body.(type) {
		case *wire.Disposition, *wire.Flow:
			frame.Body = edit(frame.Body)
			return wire.AppendFrame(nil, frame)
		}
		return raw
	}
	link.rewrite.Store(&rewrite)
}

// withholdCredit has the target seem to give senders no credit, until relent is called.
func withholdCredit(link *proxy) (relent func()) {
	var generous atomic.Bool
	editFrames(link, func(body wire.Body) wire.Body {
		if flow, ok := body.(*wire.Flow); ok && flow.LinkCredit != nil && !generous.Load() {
			*flow.LinkCredit = 0
		}
		return body
	})
	return func() { generous.Store(true) }
}
