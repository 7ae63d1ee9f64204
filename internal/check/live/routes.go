package live

import (
	"maps"

	"github.com/topicbridge/topicbridge/amqpside"
)

// routes looks up a subject's bindings by where they lead.
type routes struct {
	*subject
	toQueue, toExchange map[string][]amqpside.Binding
	// fallingBackTo lists the exchanges that have an exchange as their alternate.
	fallingBackTo map[string][]string
}

func (s *subject) routes() *routes {
	r := &routes{s, map[string][]amqpside.Binding{}, map[string][]amqpside.Binding{}, map[string][]string{}}
	for _, b := range s.topology.Bindings {
		index := r.toQueue
		if b.ToExchange {
			index = r.toExchange
		}
		index[b.Destination] = append(index[b.Destination], b)
	}
	for _, x := range s.topology.Exchanges {
		alternate := s.plan.Router.Alternate(x.Name)
		r.fallingBackTo[alternate] = append(r.fallingBackTo[alternate], x.Name)
	}
	return r
}

// origin is an exchange upstream, with a key and headers likely to lead down from it.
type origin struct {
	exchange, key string
	headers       amqpside.Table
}

// origins lists an exchange and all those that lead to it, nearest first.
func (r *routes) origins(exchange string) []origin {
	found, seen := []origin{{exchange: exchange, key: stranger}}, map[string]bool{exchange: true}
	add := func(o origin) {
		if !seen[o.exchange] {
			seen[o.exchange] = true
			found = append(found, o)
		}
	}
	for i := 0; i < len(found); i++ {
		below := found[i]
		for _, b := range r.toExchange[below.exchange] {
			add(r.variants(b, origin{b.Source, below.key, below.headers})[0])
		}
		for _, name := range r.fallingBackTo[below.exchange] {
			add(origin{name, below.key, below.headers})
		}
	}
	return found
}

// variants changes o into a hit on the binding, followed by other hits and near misses.
func (r *routes) variants(b amqpside.Binding, o origin) (all []origin) {
	x, _ := r.topology.Exchange(b.Source)
	keys := []string{o.key, "", o.key + "." + stranger}
	switch x.RoutesAs() {
	case amqpside.Direct:
		keys = neighbours(amqpside.Words(b.RoutingKey))
	case amqpside.Topic:
		keys = topicKeys(amqpside.Words(b.RoutingKey))
	case amqpside.Headers:
		for _, headers := range headerSets(b.HeadersMatch().Conditions) {
			merged := amqpside.Table{}
			maps.Copy(merged, o.headers)
			maps.Copy(merged, headers)
			all = append(all, origin{o.exchange, o.key, merged})
		}
		o = all[0]
	default:
	}
	for _, key := range keys {
		all = append(all, origin{o.exchange, key, o.headers})
	}
	return all
}
