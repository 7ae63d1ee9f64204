package prover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
)

// A definitions file can imply more than it declares: the ends of its bindings, which
// applications may declare, and the queue by which a shovel reads an exchange.
// This file adds them, so that a change to them is not overlooked.

// undeclared is the type of an exchange that is bound and not declared.
const undeclared amqpside.ExchangeType = "undeclared"

// shovelQueuePrefix starts as the name does that RabbitMQ gives a shovel's queue, so the same policies match.
const shovelQueuePrefix = "amq.gen-(shovel "

// withShovelQueues copies the vhost, with a queue for each source that is or may be in it.
func withShovelQueues(v amqpside.Vhost, sources []amqpside.ShovelSource) amqpside.Vhost {
	for _, source := range sources {
		if _, declared := v.Exchange(source.Exchange); source.Vhost != v.Name || !source.Local && !declared {
			continue
		}
		queue := shovelQueuePrefix + source.Name + ")"
		binding := amqpside.Binding{Source: source.Exchange, Destination: queue, RoutingKey: source.Key}
		v.Bindings = append(slices.Clip(v.Bindings), binding)
		v.Queues = withQueues(v.Queues, []amqpside.Queue{{Name: queue, Type: amqpside.Classic}})
	}
	return v
}

func localSources(sources []amqpside.ShovelSource) []amqpside.ShovelSource {
	return slices.DeleteFunc(slices.Clone(sources), func(s amqpside.ShovelSource) bool { return !s.Local })
}

// withBoundEnds copies the vhost, with the exchanges and queues that it binds and does not declare, and
// names those. What an earlier vhost declared is not among them: that has been removed.
func withBoundEnds(v, earlier amqpside.Vhost) (completed amqpside.Vhost, added []string) {
	known := map[node]bool{}
	for _, declaring := range []amqpside.Vhost{v, earlier} {
		for _, x := range declaring.Exchanges {
			known[node{exchange: x.Name}] = true
		}
		for _, q := range declaring.Queues {
			known[node{queue: q.Name}] = true
		}
	}
	var exchanges []amqpside.Exchange
	var queues []amqpside.Queue
	for _, b := range v.Bindings {
		if strings.HasPrefix(b.Source, amqpside.ReservedPrefix) || strings.HasPrefix(b.Destination, amqpside.ReservedPrefix) {
			continue
		}
		for _, end := range endsOf(b) {
			if known[end] {
				continue
			}
			known[end] = true
			added = append(added, end.String())
			if end.queue == "" {
				exchanges = append(exchanges, amqpside.Exchange{Name: end.exchange, Type: undeclared})
			} else {
				queues = append(queues, amqpside.Queue{Name: end.queue, Type: cmp.Or(v.DefaultQueueType, amqpside.Classic)})
			}
		}
	}
	v.Queues = withQueues(v.Queues, queues)
	v.Exchanges = slices.Concat(v.Exchanges, exchanges)
	slices.SortFunc(v.Exchanges, func(a, b amqpside.Exchange) int { return cmp.Compare(a.Name, b.Name) })
	return v, added
}

func endsOf(b amqpside.Binding) [2]node {
	if b.ToExchange {
		return [2]node{{exchange: b.Source}, {exchange: b.Destination}}
	}
	return [2]node{{exchange: b.Source}, {queue: b.Destination}}
}

// withQueues joins two lists, sorted by name as a vhost has them.
func withQueues(queues, more []amqpside.Queue) []amqpside.Queue {
	queues = slices.Concat(queues, more)
	slices.SortStableFunc(queues, func(a, b amqpside.Queue) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(queues, func(a, b amqpside.Queue) bool { return a.Name == b.Name })
}

// doubtingShovels joins two judgements of a vhost: one in which only the shovels
// that surely read it do, and one in which all do that may.
func doubtingShovels(surely, possibly []QueueChange) []QueueChange {
	sure := map[string]QueueChange{}
	for _, q := range surely {
		sure[q.Name] = q
	}
	var changes []QueueChange
	for _, possible := range possibly {
		q, judged := sure[possible.Name]
		if !judged { // it is the shovel's own
			q = QueueChange{Name: possible.Name, Change: Unchanged}
			if possible.Change == Added {
				q.Change = Added
			}
		}
		if (q.Change == Unchanged || q.Change == Gains) && possible.Change != Unchanged && possible.Change != q.Change {
			q.Change = Unproven
			q.Doubt = "what it gets may change if a shovel that reads an exchange does so on this broker, which the host in its URI does not tell"
		}
		q.OneKey = q.OneKey || q.Lost == nil && possible.OneKey
		changes = append(changes, q)
	}
	return changes
}

// isIdleShovelQueue reports whether the queue is in neither topology, and there is nothing to say of it.
func isIdleShovelQueue(q QueueChange) bool {
	return q.Change == Unchanged && !q.OneKey && strings.HasPrefix(q.Name, shovelQueuePrefix)
}

func (n node) String() string {
	if n.queue != "" {
		return fmt.Sprintf("queue %q", n.queue)
	}
	return fmt.Sprintf("exchange %q", n.exchange)
}
