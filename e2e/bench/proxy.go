package main

import (
	"io"
	"net"
)

// startStallingProxy returns a loopback address that leads to upstream. Each connection stops
// forwarding after stallAfter bytes from the client, but stays open.
func (l *lab) startStallingProxy(upstream string, stallAfter int64) (string, error) {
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
			go forwardThenStall(client, upstream, stallAfter, closed)
		}
	}()
	return listener.Addr().String(), nil
}

func forwardThenStall(client net.Conn, upstream string, stallAfter int64, closed <-chan struct{}) {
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
