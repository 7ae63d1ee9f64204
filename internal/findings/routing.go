package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

const needsBridge = "The twin gets some messages only while they pass through the bridge, so their producers cannot move to the target yet."

var (
	differs = kind("differs", Error,
		"Once producers publish to the target, the twin gets messages that its queue would not, or misses some.",
		"Correct the subscriptions or the selector, or remove them to take the planner's.")
	pluginExchange = kind("plugin-exchange", Error,
		"The tap is never bound to such an exchange, so a mirrored twin misses what comes through it.",
		`Set mode = "drain" on the queue. For a consistent-hash exchange, replace its queues with one partitioned queue.`)
	ambiguousArgument = kind("ambiguous-argument", Error,
		"The binding may match other messages than its export says, and the twin would miss those.",
		`Bind with plain values, or set mode = "drain". If the argument is void, write null for it in the definitions file.`)
	unproved = kind("unproved", Error,
		"Nothing shows that the subscriptions are right. The bridge still routes each message by RabbitMQ's rules.",
		"Simplify the bindings or the selector, or set max_key_words on the exchanges.")
	hashBeforeLiteral = kind("hash-before-literal", Info, needsBridge,
		"Set max_key_words on the exchange to the most words that its keys have.")
	headersByBridge = kind("headers-by-bridge", Info, needsBridge,
		`Set selector_by = "endpoint" or "consumer" on the queue.`)
	selectorFallback = kind("selector-fallback", Warning, needsBridge,
		"Bind the queue to one headers exchange only, with a few string, boolean or presence conditions, or move the condition into the routing key.")
	headersUpstream = kind("headers-upstream", Info, needsBridge,
		"Bind the queue to the headers exchange itself, or move the condition into the routing key.")
	subscriptionLimit = kind("subscription-limit", Warning, needsBridge,
		"Raise max_subscriptions on the queue, or bind with fewer, shorter or simpler keys.")
	alternateOverlap = kind("alternate-overlap", Info, needsBridge,
		"Give the alternate exchange a queue that has no other binding.")
	draining = kind("draining", Info,
		"The twin has no subscriptions, and gets what the legacy queue gets only while the bridge runs.",
		`Set mode = "moved" once nothing arrives by the default exchange, BCC or a plugin exchange.`)
	selectorPileUp = kind("selector-pile-up", Warning,
		"Messages that the selector does not match stay in the twin and use up its quota.",
		`Prefer selector_by = "endpoint", or give the twin a TTL.`)
	defaultExchangeOnly = kind("default-exchange-only", Warning,
		"It can only be fed through the default exchange, which cannot be tapped: a mirrored twin stays empty.",
		`Set mode = "drain" when its consumers move, and have producers send to the twin by name.`)
)

// ownBindings lists the bindings that lead to each queue.
func (in *inspector) ownBindings() map[string][]amqpside.Binding {
	own := map[string][]amqpside.Binding{}
	for _, b := range in.plan.Source.Bindings {
		if !b.ToExchange && in.plan.Router.Connects(b) {
			own[b.Destination] = append(own[b.Destination], b)
		}
	}
	return own
}

func (in *inspector) inspectRouting(proofs []prover.Result) {
	own := in.ownBindings()
	for i := range in.plan.Queues {
		q := &in.plan.Queues[i]
		if q.Mode == mapper.Skip {
			continue
		}
		if len(own[q.Name]) == 0 && q.Mode != mapper.Drain {
			in.add(defaultExchangeOnly, queue(q.Name), "queue %q has no bindings", q.Name)
		}
		if q.SelectorBy == mapper.ByConsumer && q.Selector != "" {
			in.add(selectorPileUp, queue(q.Name), "the consumers of queue %q must bind with its selector", q.Name)
		}
		first := len(in.found)
		in.explainVerdict(q, proofs[i], own[q.Name])
		for j := first; j < len(in.found); j++ {
			in.found[j].BarsExact = true
		}
	}
}

func (in *inspector) explainVerdict(q *mapper.QueuePlan, proof prover.Result, own []amqpside.Binding) {
	switch {
	case proof.Verdict == prover.Differs:
		in.add(differs, queue(q.Name), "the twin of queue %q differs from it: %s", q.Name, proof.Witness.Target)
	case proof.Verdict == prover.Unknown:
		k := map[prover.Cause]*Kind{prover.PluginExchange: pluginExchange, prover.AmbiguousArgument: ambiguousArgument}[proof.Cause]
		if k == nil {
			k = unproved
		}
		in.add(k, queue(q.Name), "queue %q: %s", q.Name, proof.Reason)
	case proof.Verdict != prover.Bridged:
	case q.Mode == mapper.Drain:
		in.add(draining, queue(q.Name), "queue %q is in drain mode", q.Name)
	default:
		in.explainBridged(q, proof.Witness, own)
	}
}

// explainBridged names the causes in the queue's own bindings and on the way of its witness.
func (in *inspector) explainBridged(q *mapper.QueuePlan, w *prover.Witness, own []amqpside.Binding) {
	first := len(in.found)
	if q.SelectorProblem != "" {
		in.add(selectorFallback, queue(q.Name), "queue %q can have no exact selector: %s", q.Name, q.SelectorProblem)
	} else if q.Selector != "" && q.SelectorBy == mapper.ByBridge {
		in.add(headersByBridge, queue(q.Name), "the bridge applies the headers conditions of queue %q", q.Name)
	}
	if q.Capped {
		in.add(subscriptionLimit, queue(q.Name), "queue %q needs more or longer subscriptions than it may have", q.Name)
	}

	var unbounded []string
	noteHash := func(entry string, b amqpside.Binding) {
		if in.kindOf(b.Source) == amqpside.Topic && hasHashBeforeLiteral(b.RoutingKey) && in.plan.Exchange(entry).MaxKeyWords == 0 && !slices.Contains(unbounded, entry) {
			unbounded = append(unbounded, entry)
			in.add(hashBeforeLiteral, queue(q.Name), "no subscription can say %q, on which queue %q depends; it is expanded for keys of up to %d words",
				b.RoutingKey, q.Name, mapper.DefaultMaxKeyWords).
				Fix = fmt.Sprintf("Set exchange %q { max_key_words = N } to the most words that its keys have.", entry)
		}
	}
	for _, hop := range w.Path {
		deciding := []amqpside.Binding{hop.Binding}
		if hop.Alternate {
			deciding = in.bindingsFrom(hop.Source)
		}
		for _, b := range deciding {
			noteHash(w.Message.Exchange, b)
		}
		hasConditions := func(b amqpside.Binding) bool { return len(b.HeadersMatch().Conditions) > 0 }
		if hop.ToExchange && in.kindOf(hop.Source) == amqpside.Headers && slices.ContainsFunc(deciding, hasConditions) {
			in.add(headersUpstream, queue(q.Name), "queue %q depends on headers conditions between exchanges %q and %q", q.Name, hop.Source, hop.Destination)
		}
	}
	switch {
	case len(in.found) > first:
	case slices.ContainsFunc(w.Path, func(hop amqpside.Hop) bool { return hop.Alternate }):
		in.add(alternateOverlap, queue(q.Name), "the exceptions that queue %q needs for an alternate exchange would cut into its other bindings", q.Name)
	default:
		in.add(subscriptionLimit, queue(q.Name), "the routes to queue %q are too many to spell out as subscriptions", q.Name)
	}
	for _, b := range own {
		if in.plan.Router.IsEntry(b.Source) {
			noteHash(b.Source, b)
		}
	}
}

func (in *inspector) kindOf(exchange string) amqpside.ExchangeType {
	i, _ := slices.BinarySearchFunc(in.plan.Source.Exchanges, exchange, func(x amqpside.Exchange, name string) int { return cmp.Compare(x.Name, name) })
	return in.plan.Source.Exchanges[i].RoutesAs()
}

func (in *inspector) bindingsFrom(exchange string) []amqpside.Binding {
	if in.bySource == nil {
		in.bySource = map[string][]amqpside.Binding{}
		for _, b := range in.plan.Source.Bindings {
			if in.plan.Router.Connects(b) {
				in.bySource[b.Source] = append(in.bySource[b.Source], b)
			}
		}
	}
	return in.bySource[exchange]
}

func hasHashBeforeLiteral(key string) bool {
	words := amqpside.Words(key)
	hash := slices.Index(words, "#")
	return hash >= 0 && slices.ContainsFunc(words[hash:], func(word string) bool { return word != "#" && word != "*" })
}
