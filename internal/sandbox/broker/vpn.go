package broker

import (
	"fmt"

	"github.com/topicbridge/topicbridge/internal/sandbox/topic"
)

// VPN is a Message VPN: a namespace of topics, endpoints and clients.
type VPN struct {
	Queues         *Table[EndpointConfig]
	TopicEndpoints *Table[EndpointConfig]
	Usernames      *Table[UsernameConfig]
	ClientProfiles *Table[ClientProfileConfig]
	ACLProfiles    *Table[ACLProfileConfig]

	broker    *Broker
	name      string
	config    VPNConfig
	endpoints map[EndpointID]*endpoint
	acls      map[string]*acl
	clients   map[*Client]struct{}

	subscriptions     topic.Index[*endpoint]
	exceptions        topic.Index[*endpoint]
	subscriptionCount int64
	spooled           int64 // bytes, counting a message once however many endpoints hold it
}

func newVPN(b *Broker, name string) *VPN {
	v := &VPN{
		broker:    b,
		name:      name,
		endpoints: map[EndpointID]*endpoint{},
		acls:      map[string]*acl{},
		clients:   map[*Client]struct{}{},
	}
	v.Queues = v.newEndpointTable(Queue, "queue")
	v.TopicEndpoints = v.newEndpointTable(TopicEndpoint, "topic endpoint")
	v.initAccess()
	return v
}

// Name returns the VPN's name.
func (v *VPN) Name() string { return v.name }

// Booting reports whether its broker is.
func (v *VPN) Booting() bool { return v.broker.Booting() }

// DeleteMessages drops the messages of an endpoint that no consumer holds.
func (v *VPN) DeleteMessages(id EndpointID) error {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	e, err := v.endpoint(id)
	if err != nil {
		return err
	}
	e.purge()
	return nil
}

// Endpoints returns Queues or TopicEndpoints.
func (v *VPN) Endpoints(kind EndpointKind) *Table[EndpointConfig] {
	if kind == Queue {
		return v.Queues
	}
	return v.TopicEndpoints
}

func (v *VPN) endpoint(id EndpointID) (*endpoint, error) {
	if _, err := v.Endpoints(id.Kind).get(id.Name); err != nil {
		return nil, err
	}
	return v.endpoints[id], nil
}

func (v *VPN) newEndpointTable(kind EndpointKind, noun string) *Table[EndpointConfig] {
	apply := func(name string, config *EndpointConfig) error {
		return v.applyEndpoint(EndpointID{kind, name}, *config)
	}
	drop := func(name string) error {
		v.endpoints[EndpointID{kind, name}].destroy()
		return nil
	}
	return newTable(&v.broker.mu, noun, apply, drop)
}

func (v *VPN) applyEndpoint(id EndpointID, config EndpointConfig) error {
	if config.Partitions > 0 && config.AccessType == Exclusive {
		return fmt.Errorf("%w: only a non-exclusive queue can have partitions", ErrNotAllowed)
	}
	if e := v.endpoints[id]; e != nil {
		e.config = config
		e.dispatch()
		return nil
	}
	if err := checkEndpointName(id); err != nil {
		return err
	}
	_, err := v.addEndpoint(id, config)
	return err
}

func (v *VPN) addEndpoint(id EndpointID, config EndpointConfig) (*endpoint, error) {
	if err := v.roomForEndpoint(); err != nil {
		return nil, err
	}
	e := &endpoint{vpn: v, id: id, config: config}
	e.subscriptions = newTable(&v.broker.mu, "subscription", e.subscribe, e.unsubscribe)
	v.endpoints[id] = e
	v.Endpoints(id.Kind).store(id.Name, config)
	return e, nil
}
