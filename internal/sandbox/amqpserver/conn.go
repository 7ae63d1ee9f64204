package amqpserver

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

const (
	channelMax = 255
	// lingerTime is how long a peer gets to read our last frames and hang up.
	lingerTime = time.Second
)

// errPeerClosed ends a connection in good order.
var errPeerClosed = errors.New("closed by the peer")

// conn is one client connection. One goroutine reads and handles frames, and
// another writes, so that a peer that is slow to read can still be heard.
//
// Locks are taken in the order conn.mu, the broker's, doorbell.mu.
type conn struct {
	socket   net.Conn
	reader   *wire.Reader
	vpn      *broker.VPN
	log      *slog.Logger
	patience time.Duration
	bell     doorbell

	// Set by the handshake.
	client    *broker.Client
	frameSize int           // the largest frame to send
	heartbeat time.Duration // zero: the peer needs none

	mu         sync.Mutex
	written    sync.Cond // signals that out has shrunk, or closed is set
	out        []byte    // frames that await the writer
	acks       acks
	sessions   map[uint16]*session
	links      int64
	assembling int // bytes of messages that are partly received
	closed     bool
}

func newConn(socket net.Conn, vpn *broker.VPN, opts Options) *conn {
	c := &conn{
		socket:   socket,
		reader:   wire.NewReader(socket),
		vpn:      vpn,
		log:      opts.Logger.With("vpn", vpn.Name(), "peer", socket.RemoteAddr().String()),
		patience: opts.Patience,
		bell:     doorbell{rung: make(chan struct{}, 1)},
		sessions: map[uint16]*session{},
	}
	c.written.L = &c.mu
	return c
}

// serve runs the connection until either side, or ctx, ends it.
func (c *conn) serve(ctx context.Context) {
	defer c.hangUp()
	defer context.AfterFunc(ctx, c.hangUp)()
	defer func() {
		if c.client != nil {
			c.client.Logout()
		}
	}()

	err := c.handshake()
	if err == nil {
		c.log.Debug("AMQP client connected")
		var writer sync.WaitGroup
		writer.Go(c.writeLoop)
		err = c.readLoop()
		c.mu.Lock()
		c.close(err)
		c.mu.Unlock()
		writer.Wait()
	}
	if errors.Is(err, errPeerClosed) || errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) {
		c.log.Debug("AMQP client left")
	} else {
		c.log.Info("AMQP connection ended", "reason", err)
	}
	c.linger()
}

// linger lets the peer read our last frames. Closing a socket that has unread
// input would reset it and could discard them.
func (c *conn) linger() {
	c.closeWrite()
	err := c.socket.SetReadDeadline(time.Now().Add(lingerTime))
	if err == nil {
		_, err = io.Copy(io.Discard, c.socket)
	}
	c.note("awaiting the peer's hang-up", err)
}

func (c *conn) closeWrite() {
	if tcp, ok := c.socket.(*net.TCPConn); ok {
		c.note("ending output", tcp.CloseWrite())
	}
}

func (c *conn) hangUp() { c.note("closing the socket", c.socket.Close()) }

// note logs a failure on the way out, about which nothing can be done.
func (c *conn) note(step string, err error) {
	if err != nil && !errors.Is(err, net.ErrClosed) {
		c.log.Debug(step, "error", err)
	}
}

func (c *conn) readLoop() error {
	for {
		frame, err := c.reader.ReadFrame()
		if err != nil {
			return err
		}
		if err := c.receive(frame); err != nil {
			return err
		}
	}
}

func (c *conn) receive(frame wire.Frame) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Stop listening to a peer that piles up answers without reading them.
	for len(c.out) > maxUnwritten && !c.closed {
		c.bell.ring()
		c.written.Wait()
	}
	if c.closed {
		return net.ErrClosed
	}
	err := c.handle(frame)
	// Answers wait while more frames are at hand, to share one write.
	if !c.reader.HasFrame() {
		c.bell.ring()
	}
	return err
}

func (c *conn) handle(frame wire.Frame) error {
	switch body := frame.Body.(type) {
	case nil:
		return nil
	case *wire.Close:
		return errPeerClosed
	case *wire.Begin:
		return c.begin(frame.Channel, body)
	}
	s := c.sessions[frame.Channel]
	if s == nil {
		return wire.Errorf(wire.IllegalState, "channel %d has no session", frame.Channel)
	}
	return s.handle(frame.Body)
}

// close frees all that the connection holds and queues its last frame. It needs c.mu.
func (c *conn) close(reason error) {
	if c.closed {
		return
	}
	for _, s := range c.sessions {
		s.release()
	}
	c.send(0, &wire.Close{Error: connectionError(reason)})
	c.closed = true
	c.written.Broadcast()
	c.bell.ring()
}

// connectionError says what to tell the peer about the end of its connection.
func connectionError(reason error) *wire.Error {
	if amqpErr, ok := errors.AsType[*wire.Error](reason); ok {
		return amqpErr
	}
	switch {
	case errors.Is(reason, errPeerClosed):
		return nil
	case errors.Is(reason, wire.ErrMalformed):
		return wire.Errorf(wire.FramingError, "%v", reason)
	default:
		return wire.Errorf(wire.ConnectionForced, "%v", reason)
	}
}
