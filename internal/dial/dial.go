// Package dial makes the connections that the AMQP clients speak over.
package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

// First tries the nodes in order, and returns the first connection that is made, or else every failure.
func First[Node, Conn any](nodes []Node, connect func(Node) (*Conn, error)) (*Conn, error) {
	var failures []error
	for _, node := range nodes {
		conn, err := connect(node)
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// Socket connects over TCP, and makes a TLS handshake if there is a config for that. Closing
// the socket cuts the stream without waiting for the peer, whom the errors call by that name.
func Socket(ctx context.Context, peer, address string, config *tls.Config) (socket, stream net.Conn, err error) {
	socket, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reach %s at %s: %w", peer, address, err)
	}
	if config == nil {
		return socket, socket, nil
	}
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, fmt.Errorf("TLS with %s at %s: %w", peer, address, err)
	}
	return socket, secured, nil
}
