//go:build e2e

package e2e

import (
	"net"
	"net/url"
	"sync"
	"testing"
	"time"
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
}

func newProxy(t testing.TB, backend string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &proxy{address: listener.Addr().String()}
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		check(t, listener.Close())
		p.set(down)
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", backend)
			p.mu.Lock()
			if p.conns = append(p.conns, client); err != nil {
				_ = client.Close()
			} else {
				p.conns = append(p.conns, server)
				go p.pump(client, server)
				go p.pump(server, client)
			}
			p.mu.Unlock()
		}
	}()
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

func (p *proxy) pump(from, to net.Conn) {
	defer from.Close()
	defer to.Close()
	for buffer := make([]byte, 16<<10); ; {
		n, err := from.Read(buffer)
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
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *proxy) set(w weather) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.weather = w; w == down {
		for _, conn := range p.conns {
			_ = conn.Close() // it may be closed already
		}
		p.conns = nil
	}
	p.changed.Broadcast()
}
