package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

func (in *inspector) inspectRouting(proofs []prover.Result) {
	own := in.plan.Router.QueueBindings()
	in.inspectDefaultExchange(own)
	in.inspectSkipped(own)
	in.inspectDrained()
	for i := range in.plan.Queues {
		q := &in.plan.Queues[i]
		if q.Mode == mapper.Skip {
			continue
		}
		if len(own[q.Name]) == 0 && q.Mode != mapper.Drain {
			in.Add(defaultExchangeOnly, queue(q.Name), "queue %q has no bindings", q.Name)
		}
		in.inspectSelector(q)
		first := len(in.Found)
		in.explainVerdict(q, proofs[i], own[q.Name])
		for j := first; j < len(in.Found); j++ {
			in.Found[j].BarsExact = true
		}
	}
}

// Bypassed finds the mirrored queues that RabbitMQ feeds past the tap. It proves nothing, so it is quick.
func Bypassed(plan *mapper.VhostPlan) []Finding {
	in := &inspector{List: List{Vhost: plan.Name}, plan: plan}
	for _, legacy := range plan.Source.Queues {
		q := plan.Queue(legacy.Name)
		if q == nil || q.Mode != mapper.Mirror {
			continue
		}
		if bypass, found := prover.Bypass(plan, legacy); found {
			in.explainVerdict(q, bypass, nil)
		}
	}
	return in.Found
}

var kindOfCause = map[prover.Cause]*Kind{
	prover.PluginExchange:    pluginExchange,
	prover.AmbiguousArgument: ambiguousArgument,
	prover.BlankArguments:    blankArguments,
	prover.FederatedQueue:    federatedQueue,
	prover.ShovelledQueue:    shovelledQueue,
	prover.DelayedExchange:   behindDelay,
	prover.FederatedExchange: behindFederation,
	prover.BrokersExchange:   brokerEvents,
}

func (in *inspector) explainVerdict(q *mapper.QueuePlan, proof prover.Result, own []amqpside.Binding) {
	switch {
	case proof.Verdict == prover.Differs:
		in.Add(differs, queue(q.Name), "the twin of queue %q differs from it: %s", q.Name, proof.Witness.Target)
	case proof.Verdict == prover.Unknown:
		in.Add(cmp.Or(kindOfCause[proof.Cause], unproved), queue(q.Name), "queue %q: %s", q.Name, proof.Reason)
	case proof.Verdict != prover.Bridged:
	case q.Mode == mapper.Drain:
		in.Add(draining, queue(q.Name), "queue %q is in drain mode", q.Name)
	default:
		if proof.Cause != 0 {
			in.Add(kindOfCause[proof.Cause], queue(q.Name), "queue %q: %s", q.Name, proof.Reason)
		}
		if !proof.RoutesAlike {
			in.explainBridged(q, proof.Witness, own)
		}
	}
}

// explainBridged names the causes in the queue's own bindings and on the way of its witness.
func (in *inspector) explainBridged(q *mapper.QueuePlan, w *prover.Witness, own []amqpside.Binding) {
	first := len(in.Found)
	if q.SelectorProblem != "" {
		in.Add(selectorFallback, queue(q.Name), "queue %q can have no exact selector: %s", q.Name, q.SelectorProblem)
	} else if q.Selector != "" && q.SelectorBy == mapper.ByBridge {
		in.Add(headersByBridge, queue(q.Name), "the bridge applies the headers conditions of queue %q", q.Name)
	}
	if q.Capped {
		in.Add(subscriptionLimit, queue(q.Name), "queue %q needs more or longer subscriptions than it may have", q.Name)
	}

	var unbounded []string
	noteHash := func(entry string, b amqpside.Binding) {
		if in.kindOf(b.Source) == amqpside.Topic && hasHashBeforeLiteral(b.RoutingKey) && in.plan.Exchange(entry).MaxKeyWords == 0 && !slices.Contains(unbounded, entry) {
			unbounded = append(unbounded, entry)
			in.Add(hashBeforeLiteral, queue(q.Name), "no subscription can say %q, on which queue %q depends; it is expanded for keys of up to %d words",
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
			in.Add(headersUpstream, queue(q.Name), "queue %q depends on headers conditions between exchanges %q and %q", q.Name, hop.Source, hop.Destination)
		}
	}
	switch {
	case len(in.Found) > first:
	case slices.ContainsFunc(w.Path, func(hop amqpside.Hop) bool { return hop.Alternate }):
		in.Add(alternateOverlap, queue(q.Name), "the exceptions that queue %q needs for an alternate exchange would cut into its other bindings", q.Name)
	default:
		in.Add(subscriptionLimit, queue(q.Name), "the routes to queue %q are too many to spell out as subscriptions", q.Name)
	}
	for _, b := range own {
		if in.plan.Router.IsEntry(b.Source) {
			noteHash(b.Source, b)
		}
	}
}

func (in *inspector) kindOf(exchange string) amqpside.ExchangeType {
	x, _ := in.plan.Source.Exchange(exchange)
	return x.RoutesAs()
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
