//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/devbroker"
)

// These give addresses on loopback, and put proxies before them.

func closedPort(t testing.TB) string {
	t.Helper()
	port, err := devbroker.FreePort()
	check(t, err)
	return fmt.Sprint("127.0.0.1:", port)
}

func editURL(t testing.TB, text string, edit func(*url.URL)) string {
	t.Helper()
	u, err := url.Parse(text)
	check(t, err)
	edit(u)
	return u.String()
}

// serveTCP listens until the test ends, and calls serve for each connection.
func serveTCP(t testing.TB, serve func(client net.Conn)) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

// interpose points a URL at a proxy before its host. relay serves each connection, and both ends
// are closed when it returns.
func interpose(t testing.TB, address *string, relay func(client, server net.Conn)) {
	t.Helper()
	*address = editURL(t, *address, func(u *url.URL) {
		backend := u.Host
		u.Host = serveTCP(t, func(client net.Conn) { connectTo(backend, client, relay) })
	})
}

func connectTo(backend string, client net.Conn, relay func(client, server net.Conn)) {
	defer client.Close()
	server, err := net.Dial("tcp", backend)
	if err != nil {
		return
	}
	defer server.Close()
	relay(client, server)
}

// forward copies until either end hangs up, and then hangs up on the receiver.
func forward(to net.Conn, from io.Reader) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
