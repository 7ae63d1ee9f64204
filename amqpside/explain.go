package amqpside

import "slices"

// Hop is one step of a message: along a binding, or to an alternate exchange,
// in which case only the Binding's ends are set.
type Hop struct {
	Binding
	Alternate bool
}

// Explain returns a shortest path to each queue that gets m, by queue name.
func (r *Router) Explain(m *Message) map[string][]Hop {
	toQueue := map[string][]Hop{}
	toExchange := map[string][]Hop{m.Exchange: nil}
	queues := r.walk(nil, m, func(hop Hop) {
		paths := toQueue
		if hop.ToExchange {
			paths = toExchange
		}
		if _, known := paths[hop.Destination]; !known {
			paths[hop.Destination] = append(slices.Clone(toExchange[hop.Source]), hop)
		}
	})
	if m.Exchange == "" {
		for _, q := range queues {
			name := r.vhost.Queues[q].Name
			toQueue[name] = []Hop{{Binding: Binding{Destination: name, RoutingKey: name}}}
		}
	}
	return toQueue
}
