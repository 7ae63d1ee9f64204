// Package amqpserver serves a broker's Message VPNs over AMQP 1.0. As on
// Solace, the port that a client dials picks its VPN.
package amqpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

const (
	defaultPatience = time.Minute
	// acceptPause keeps a listener that is out of file descriptors from spinning.
	acceptPause = 100 * time.Millisecond
)

// Options configures a Server.
type Options struct {
	Host string
	// Patience is how long a peer may take to open a connection, or not read. Zero means a minute.
	Patience time.Duration
	Logger   *slog.Logger // required
}

// Server listens for each VPN that asks it to. It implements broker.Service.
type Server struct {
	opts    Options
	ctx     context.Context // ends every connection
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	listeners map[*broker.VPN]net.Listener
}

// New returns a Server that listens nowhere yet.
func New(opts Options) *Server {
	opts.Patience = cmp.Or(opts.Patience, defaultPatience)
	ctx, cancel := context.WithCancel(context.Background())
	return &Server{opts: opts, ctx: ctx, cancel: cancel, listeners: map[*broker.VPN]net.Listener{}}
}

// Host returns the host that the server listens on.
func (s *Server) Host() string { return s.opts.Host }

// Serve moves the listener of vpn to port. Connections that are open stay so.
func (s *Server) Serve(vpn *broker.VPN, port int64) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	if port == 0 {
		s.stopListening(vpn)
		return 0, nil
	}
	if current := s.listeners[vpn]; current != nil && portOf(current) == port {
		return port, nil
	}
	if port == broker.AnyPort {
		port = 0
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(s.opts.Host, strconv.FormatInt(port, 10)))
	if err != nil {
		return 0, fmt.Errorf("AMQP: %w", err)
	}
	s.stopListening(vpn)
	s.listeners[vpn] = listener
	s.running.Go(func() { s.accept(listener, vpn) })
	return portOf(listener), nil
}

// Close drops every listener and connection and waits for their goroutines.
func (s *Server) Close() {
	s.mu.Lock()
	s.cancel()
	for vpn := range s.listeners {
		s.stopListening(vpn)
	}
	s.mu.Unlock()
	s.running.Wait()
}

// stopListening needs s.mu.
func (s *Server) stopListening(vpn *broker.VPN) {
	listener := s.listeners[vpn]
	if listener == nil {
		return
	}
	delete(s.listeners, vpn)
	if err := listener.Close(); err != nil {
		s.opts.Logger.Warn("closing AMQP listener", "vpn", vpn.Name(), "error", err)
	}
}

func (s *Server) accept(listener net.Listener, vpn *broker.VPN) {
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.opts.Logger.Warn("accepting AMQP connection", "vpn", vpn.Name(), "error", err)
			time.Sleep(acceptPause)
		case vpn.Booting():
			abort(socket)
		default:
			s.running.Go(func() { newConn(socket, vpn, s.opts).serve(s.ctx) })
		}
	}
}

func portOf(listener net.Listener) int64 { return int64(listener.Addr().(*net.TCPAddr).Port) }

// abort resets a connection instead of closing it in good order.
func abort(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // the peer is turned away all the same
	}
	_ = socket.Close()
}
