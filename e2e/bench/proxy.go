package main

import (
	"io"
	"net"
)

// stallAfter is enough for the handshake and the first few hundred messages.
const stallAfter = 64 * kib

// startStallingProxy returns a loopback address that leads to upstream. Each connection stops
// forwarding after stallAfter bytes from the client, but stays open.
func (l *lab) startStallingProxy(upstream string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	closed := make(chan struct{})
	l.onClose(func() {
		_ = listener.Close()
		close(closed)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go forwardThenStall(client, upstream, closed)
		}
	}()
	return listener.Addr().String(), nil
}

func forwardThenStall(client net.Conn, upstream string, closed <-chan struct{}) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	if _, err := io.CopyN(server, client, stallAfter); err == nil {
		<-closed
	}
}
