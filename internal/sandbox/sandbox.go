// Package sandbox is an in-memory stand-in for a Solace broker, for rehearsal
// and CI. It serves AMQP 1.0 and SEMP v2 over real sockets, and follows Solace's
// documented rules and defaults. docs/sandbox.md lists its limits and guesses.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"

	"github.com/topicbridge/topicbridge/internal/sandbox/amqpserver"
	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/sempserver"
)

const (
	freeLoopbackPort = "127.0.0.1:0"
	defaultMaxBytes  = 512 << 20
)

// Options configures a Sandbox. The zero value is ready to use.
type Options struct {
	// AMQPAddr and SEMPAddr are where to listen. Empty means 127.0.0.1 with a free port.
	AMQPAddr, SEMPAddr string
	// KeepNewest, when positive, makes each endpoint keep only that many waiting
	// messages, and drop its oldest rather than refuse one for lack of room.
	KeepNewest int
	// MaxBytes bounds all spooled bytes; 0 means 512 MiB. Beyond it publishes
	// are rejected.
	MaxBytes int64
	// Logger receives connection events, and the causes of refusals. Nil means silence.
	Logger *slog.Logger
}

// Sandbox is a running stand-in broker. Its methods are safe for concurrent use.
type Sandbox struct {
	broker   *broker.Broker
	amqp     *amqpserver.Server
	semp     *sempserver.Server
	amqpAddr string
}

// Start listens on both addresses, with the Message VPN "default" ready to use.
func Start(opts Options) (*Sandbox, error) {
	if opts.KeepNewest < 0 || opts.MaxBytes < 0 {
		return nil, errors.New("sandbox: KeepNewest and MaxBytes must not be negative")
	}
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(opts.AMQPAddr, freeLoopbackPort))
	if err != nil {
		return nil, fmt.Errorf("sandbox: AMQP address: %w", err)
	}
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))

	s := &Sandbox{amqp: amqpserver.New(amqpserver.Options{Host: hostOf(addr), Logger: log})}
	s.broker = broker.New(broker.Options{
		KeepNewest: opts.KeepNewest,
		MaxBytes:   cmp.Or(opts.MaxBytes, defaultMaxBytes),
		Service:    s.amqp,
	})
	s.amqpAddr, err = s.addVPN(broker.DefaultName, cmp.Or(int64(addr.Port), broker.AnyPort))
	if err == nil {
		s.semp, err = sempserver.Listen(cmp.Or(opts.SEMPAddr, freeLoopbackPort), s.broker, log)
	}
	if err != nil {
		s.amqp.Close()
		s.broker.Close()
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	return s, nil
}

// AMQPAddr returns the host:port of the Message VPN "default".
func (s *Sandbox) AMQPAddr() string { return s.amqpAddr }

// SEMPAddr returns the host:port of the SEMP API.
func (s *Sandbox) SEMPAddr() string { return s.semp.Addr() }

// AddVPN creates a usable Message VPN on a free port of the same host and
// returns its AMQP address. For an existing VPN it returns that one's address,
// or an error if SEMP has left it without a listener.
func (s *Sandbox) AddVPN(name string) (amqpAddr string, err error) {
	amqpAddr, err = s.addVPN(name, broker.AnyPort)
	if err != nil {
		return "", fmt.Errorf("sandbox: %w", err)
	}
	return amqpAddr, nil
}

// Close drops every connection and message, and waits for every goroutine.
// Calling it again does nothing.
func (s *Sandbox) Close() error {
	err := s.semp.Close()
	s.amqp.Close()
	s.broker.Close()
	return err
}

func (s *Sandbox) addVPN(name string, port int64) (string, error) {
	config, err := s.broker.EnsureVPN(name, port)
	if err != nil {
		return "", fmt.Errorf("add VPN %q: %w", name, err)
	}
	if !config.ServesAMQP() {
		return "", fmt.Errorf("VPN %q exists but does not serve AMQP", name)
	}
	return net.JoinHostPort(s.amqp.Host(), strconv.FormatInt(config.AMQPPort, 10)), nil
}

// hostOf returns the host part of addr, which is empty for all interfaces.
func hostOf(addr *net.TCPAddr) string {
	return (&net.IPAddr{IP: addr.IP, Zone: addr.Zone}).String()
}
