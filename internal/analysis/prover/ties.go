package prover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// Equal routing is not all that exact promises. This file finds what ties a
// queue to RabbitMQ, whatever its twin subscribes to.

// judgeTies lowers the verdict on a queue's routing by what else the queue depends on.
func (p *prover) judgeTies(q *mapper.QueuePlan, legacy amqpside.Queue, f *feed, routing Result) Result {
	if !routing.Verdict.Equivalent() {
		return routing
	}
	if bypass, found := Bypass(p.plan, legacy); found {
		return bypass
	}
	tied := slices.DeleteFunc(slices.Clone(f.order), func(x *exchange) bool { return x.tie.cause == 0 })
	slices.SortStableFunc(tied, func(a, b *exchange) int { return cmp.Compare(a.tie.cause, b.tie.cause) })
	routesAlike := routing.Verdict == Exact || routing.RoutesAlike
	for _, x := range tied {
		if w := p.passingThrough(x, q, f); w != nil {
			return Result{Verdict: Bridged, Witness: cmp.Or(routing.Witness, w), Cause: x.tie.cause, Reason: x.tie.reason, RoutesAlike: routesAlike}
		}
	}
	return routing
}

// Bypass gives the verdict on a queue that RabbitMQ itself feeds past the tap.
func Bypass(plan *mapper.VhostPlan, legacy amqpside.Queue) (result Result, found bool) {
	if policy := Federating(plan.Router.Policies().QueuePolicies(legacy)); policy != "" {
		return unknown(FederatedQueue, "policy %q federates it, and the tap cannot see what federation brings", policy), true
	}
	if shovel := plan.Source.Shovelled[legacy.Name]; shovel != "" {
		return unknown(ShovelledQueue, "shovel %q names it as its destination, and the tap cannot see what that brings", shovel), true
	}
	return Result{}, false
}

// tie is what an exchange does besides routing. The zero value is nothing.
type tie struct {
	cause  Cause
	reason string
}

func (p *network) tieOf(x amqpside.Exchange) tie {
	if x.Type == amqpside.Delayed {
		return tie{DelayedExchange, fmt.Sprintf("exchange %q delays its messages, and no topic does", x.Name)}
	}
	if x.IsBrokers() {
		return tie{BrokersExchange, fmt.Sprintf("RabbitMQ itself publishes to exchange %q", x.Name)}
	}
	if policy := FederatingExchange(p.router.Policies(), x); policy != "" {
		return tie{FederatedExchange, fmt.Sprintf("policy %q federates exchange %q, and only RabbitMQ fetches its messages from upstream", policy, x.Name)}
	}
	return tie{}
}

// FederatingExchange names a policy that federates the exchange, or returns "". RabbitMQ federates no internal one.
func FederatingExchange(policies *amqpside.Resolver, x amqpside.Exchange) string {
	if x.Internal {
		return ""
	}
	return Federating(policies.ExchangePolicies(x))
}

// Federating names a policy that has an upstream, or returns "". RabbitMQ may pick any of those given.
func Federating(policies []*amqpside.Policy) string {
	for _, policy := range policies {
		for key := range policy.Definition {
			if strings.HasPrefix(key, "federation-upstream") {
				return policy.Name
			}
		}
	}
	return ""
}

// passingThrough finds a message that goes from the exchange to the queue, or returns nil.
func (p *prover) passingThrough(x *exchange, q *mapper.QueuePlan, f *feed) *Witness {
	if !p.plan.Router.IsEntry(x.Name) && len(x.inlets) == 0 {
		return nil
	}
	entry := p.plan.Exchange(x.Name)
	if x.IsBrokers() { // RabbitMQ keeps no config's promise
		entry = unpromised(x.Name)
	}
	found := p.shortestOf(func(best *shortest) {
		for q := range p.deliveries(f, entry, p.languages.everything) {
			p.search(q, best)
		}
	})
	if found == nil && makesPromise(entry) {
		found = p.findPassing(x, f)
	}
	if found == nil {
		return nil
	}
	w := &Witness{
		Message: found.Message, Difference: Missing, Path: p.plan.Router.Explain(&found.Message)[q.Name],
		Target: "it starts on RabbitMQ, so only the bridge brings it",
	}
	if x.tie.cause == DelayedExchange {
		const delayMillis = int64(60_000)
		w.Difference, w.Target = Early, "published there, it arrives at once"
		w.Message.Headers = amqpside.Table{"x-delay": delayMillis}
		maps.Copy(w.Message.Headers, found.Headers)
	}
	return w
}

// findPassing looks for a message that goes through the exchange to the queue, and that
// its promise does not bind: one that starts upstream, or a dead letter.
func (p *prover) findPassing(x *exchange, f *feed) *finding {
	return p.shortestOf(func(best *shortest) {
		for _, start := range f.order {
			if !p.router.IsEntry(start.Name) {
				continue
			}
			for q := range p.deliveries(f, p.plan.Exchange(x.Name), p.reaching(f, start, x)) {
				q.exchange = p.plan.Exchange(start.Name)
				p.search(q, best)
				p.search(p.straying(q), best)
			}
		}
	})
}
