package locate

import (
	"math"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/config"
)

// managementOffset leads from an AMQP port to its management port: from 5672 to 15672, and by custom from 5673 to 15673.
const managementOffset = 10_000

// A guess is sent the password, so there are few. They stay on the given host, and never go from TLS to none.

func managementGuesses(amqp config.Address) []config.Address {
	beside := amqp.PortNumber() + managementOffset
	if amqp.Secure() {
		const hosted = 443 // as on Amazon MQ and CloudAMQP
		return atPorts(amqp, "https", beside, hosted)
	}
	return atPorts(amqp, "http", beside)
}

// amqpGuesses takes the ports that the node listens on, unless they are mapped to others, as in a container.
func amqpGuesses(api config.Address, listeners []management.Listener) []config.Address {
	scheme, protocol, usual := "amqp", "amqp", config.AMQPPort
	if api.Secure() {
		scheme, protocol, usual = "amqps", "amqp/ssl", config.AMQPTLSPort
	}
	var own []int
	for _, l := range listeners {
		if l.Protocol == protocol {
			own = append(own, l.Port)
		}
	}
	unmapped := slices.Contains(listeners, management.Listener{Protocol: api.Scheme, Port: api.PortNumber()})
	switch {
	case unmapped && len(own) > 0:
		return atPorts(api, scheme, own...)
	case api.PortNumber() > managementOffset:
		return atPorts(api, scheme, api.PortNumber()-managementOffset)
	default: // a web server stands before the API
		return atPorts(api, scheme, usual)
	}
}

func atPorts(host config.Address, scheme string, ports ...int) (addresses []config.Address) {
	for i, port := range ports {
		if port <= math.MaxUint16 && !slices.Contains(ports[:i], port) {
			addresses = append(addresses, host.At(scheme, port))
		}
	}
	return addresses
}
