package solace

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// acl is what an ACL profile says of publishing, or of subscribing.
type acl struct {
	// allows is the default. The exceptions have the opposite.
	allows     bool
	exceptions []topicside.Subscription
	matcher    *topicside.Router
}

func newACL(allows bool, exceptions []string) acl {
	// Here a "!" is a literal, and it starts none of the bridge's topics.
	exceptions = slices.DeleteFunc(exceptions, func(text string) bool { return strings.HasPrefix(text, "!") })
	a := acl{allows: allows}
	a.matcher, _ = topicside.NewRouter([]topicside.Endpoint{{Subscriptions: exceptions}}) // only a selector can fail
	for _, text := range exceptions {
		a.exceptions = append(a.exceptions, topicside.ParseSubscription(text))
	}
	return a
}

// inSMF restates an exception with Solace's wildcards.
func inSMF(syntax, filter string) []string {
	if syntax != "mqtt" {
		return []string{filter}
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if level == "+" {
			levels[i] = "*"
		}
	}
	if last := len(levels) - 1; levels[last] == "#" { // it matches its parent too
		return []string{strings.Join(append(slices.Clone(levels[:last]), ">"), "/"), strings.Join(levels[:last], "/")}
	}
	return []string{strings.Join(levels, "/")}
}

// denied returns a topic of the pattern that the rules deny, or "" if there is none.
func (a acl) denied(pattern string) string {
	for _, topic := range a.suspects(topicside.ParseSubscription(pattern)) {
		excepted := len(a.matcher.Route(nil, topic, nil)) > 0
		if excepted == a.allows {
			return topic
		}
	}
	return ""
}

// anyText stands for text that no exception names.
const anyText = "…"

// suspects returns topics of the pattern among which one is denied, if any is. Where
// exceptions deny, that is one shared with each. Where they allow, it is the most
// general one of each length, up to a length that no exception tells from the next.
func (a acl) suspects(pattern topicside.Subscription) (topics []string) {
	longest := len(pattern.Levels)
	for _, exception := range a.exceptions {
		longest = max(longest, len(exception.Levels))
	}
	shortest := len(pattern.Levels)
	if pattern.Open {
		shortest, longest = shortest+1, longest+1
	} else {
		longest = shortest
	}
	others := a.exceptions
	if !a.allows {
		others = []topicside.Subscription{{}}
	}
	for _, other := range others {
		for length := shortest; length <= longest; length++ {
			topics = append(topics, topicOf(pattern, other, length))
		}
	}
	return topics
}

// topicOf makes a topic of the pattern. It fills in the wildcards to suit other, where it can.
func topicOf(pattern, other topicside.Subscription, length int) string {
	levels := make([]string, length)
	for i := range levels {
		level := topicside.Level{Prefix: true}
		if i < len(pattern.Levels) {
			level = pattern.Levels[i]
		}
		if level.Prefix && i < len(other.Levels) && strings.HasPrefix(other.Levels[i].Text, level.Text) {
			level = other.Levels[i]
		}
		levels[i] = level.Text
		if level.Prefix {
			levels[i] += anyText
		}
	}
	return strings.Join(levels, "/")
}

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
	upstream := map[string][]amqpside.Binding{}
	for _, b := range p.Source.Bindings {
		if b.ToExchange {
			upstream[b.Destination] = append(upstream[b.Destination], b)
		}
	}
	fallsTo := map[string][]string{}
	for _, x := range p.Source.Exchanges {
		if alternate := p.Router.Policies().Alternate(x); alternate != "" {
			fallsTo[alternate] = append(fallsTo[alternate], x.Name)
		}
	}
	pending := slices.Collect(maps.Keys(keys))
	add := func(exchange string, pattern mapper.KeySet) {
		if keys[exchange] == nil {
			pending = append(pending, exchange)
		}
		keys[exchange] = append(keys[exchange], pattern)
	}
	for i := 0; i < len(pending); i++ {
		for _, b := range upstream[pending[i]] {
			add(b.Source, keysOf(p.Source, b))
		}
		for _, exchange := range fallsTo[pending[i]] {
			add(exchange, mapper.KeySet{Open: true})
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
