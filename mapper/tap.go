package mapper

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// extraTap stands for the tap in a plan's Source. Its extra bindings are the
// only ones that change how RabbitMQ routes, so the model has to see them.
const extraTap = amqpside.ReservedPrefix + "tap"

// WidensTap reports whether the exchange is tapped for more than its queues get.
func (o ExchangeOptions) WidensTap() bool { return o.TapAll || len(o.TapKeys) > 0 }

func (o VhostOptions) tappedExchanges() []string {
	var names []string
	for name, x := range o.Exchanges {
		if x.WidensTap() {
			names = append(names, name)
		}
	}
	return names
}

func addExtraTaps(v *amqpside.Vhost, options VhostOptions) error {
	var extra []amqpside.Binding
	for _, x := range v.Exchanges {
		keys, err := extraTapKeys(x, options.Exchanges[x.Name])
		if err != nil {
			return err
		}
		for _, key := range keys {
			extra = append(extra, amqpside.Binding{Source: x.Name, Destination: extraTap, RoutingKey: key})
		}
	}
	if len(extra) > 0 {
		v.Queues = append(slices.Clip(v.Queues), amqpside.Queue{Name: extraTap})
		v.Bindings = append(slices.Clip(v.Bindings), extra...)
	}
	return nil
}

func extraTapKeys(x amqpside.Exchange, o ExchangeOptions) ([]string, error) {
	switch t := x.RoutesAs(); {
	case !o.WidensTap():
		return nil, nil
	case !x.Modelled():
		return nil, fmt.Errorf("exchange %q cannot be tapped: a binding on a %s exchange could take messages from its queues", x.Name, x.Type)
	case o.TapAll && t == amqpside.Direct:
		return nil, fmt.Errorf(`exchange %q is direct and has no catch-all binding: list the keys, as in tap = ["a", "b"]`, x.Name)
	case o.TapAll:
		return []string{"#"}, nil
	case t == amqpside.Fanout || t == amqpside.Headers:
		return nil, fmt.Errorf(`exchange %q is of type %s and ignores keys: use tap = "all"`, x.Name, t)
	default:
		return o.TapKeys, nil
	}
}

// planTap copies the bindings of the tapped queues. A copy matches only what
// its original does, so alternate exchanges and returns work as before.
func (p *VhostPlan) planTap(g *graph) {
	type identity struct{ key, arguments string }
	tap := make([]amqpside.Binding, 0, len(p.Source.Bindings))
	for _, x := range p.Source.Exchanges {
		if !x.Modelled() {
			continue
		}
		seen := make(map[identity]bool, len(g.bindingsFrom[x.Name]))
		for _, b := range g.bindingsFrom[x.Name] {
			if b.ToExchange || b.queue != noTwin && !p.Queues[b.queue].Mode.Tapped() {
				continue
			}
			copied := amqpside.Binding{Source: x.Name}
			copied.RoutingKey, _ = x.BindableKey(b.RoutingKey) // whether RabbitMQ takes it is checked when it is bound
			if x.RoutesAs() == amqpside.Headers {
				copied.Arguments = b.Arguments // no other type reads them
			}
			id := identity{key: copied.RoutingKey}
			if len(copied.Arguments) > 0 {
				id.arguments = amqpside.MarshalValue(copied.Arguments)
			}
			if !seen[id] {
				seen[id] = true
				tap = append(tap, copied)
			}
		}
	}
	if len(tap) > 0 {
		p.Tap = tap
	}
}
