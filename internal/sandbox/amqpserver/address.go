package amqpserver

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
)

const (
	topicPrefix   = "topic://"
	queuePrefix   = "queue://"
	durablePrefix = "dsub://"
)

// kind is what one clue says that an address is.
type kind uint8

const (
	unstated kind = iota
	topicKind
	queueKind
)

func kindOf(t *wire.Terminus) kind {
	switch {
	case slices.Contains(t.Capabilities, "topic"), slices.Contains(t.Capabilities, "temporary-topic"):
		return topicKind
	case slices.Contains(t.Capabilities, "queue"), slices.Contains(t.Capabilities, "temporary-queue"):
		return queueKind
	}
	return unstated
}

// destination reads an address. The link's capability decides what it is, then
// its prefix, then the message's JMS annotation. Failing all, it is a queue.
func destination(address string, capability kind, jmsTopic bool) broker.Destination {
	to := broker.Destination{Name: address, IsTopic: jmsTopic}
	if name, ok := strings.CutPrefix(address, topicPrefix); ok {
		to = broker.Destination{Name: name, IsTopic: true}
	} else if name, ok := strings.CutPrefix(address, queuePrefix); ok {
		to = broker.Destination{Name: name}
	} else if name, ok := broker.QueueOfTopic(address); ok && capability != topicKind {
		to = broker.Destination{Name: name}
	} else if isLiteralTopic(address) {
		to.IsTopic = true
	}
	if capability != unstated {
		to.IsTopic = capability == topicKind
	}
	return to
}

// isLiteralTopic reports whether an address without a prefix is a topic all the same. Solace
// takes one that starts with # literally. Only some of the broker's own queues have such names.
func isLiteralTopic(address string) bool {
	return strings.HasPrefix(address, "#P2P/") && !broker.Destination{Name: address}.IsTemporaryQueue()
}

func jmsAddress(d broker.Destination) wire.Address {
	switch {
	case d.IsTopic:
		return wire.Address{Name: d.Name, Kind: wire.TopicAddress}
	case d.IsTemporaryQueue():
		return wire.Address{Name: d.Name, Kind: wire.TemporaryQueueAddress}
	}
	return wire.Address{Name: d.Name, Kind: wire.QueueAddress}
}

// binding says which endpoint a receiver's source stands for.
func binding(linkName string, source *wire.Terminus) (broker.Binding, *wire.Error) {
	switch {
	case source == nil:
		return broker.Binding{}, wire.Errorf(wire.NotFound, "the link has no source")
	case source.DistributionMode == "copy":
		return broker.Binding{}, wire.Errorf(wire.NotImplemented, "the sandbox does not support browsing")
	case source.Dynamic:
		return broker.Binding{Endpoint: broker.EndpointID{Kind: broker.Queue}}, nil
	}
	from := destination(source.Address, kindOf(source), false)
	durable := source.Durability > 0 && source.ExpiryPolicy == "never"
	if topic, ok := strings.CutPrefix(source.Address, durablePrefix); ok {
		from, durable = broker.Destination{Name: topic, IsTopic: true}, true
	}
	switch {
	case from.Name == "":
		return broker.Binding{}, wire.Errorf(wire.InvalidField, "the source names no queue or topic")
	case !from.IsTopic:
		return broker.Binding{Endpoint: broker.EndpointID{Kind: broker.Queue, Name: from.Name}}, nil
	case !durable:
		return broker.Binding{Endpoint: broker.EndpointID{Kind: broker.TopicEndpoint}, Topic: from.Name}, nil
	case linkName == "":
		return broker.Binding{}, wire.Errorf(wire.InvalidField, "a durable subscription needs a link name")
	}
	return broker.Binding{Endpoint: broker.EndpointID{Kind: broker.TopicEndpoint, Name: linkName}, Topic: from.Name}, nil
}
