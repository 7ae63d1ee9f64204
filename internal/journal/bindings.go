package journal

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
)

// listedAs is equal for two bindings that RabbitMQ's HTTP API would list alike.
// It writes a void argument as "undefined".
func listedAs(b amqpside.Binding) string {
	if !b.IsListedFaithfully() {
		arguments := amqpside.Table{}
		for name, value := range b.Arguments {
			arguments[name] = value
			if value == nil {
				arguments[name] = "undefined"
			}
		}
		b.Arguments = arguments
	}
	return b.Identity()
}

type bindingSet map[string]bool

func setOf(bindings []amqpside.Binding) bindingSet {
	set := make(bindingSet, len(bindings))
	for _, b := range bindings {
		set[listedAs(b)] = true
	}
	return set
}

// Without returns the bindings that are not among the others, each once.
func Without(bindings, others []amqpside.Binding) (rest []amqpside.Binding) {
	seen := setOf(others)
	for _, b := range bindings {
		if id := listedAs(b); !seen[id] {
			seen[id] = true
			rest = append(rest, b)
		}
	}
	return rest
}

// union prefers the earlier list's form of a binding.
func union(lists ...[]amqpside.Binding) []amqpside.Binding {
	return Without(slices.Concat(lists...), nil)
}

// Intersect returns the bindings that are among the others.
func Intersect(bindings, others []amqpside.Binding) []amqpside.Binding {
	return Without(bindings, Without(bindings, others))
}

// BindingsByQueue returns each queue's bindings, with no Destination.
func BindingsByQueue(v *amqpside.Vhost) map[string][]amqpside.Binding {
	byQueue := map[string][]amqpside.Binding{}
	for _, b := range v.Bindings {
		if queue := b.Destination; !b.ToExchange {
			b.Destination = ""
			byQueue[queue] = append(byQueue[queue], b)
		}
	}
	return byQueue
}

func exchangeBindings(v *amqpside.Vhost) []amqpside.Binding {
	return slices.DeleteFunc(slices.Clone(v.Bindings), func(b amqpside.Binding) bool { return !b.ToExchange })
}

// applications returns a plan's vhost less the tap's extra bindings, which planning adds again.
func applications(plan *mapper.VhostPlan) amqpside.Vhost {
	v := *plan.Source
	v.Queues = slices.Clone(v.Queues[:len(plan.Queues)])
	v.Bindings = slices.DeleteFunc(slices.Clone(v.Bindings), func(b amqpside.Binding) bool {
		return strings.HasPrefix(b.Destination, amqpside.ReservedPrefix)
	})
	return v
}

// TapBindings returns those of the tap that copy a queue's.
func (p *Plan) TapBindings(legacy []amqpside.Binding) []amqpside.Binding {
	var copies []amqpside.Binding
	for _, b := range legacy {
		x, declared := p.Source.Exchange(b.Source)
		if x.RoutesAs() != amqpside.Headers {
			b.Arguments = nil
		}
		b.RoutingKey, _ = x.BindableKey(b.RoutingKey)
		if declared && x.Modelled() {
			copies = append(copies, b)
		}
	}
	return copies
}

// Downstream finds the queues that messages can reach from the exchanges.
func Downstream(p *mapper.VhostPlan, exchanges ...string) map[string]bool {
	outlets := reach.Graph[string]{}
	for _, b := range exchangeBindings(p.Source) {
		outlets.Add(b.Source, b.Destination)
	}
	next := func(exchange string) []string {
		if exchange == "" { // it stands for no alternate
			return nil
		}
		return append([]string{p.Router.Alternate(exchange)}, outlets[exchange]...)
	}
	reached := map[string]bool{}
	for _, exchange := range reach.From(exchanges, next) {
		reached[exchange] = exchange != ""
	}
	queues := map[string]bool{}
	for _, b := range p.Source.Bindings {
		if !b.ToExchange && reached[b.Source] {
			queues[b.Destination] = true
		}
	}
	return queues
}
