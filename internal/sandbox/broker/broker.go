// Package broker holds the sandbox's state: Message VPNs, their endpoints and
// clients, and the messages between them. It knows no protocol.
//
// One mutex guards everything. Exported methods take it and unexported ones
// expect it held. Callbacks run under it, so they must not block or call back in.
package broker

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// DefaultName names the VPN, username and profiles that always exist.
const DefaultName = "default"

// AnyPort is the AMQP port of a VPN that lets the Service pick a free one.
const AnyPort = -1

// Service puts VPNs on the network.
type Service interface {
	// Serve makes port the only one on which vpn takes clients, and returns it
	// with AnyPort resolved. Port 0 means none. On error nothing has changed.
	Serve(vpn *VPN, port int64) (int64, error)
}

// Options configures a Broker.
type Options struct {
	KeepNewest int // positive: endpoints drop their oldest beyond this many, or when out of room
	Limits     Limits
	// CheckLogins holds clients to their username's password and enabled flag, in the VPNs that authenticate them internally.
	CheckLogins bool
	Service     Service
}

// Broker is a set of Message VPNs that share a memory budget.
type Broker struct {
	// VPNs holds each Message VPN's settings.
	VPNs *Table[VPNConfig]

	opts    Options
	booting atomic.Bool
	mu      sync.Mutex
	vpns    map[string]*VPN
	memory  int64
	lastID  uint64
	clock   *clock
	matches []*endpoint // scratch space for routing
}

// New returns a Broker with no VPNs. Close it to stop its timers.
func New(opts Options) *Broker {
	b := &Broker{opts: opts, vpns: map[string]*VPN{}}
	b.VPNs = newTable(&b.mu, "Message VPN", b.applyVPN, b.dropVPN)
	b.clock = startClock(&b.mu)
	return b
}

// Close stops the timers. It may be called more than once.
func (b *Broker) Close() { b.clock.stop() }

// SetBooting makes the broker turn newcomers away, as while its spool starts.
func (b *Broker) SetBooting(booting bool) { b.booting.Store(booting) }

// Booting reports what SetBooting last set.
func (b *Broker) Booting() bool { return b.booting.Load() }

// VPN finds a Message VPN.
func (b *Broker) VPN(name string) (*VPN, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, err := b.VPNs.get(name); err != nil {
		return nil, err
	}
	return b.vpns[name], nil
}

// EnsureVPN returns the settings of the named VPN. A missing one is first
// created on port, with everything allowed and the whole broker's limits.
func (b *Broker) EnsureVPN(name string, port int64) (VPNConfig, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.vpns[name] == nil {
		if err := b.VPNs.put(name, usableVPNConfig(port, b.opts.Limits)); err != nil {
			return VPNConfig{}, err
		}
	}
	return b.VPNs.get(name)
}

func (b *Broker) applyVPN(name string, config *VPNConfig) error {
	v := b.vpns[name]
	if v == nil {
		if err := vpnNames.check(name); err != nil {
			return err
		}
		v = newVPN(b, name)
	}
	var port int64
	if config.ServesAMQP() {
		port = config.AMQPPort
	}
	port, err := b.opts.Service.Serve(v, port)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotAllowed, err)
	}
	if port != 0 {
		config.AMQPPort = port
	}
	v.config = *config
	b.vpns[name] = v
	v.reviewClients()
	return nil
}

func (b *Broker) dropVPN(name string) error {
	if name == DefaultName {
		return fmt.Errorf("%w: the default Message VPN cannot be deleted", ErrNotAllowed)
	}
	if err := b.applyVPN(name, &VPNConfig{}); err != nil {
		return err
	}
	for _, e := range b.vpns[name].endpoints {
		e.destroy()
	}
	delete(b.vpns, name)
	return nil
}

// newID returns a number above all that it returned before.
func (b *Broker) newID() uint64 {
	b.lastID++
	return b.lastID
}
