package findings

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

func (in *inspector) inspectRouting(proofs []prover.Result) {
	own := in.plan.Router.QueueBindings()
	in.advise = newAdviser(in.plan, proofs, own)
	in.inspectDefaultExchange(own)
	in.inspectSkipped(own)
	in.inspectDrained()
	in.inspectTemplates()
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
		in.explainVerdict(q, proofs[i])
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
			in.explainVerdict(q, bypass)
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
	prover.StrayDeadLetters:  deadLettersOutsidePromise,
}

func (in *inspector) explainVerdict(q *mapper.QueuePlan, proof prover.Result) {
	switch {
	case proof.Verdict == prover.Differs:
		in.Add(differs, queue(q.Name), "the twin of queue %q differs from it: %s", q.Name, proof.Witness.Target)
	case proof.Verdict == prover.Unknown:
		in.Add(cmp.Or(kindOfCause[proof.Cause], unproved), queue(q.Name), "queue %q: %s", q.Name, proof.Reason)
	case proof.Verdict != prover.Bridged:
	case q.Mode == mapper.Drain:
		in.Add(draining, queue(q.Name), "queue %q is in drain mode", q.Name).Fix = in.advise.onDrain(q)
	default:
		if proof.Cause != 0 {
			in.Add(kindOfCause[proof.Cause], queue(q.Name), "queue %q: %s", q.Name, proof.Reason)
		}
		if !proof.RoutesAlike {
			in.explainBridged(q, proof.Witness)
		}
	}
}

// explainBridged names the causes in the queue's plan and on the way of its witness.
func (in *inspector) explainBridged(q *mapper.QueuePlan, w *prover.Witness) {
	first := len(in.Found)
	in.explainConfusions(q)
	lacksHeader := in.explainUntold(q)
	switch {
	case q.SelectorProblem != "":
		in.advise.onConditions(in.Add(selectorFallback, queue(q.Name), "queue %q can have no exact selector: %s", q.Name, q.SelectorProblem), q)
	case q.Selector != "" && q.SelectorBy == mapper.ByBridge && !lacksHeader:
		in.advise.onConditions(in.Add(headersByBridge, queue(q.Name), "the bridge applies the headers conditions of queue %q", q.Name), q)
	}
	if q.Capped {
		in.Add(subscriptionLimit, queue(q.Name), "queue %q needs more or longer subscriptions than it may have", q.Name).Fix = in.advise.onLimit(q)
	}
	if lacking := in.advise.promises[q.Name]; lacking != nil {
		in.Add(hashBeforeLiteral, queue(q.Name), "no subscription can say %q, on which queue %q depends; it is expanded for keys of up to %d words",
			lacking.key, q.Name, mapper.DefaultMaxKeyWords).Fix = in.advise.onHash(q)
	}
	in.explainUpstreamConditions(q, w)
	switch {
	case len(in.Found) > first:
	case slices.ContainsFunc(w.Path, func(hop amqpside.Hop) bool { return hop.Alternate }):
		in.Add(alternateOverlap, queue(q.Name), "the exceptions that queue %q needs for an alternate exchange would cut into its other bindings", q.Name)
	default:
		in.Add(subscriptionLimit, queue(q.Name), "the routes to queue %q are too many to spell out as subscriptions", q.Name).Fix = in.advise.onLimit(q)
	}
}

// explainUpstreamConditions is for default topics. What a template lacks is in Untold.
func (in *inspector) explainUpstreamConditions(q *mapper.QueuePlan, w *prover.Witness) {
	if x := in.plan.Exchange(w.Message.Exchange); x == nil || x.Templated() || !x.HasTopics() {
		return
	}
	for _, hop := range w.Path {
		deciding := []amqpside.Binding{hop.Binding}
		if hop.Alternate {
			deciding = in.bindingsFrom(hop.Source)
		}
		if hop.ToExchange && slices.ContainsFunc(deciding, in.advise.graph.hasConditions) {
			f := in.Add(headersUpstream, queue(q.Name), "queue %q depends on headers conditions between exchanges %q and %q", q.Name, hop.Source, hop.Destination)
			in.advise.onConditions(f, q)
		}
	}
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
