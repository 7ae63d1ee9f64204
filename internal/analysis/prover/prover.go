// Package prover decides, for every possible message, whether a twin gets what
// its RabbitMQ queue gets.
//
// It reads the bindings and the subscriptions as automata over the words of a
// routing key, and the header conditions and selectors as boolean functions. It
// joins those into a formula for the messages on which the two sides disagree, and
// searches for one. It shares no logic with the planner, whose mistakes it is
// there to catch.
package prover

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Deployment is the twins as they are on a target, in the order of the plan's queues.
type Deployment struct {
	Endpoints []topicside.Endpoint
	Absent    []bool
}

// prover holds what the proofs of one plan share.
type prover struct {
	*network
	plan *mapper.VhostPlan
	// entries has the exchanges where messages start.
	entries     topicIndex
	hasPromises bool
}

func newProver(plan *mapper.VhostPlan, twins []topicside.Endpoint) *prover {
	p := &prover{network: newNetwork(newSolver(), plan.Source, plan.Router), plan: plan}
	var withHeaders topicIndex
	for i := range plan.Exchanges {
		x := &plan.Exchanges[i]
		if !plan.Router.IsEntry(x.Name) {
			continue
		}
		p.entries.add(x)
		if x.Layout.Has(mapper.HeaderLevel) {
			withHeaders.add(x)
		}
		p.hasPromises = p.hasPromises || makesPromise(x)
	}
	if p.hasPromises {
		p.noteDeadLetters()
	}
	for i, twin := range twins {
		p.noteTwin(twin, &withHeaders)
		if planned := plan.Queues[i].Planned; !sameEndpoint(twin, planned) {
			p.noteTwin(planned, &withHeaders)
		}
	}
	p.seal()
	return p
}

// Prove judges each queue of the plan, or its deployed twin if deployed is not nil.
func Prove(plan *mapper.VhostPlan, deployed *Deployment) []Result {
	twins := make([]topicside.Endpoint, len(plan.Queues))
	for i := range plan.Queues {
		twins[i] = plan.Queues[i].Twin()
	}
	if deployed != nil {
		twins = deployed.Endpoints
	}
	p := newProver(plan, twins)

	results := make([]Result, len(plan.Queues))
	purse := newPurse(len(plan.Source.Bindings))
	for i := range plan.Queues {
		q := &plan.Queues[i]
		switch {
		case q.Mode == mapper.Skip:
		case deployed != nil && deployed.Absent[i]:
			results[i] = Result{Verdict: Differs, Witness: p.byName(q, q.Name, "the twin does not exist, or its ingress is off")}
		default:
			own := budgetPerBinding*(1+len(p.bindingsTo[q.Name])) + budgetPerSubscription*min(len(twins[i].Subscriptions), 100)
			if !purse.fund(p.solver, own, func() { results[i] = p.judge(q, plan.Source.Queues[i], twins[i]) }) {
				results[i] = unknown(OutOfBudget, overBudget)
			}
		}
	}
	return results
}

func (p *prover) judge(q *mapper.QueuePlan, legacy amqpside.Queue, endpoint topicside.Endpoint) Result {
	if w := p.eavesdropping(q, endpoint); w != nil {
		return Result{Verdict: Differs, Witness: w}
	}
	feed := p.feedOf(q.Name)
	if q.Mode == mapper.Drain {
		return p.judgeDrained(q, endpoint, feed)
	}
	return p.judgeTies(q, legacy, feed, p.judgeRouting(q, endpoint, feed))
}

func (p *prover) judgeRouting(q *mapper.QueuePlan, endpoint topicside.Endpoint, feed *feed) Result {
	if feed.doubt.Verdict == Unknown {
		return feed.doubt
	}
	twin, err := p.newTwin(endpoint)
	if err != nil {
		return unknown(Undecidable, "its selector cannot be judged: %v", err)
	}

	if m := p.findExtra(feed, twin, promised); m != nil {
		return p.replay(Differs, q, endpoint, m, Extra)
	}
	if !sameEndpoint(endpoint, q.Planned) {
		planned, err := p.newTwin(q.Planned)
		if err != nil {
			return unknown(Undecidable, "the planner's selector cannot be judged: %v", err)
		}
		if m := p.findMiss(feed, twin, planned, promised); m != nil {
			return p.replay(Differs, q, endpoint, m, Missing)
		}
	}
	return p.judgeStrays(q, feed, twin, p.judgeMisses(q, feed, twin, promised))
}

// judgeMisses tells whether the twin gets all that its queue does, and if not, whether the bridge can make up for it.
func (p *prover) judgeMisses(q *mapper.QueuePlan, feed *feed, twin *twin, within scope) Result {
	// The bridge cannot make up for a message that the consumer's selector passes over.
	if twin.selects != always {
		if m := p.findMiss(feed, twin.selectorAlone(), nil, within); m != nil {
			return p.replay(Differs, q, twin.endpoint, m, Missing)
		}
	}
	if twin.doubt != "" {
		return unknown(Undecidable, "no difference was found, but %s", twin.doubt)
	}
	if m := p.findMiss(feed, twin, nil, within); m != nil {
		if q.SelectorBy == mapper.ByEndpoint { // nor can it send to a topic endpoint by name
			return p.replay(Differs, q, twin.endpoint, m, Missing)
		}
		return p.replay(Bridged, q, twin.endpoint, m, Missing)
	}
	return Result{Verdict: Exact}
}

// judgeDrained needs no model of the queue's sources: draining carries whatever
// they deliver. Anything that the twin attracts as well is a second copy.
func (p *prover) judgeDrained(q *mapper.QueuePlan, endpoint topicside.Endpoint, sources *feed) Result {
	twin, err := p.newTwin(endpoint)
	if err != nil {
		return unknown(Undecidable, "its selector cannot be judged: %v", err)
	}
	if m := p.findExtra(new(feed), twin, promised); m != nil {
		return p.replay(Differs, q, endpoint, m, Extra)
	}
	if twin.doubt != "" {
		return unknown(Undecidable, "no difference was found, but %s", twin.doubt)
	}
	// The verdict is settled. A message that comes by a binding only shows it better.
	var shown Result
	if sources.doubt.Verdict != Unknown {
		withinBudget(func() {
			if m := p.findMiss(sources, twin, nil, promised); m != nil {
				shown = p.replay(Bridged, q, endpoint, m, Missing)
			}
		})
	}
	if shown.Verdict == Bridged {
		return shown
	}
	return Result{Verdict: Bridged, Witness: p.byName(q, q.Name, "only draining the legacy queue brings it to the twin")}
}

func sameEndpoint(a, b topicside.Endpoint) bool {
	return a.Selector == b.Selector && (slices.Equal(a.Subscriptions, b.Subscriptions) ||
		slices.Equal(slices.Sorted(slices.Values(a.Subscriptions)), slices.Sorted(slices.Values(b.Subscriptions))))
}
