package amqpside

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// builder turns the items of an export into a Topology, refusing those that
// RabbitMQ would refuse to import.
type builder struct {
	version       string
	defaultVhost  string
	vhosts        map[string]*vhostBuilder
	shovels       []Shovel
	shovelSources []ShovelSource
}

type vhostBuilder struct {
	Vhost
	exchanges   map[string]Exchange
	queues      map[string]Queue
	permissions map[string]Permission
}

// predeclared lists the exchanges of every vhost, which exports leave out.
var predeclared = []Exchange{
	{Name: "amq.direct", Type: Direct, Durable: true},
	{Name: "amq.fanout", Type: Fanout, Durable: true},
	{Name: "amq.headers", Type: Headers, Durable: true},
	{Name: "amq.match", Type: Headers, Durable: true},
	{Name: "amq.topic", Type: Topic, Durable: true},
	{Name: "amq.rabbitmq.trace", Type: Topic, Durable: true, Internal: true},
}

// brokerPrefix starts the names of exchanges that the broker itself publishes to.
const brokerPrefix = "amq.rabbitmq."

func (b *builder) sectionReaders() map[string]itemReader {
	return map[string]itemReader{
		"vhosts":            each(b.addVhost),
		"exchanges":         each(b.addExchange),
		"queues":            each(b.addQueue),
		"bindings":          each(b.addBinding),
		"policies":          each(b.addPolicy),
		"operator_policies": each(b.addOperatorPolicy),
		"parameters":        each(b.addParameter),
		"permissions":       each(b.addPermission),
		"topic_permissions": each(b.addTopicPermission),
	}
}

func (b *builder) vhost(name string) *vhostBuilder {
	name = cmp.Or(name, b.defaultVhost, "/")
	if b.vhosts == nil {
		b.vhosts = map[string]*vhostBuilder{}
	}
	if b.vhosts[name] == nil {
		b.vhosts[name] = &vhostBuilder{
			Vhost:       Vhost{Name: name, BrokerVersion: b.version},
			exchanges:   map[string]Exchange{},
			queues:      map[string]Queue{},
			permissions: map[string]Permission{},
		}
	}
	return b.vhosts[name]
}

type vhostItem struct {
	Name             string
	DefaultQueueType QueueType `json:"default_queue_type"`
	Metadata         Table
}

func (item vhostItem) defaultQueueType() QueueType {
	nested, _ := item.Metadata["default_queue_type"].(string)
	if t := cmp.Or(item.DefaultQueueType, QueueType(nested)); t != "undefined" {
		return t
	}
	return ""
}

func (b *builder) addVhost(item vhostItem) error {
	if item.Name == "" {
		return errors.New(`a vhost has no "name"`)
	}
	v := b.vhost(item.Name)
	v.DefaultQueueType = cmp.Or(item.defaultQueueType(), v.DefaultQueueType)
	return nil
}

// declaration holds the fields of an exchange or a queue.
type declaration struct {
	Name                         *string
	Vhost, Type                  string
	Durable, Internal, Exclusive looseBool
	AutoDelete                   looseBool `json:"auto_delete"`
	Arguments                    Table
}

func (b *builder) addExchange(item declaration) error {
	if item.Name == nil {
		return errors.New(`an exchange has no "name"`)
	}
	v := b.vhost(item.Vhost)
	if *item.Name == "" || strings.HasPrefix(*item.Name, ReservedPrefix) {
		return nil // the default exchange is built into the router, and ours are no part of a topology
	}
	x := Exchange{
		Name: *item.Name, Type: ExchangeType(item.Type), Arguments: item.Arguments,
		Durable: bool(item.Durable), AutoDelete: bool(item.AutoDelete), Internal: bool(item.Internal),
	}
	if x.Type == "" {
		return fmt.Errorf(`exchange %q has no "type"`, x.Name)
	}
	if alternate, set := x.Arguments[alternateExchange]; set {
		if _, ok := alternate.(string); !ok {
			return fmt.Errorf("exchange %q: %s must be a string", x.Name, alternateExchange)
		}
	}
	if earlier, ok := v.exchanges[x.Name]; ok && (earlier.Type != x.Type || earlier.Internal != x.Internal || !sameTable(earlier.Arguments, x.Arguments)) {
		return fmt.Errorf("exchange %q is declared twice, in different ways", x.Name)
	}
	v.exchanges[x.Name] = x
	return nil
}

func (b *builder) addQueue(item declaration) error {
	if item.Name == nil || *item.Name == "" {
		return errors.New(`a queue has no "name"`)
	}
	v := b.vhost(item.Vhost)
	if strings.HasPrefix(*item.Name, ReservedPrefix) {
		return nil
	}
	typeArgument, _ := item.Arguments["x-queue-type"].(string)
	q := Queue{
		Name: *item.Name, Type: QueueType(cmp.Or(typeArgument, item.Type)), Arguments: item.Arguments,
		Durable: bool(item.Durable), AutoDelete: bool(item.AutoDelete), Exclusive: bool(item.Exclusive),
	}
	if earlier, ok := v.queues[q.Name]; ok && !sameTable(earlier.Arguments, q.Arguments) {
		return fmt.Errorf("queue %q is declared twice, with different arguments", q.Name)
	}
	v.queues[q.Name] = q
	return nil
}

func sameTable(a, b Table) bool { return MarshalValue(a) == MarshalValue(b) }

type bindingItem struct {
	Source, Destination *string
	Vhost               string
	DestinationType     string   `json:"destination_type"`
	RoutingKey          looseKey `json:"routing_key"`
	Arguments           Table
}

func (b *builder) addBinding(item bindingItem) error {
	if item.Source == nil || item.Destination == nil {
		return errors.New(`a binding needs a "source" and a "destination"`)
	}
	binding := Binding{
		Source: *item.Source, Destination: *item.Destination, ToExchange: item.DestinationType == "exchange",
		RoutingKey: string(item.RoutingKey), Arguments: item.Arguments,
	}
	var err error
	switch {
	case !binding.ToExchange && cmp.Or(item.DestinationType, "queue") != "queue":
		err = fmt.Errorf(`"destination_type" is %q, not "queue" or "exchange"`, item.DestinationType)
	case !binding.ToExchange && binding.Source == "" && binding.RoutingKey == binding.Destination:
		return nil // every queue has this one, and the HTTP API lists it
	case !binding.ToExchange && strings.HasPrefix(binding.Destination, ReservedPrefix):
		return nil
	case binding.Source == "" || binding.Destination == "":
		err = errors.New("the default exchange cannot be bound")
	default:
		v := b.vhost(item.Vhost)
		if x, declared := v.exchanges[binding.Source]; !declared || x.RoutesAs() == Headers {
			err = checkMatchMode(binding.Arguments)
		}
		v.Bindings = append(v.Bindings, binding)
	}
	if err != nil {
		return fmt.Errorf("binding from %q to %q: %w", binding.Source, binding.Destination, err)
	}
	return nil
}

type policyItem struct {
	Vhost, Name string
	Pattern     *string
	ApplyTo     string `json:"apply-to"`
	Priority    looseInt
	Definition  Table
}

func (item policyItem) appendTo(policies *[]Policy) error {
	if item.Pattern == nil {
		return fmt.Errorf(`policy %q has no "pattern"`, item.Name)
	}
	if _, err := CompilePattern(*item.Pattern); err != nil {
		return fmt.Errorf("policy %q: %w", item.Name, err)
	}
	// On import, a policy replaces an earlier one of its name.
	*policies = slices.DeleteFunc(*policies, func(p Policy) bool { return p.Name == item.Name && p.Name != "" })
	*policies = append(*policies, Policy{
		Name: item.Name, Pattern: *item.Pattern, ApplyTo: cmp.Or(item.ApplyTo, "all"),
		Priority: int(item.Priority), Definition: item.Definition,
	})
	return nil
}

func (b *builder) addPolicy(item policyItem) error {
	return item.appendTo(&b.vhost(item.Vhost).Policies)
}

func (b *builder) addOperatorPolicy(item policyItem) error {
	return item.appendTo(&b.vhost(item.Vhost).OperatorPolicies)
}

type parameterItem struct {
	Vhost, Component, Name string
	Value                  json.RawMessage
}

func (b *builder) addParameter(item parameterItem) error {
	add, isPolicy := map[string]func(policyItem) error{
		"operator_policy": b.addOperatorPolicy,
		"policy":          b.addPolicy, // as exports before 3.1 have them
	}[item.Component]
	if !isPolicy {
		v := b.vhost(item.Vhost)
		v.Parameters = append(v.Parameters, Parameter{Component: item.Component, Name: item.Name, Route: upstreamRoute(item.Component, item.Value)})
		if item.Component == "shovel" {
			shovel := readShovel(item.Value)
			b.shovels = append(b.shovels, shovel.places(item.Name)...)
			b.shovelSources = append(b.shovelSources, shovel.sources(item.Name)...)
		}
		return nil
	}
	policy := policyItem{Vhost: item.Vhost, Name: item.Name}
	if err := json.Unmarshal(item.Value, &policy); err != nil {
		return err
	}
	return add(policy)
}

type permissionItem struct{ User, Vhost, Exchange, Configure, Write, Read string }

func (b *builder) addPermission(item permissionItem) error {
	permissions := b.vhost(item.Vhost).permissions
	permissions[item.User] = Permission{
		User: item.User, Configure: item.Configure, Write: item.Write, Read: item.Read,
		Topics: permissions[item.User].Topics,
	}
	return nil
}

func (b *builder) addTopicPermission(item permissionItem) error {
	permissions := b.vhost(item.Vhost).permissions
	p := permissions[item.User]
	p.Topics = append(p.Topics, TopicPermission{Exchange: item.Exchange, Write: item.Write, Read: item.Read})
	permissions[item.User] = p
	return nil
}

func (b *builder) topology() *Topology {
	if len(b.vhosts) == 0 {
		empty := builder{version: b.version, defaultVhost: b.defaultVhost} // a later import may name other vhosts
		empty.vhost("")
		b = &empty
	}
	for _, shovel := range b.shovels {
		if v := b.vhosts[shovel.Vhost]; v != nil && shovel.Queue != "" {
			if v.Shovelled == nil {
				v.Shovelled = map[string]string{}
			}
			v.Shovelled[shovel.Queue] = shovel.Name
		}
	}
	slices.SortStableFunc(b.shovelSources, func(x, y ShovelSource) int { return cmp.Compare(x.Name, y.Name) })
	topology := &Topology{Shovels: b.shovels, ShovelSources: b.shovelSources}
	for _, v := range sortedValues(b.vhosts) {
		topology.Vhosts = append(topology.Vhosts, v.finish())
	}
	return topology
}

func (v *vhostBuilder) finish() Vhost {
	for _, x := range predeclared {
		v.exchanges[x.Name] = x
	}
	for _, binding := range v.Bindings {
		// The log and event exchanges exist only where they are switched on.
		if name := binding.Source; name == brokerPrefix+"log" || name == brokerPrefix+"event" {
			v.exchanges[name] = Exchange{Name: name, Type: Topic, Durable: true, Internal: true}
		}
	}
	v.Exchanges = sortedValues(v.exchanges)
	v.Queues = sortedValues(v.queues)
	for i := range v.Queues {
		v.Queues[i].Type = cmp.Or(v.Queues[i].Type, v.DefaultQueueType, Classic)
	}
	// Topic permissions grant nothing to a user who has no access to the vhost.
	v.Permissions = slices.DeleteFunc(sortedValues(v.permissions), func(p Permission) bool { return p.User == "" })
	slices.SortStableFunc(v.Bindings, func(a, b Binding) int {
		if order := cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.RoutingKey, b.RoutingKey)); order != 0 {
			return order
		}
		return cmp.Compare(a.Identity(), b.Identity())
	})
	return v.Vhost
}

func sortedValues[V any](m map[string]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
