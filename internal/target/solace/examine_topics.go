package solace

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/reach"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// usedTopics are patterns of the topics that a bridge uses for some plans.
type usedTopics struct {
	published []string
	// bound are the subscriptions of topic endpoints, which apply sets by binding.
	bound []string
	// later is what queues and bindings that are not there yet may add.
	later []string
}

func topicsOf(plans []*mapper.VhostPlan) usedTopics {
	published, bound := map[string]bool{}, map[string]bool{}
	later := map[string]bool{topicside.QueueTopicPrefix + ">": true}
	for _, p := range plans {
		for _, q := range p.Queues {
			switch {
			case q.Mode == mapper.Skip:
			case q.SelectorBy == mapper.ByEndpoint:
				bound[q.Subscriptions[0]] = true
			default:
				published[topicside.QueueTopicPrefix+q.Endpoint] = true
			}
		}
		if p.Return != nil { // a cutover's markers go there by name
			published[topicside.QueueTopicPrefix+p.Return.Endpoint] = true
		}
		for exchange, keys := range tappedKeys(p) {
			x := p.Exchange(exchange)
			for _, key := range keys {
				addTopics(published, x, key)
			}
			addTopics(later, x, mapper.KeySet{Open: true})
		}
	}
	sorted := func(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
	return usedTopics{published: sorted(published), bound: sorted(bound), later: sorted(later)}
}

// tappedKeys gives, for each exchange, at least the keys with which a
// message may reach the tap from there. The bridge publishes each such message to its topic.
func tappedKeys(p *mapper.VhostPlan) map[string][]mapper.KeySet {
	keys := map[string][]mapper.KeySet{}
	for _, b := range p.Tap {
		keys[b.Source] = append(keys[b.Source], keysOf(p.Source, b))
	}
	// An exchange leads to the tap by way of those that it is bound to, and of its alternate.
	type inlet struct {
		from string
		keys mapper.KeySet
	}
	upstream, inlets := reach.Graph[string]{}, map[string][]inlet{}
	add := func(to string, in inlet) {
		upstream.Add(to, in.from)
		inlets[to] = append(inlets[to], in)
	}
	for _, b := range p.Source.Bindings {
		if b.ToExchange {
			add(b.Destination, inlet{b.Source, keysOf(p.Source, b)})
		}
	}
	for _, x := range p.Source.Exchanges {
		if alternate := p.Router.Policies().Alternate(x); alternate != "" {
			add(alternate, inlet{x.Name, mapper.KeySet{Open: true}})
		}
	}
	for _, exchange := range upstream.From(slices.Collect(maps.Keys(keys))...) {
		for _, in := range inlets[exchange] {
			keys[in.from] = append(keys[in.from], in.keys)
		}
	}
	maps.DeleteFunc(keys, func(name string, _ []mapper.KeySet) bool { return p.Exchange(name) == nil })
	return keys
}

func keysOf(v *amqpside.Vhost, b amqpside.Binding) (pattern mapper.KeySet) {
	x, _ := v.Exchange(b.Source)
	isTopic := x.RoutesAs() == amqpside.Topic
	if !isTopic && x.RoutesAs() != amqpside.Direct {
		return mapper.KeySet{Open: true}
	}
	for _, word := range amqpside.Words(b.RoutingKey) {
		switch {
		case isTopic && word == "#":
			return mapper.KeySet{Levels: pattern.Levels, Open: true}
		case isTopic && word == "*":
			pattern.Levels = append(pattern.Levels, word)
		default:
			pattern.Levels = append(pattern.Levels, mapper.EncodeLevel(word))
		}
	}
	return pattern
}

func addTopics(set map[string]bool, x *mapper.ExchangePlan, keys mapper.KeySet) {
	topics, _ := keys.Topics(x) // the bridge needs them whether or not other keys share them
	for _, topic := range topics {
		set[topic] = true
	}
}
