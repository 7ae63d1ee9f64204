// Package sandbox is an in-memory stand-in for a Solace broker, for rehearsal
// and CI. It serves AMQP 1.0 and SEMP v2 over real sockets, and follows Solace's
// documented rules and defaults. docs/sandbox.md lists its limits and guesses.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"

	"github.com/topicbridge/topicbridge/internal/sandbox/amqpserver"
	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/sempserver"
)

const freeLoopbackPort = "127.0.0.1:0"

// The limits of a default Solace broker, over all its Message VPNs.
const (
	DefaultEndpoints     = 100
	DefaultSubscriptions = 50_000
	DefaultSpoolMB       = 1500
)

// The most that SEMP can allow, for a sandbox that is to stand for no broker in particular.
const (
	MostEndpoints     = broker.MaxEndpoints
	MostSubscriptions = math.MaxUint32
)

// Manager is a SEMP user.
type Manager = sempserver.Manager

// Access is an access level of a Manager.
type Access = sempserver.Access

// The access levels.
const (
	NoAccess    = sempserver.NoAccess
	ReadOnly    = sempserver.ReadOnly
	MeshManager = sempserver.MeshManager
	ReadWrite   = sempserver.ReadWrite
	Admin       = sempserver.Admin
)

// Options configures a Sandbox. The zero value is ready to use.
type Options struct {
	// AMQPAddr and SEMPAddr are where to listen. Empty means 127.0.0.1 with a free port.
	AMQPAddr, SEMPAddr string
	// KeepNewest, when positive, makes each endpoint keep only that many waiting
	// messages, and drop its oldest rather than refuse one for lack of room.
	KeepNewest int
	// MaxBytes, MaxEndpoints and MaxSubscriptions bound the whole broker. Zero
	// means the limit of a default one.
	MaxBytes, MaxEndpoints, MaxSubscriptions int64
	// Managers are the SEMP users, by name. With none, anybody is an administrator.
	Managers map[string]Manager
	// CheckLogins makes a VPN whose authenticationBasicType is "internal" admit
	// only an enabled username with its password.
	CheckLogins bool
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
	if opts.KeepNewest < 0 || min(opts.MaxBytes, opts.MaxEndpoints, opts.MaxSubscriptions) < 0 {
		return nil, errors.New("sandbox: KeepNewest and the limits must not be negative")
	}
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(opts.AMQPAddr, freeLoopbackPort))
	if err != nil {
		return nil, fmt.Errorf("sandbox: AMQP address: %w", err)
	}
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))

	s := &Sandbox{amqp: amqpserver.New(amqpserver.Options{Host: hostOf(addr), Logger: log})}
	s.broker = broker.New(broker.Options{
		KeepNewest: opts.KeepNewest,
		Limits: broker.Limits{
			Endpoints:     cmp.Or(opts.MaxEndpoints, DefaultEndpoints),
			Subscriptions: cmp.Or(opts.MaxSubscriptions, DefaultSubscriptions),
			Bytes:         cmp.Or(opts.MaxBytes, DefaultSpoolMB<<20),
		},
		CheckLogins: opts.CheckLogins,
		Service:     s.amqp,
	})
	s.amqpAddr, err = s.addVPN(broker.DefaultName, cmp.Or(int64(addr.Port), broker.AnyPort))
	if err == nil {
		s.semp, err = sempserver.Listen(cmp.Or(opts.SEMPAddr, freeLoopbackPort), s.broker, opts.Managers, log)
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

// HoldSpool makes the sandbox answer as a broker does while it boots, until release is called:
// SEMP says that the spool is not available, and the AMQP ports abort new connections.
func (s *Sandbox) HoldSpool() (release func()) {
	s.broker.SetBooting(true)
	return func() { s.broker.SetBooting(false) }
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
