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
	"cmp"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Verdict is the answer for one queue. The zero value is none, and never passes.
type Verdict string

// The verdicts.
const (
	Exact   Verdict = "exact"   // the twin gets the same messages by itself
	Bridged Verdict = "bridged" // it does with the bridge's help
	Differs Verdict = "differs" // it gets others, or less than the planner's would
	Unknown Verdict = "unknown" // there is no telling
)

// Cause classifies an Unknown verdict, or what ties a Bridged queue to RabbitMQ.
type Cause uint8

// The causes of Unknown, and from DelayedExchange on those of Bridged.
const (
	PluginExchange Cause = iota + 1
	AmbiguousArgument
	OutOfBudget
	Undecidable
	BlankArguments
	FederatedQueue
	ShovelledQueue

	DelayedExchange
	FederatedExchange
	BrokersExchange
	StrayDeadLetters
)

// Result is the judgement of one queue. A skipped queue has the zero Result.
type Result struct {
	Verdict Verdict
	// Witness backs Bridged and Differs.
	Witness *Witness
	// Cause and Reason explain Unknown, and Bridged where no subscription could make it Exact.
	Cause  Cause
	Reason string
	// RoutesAlike is set if nothing but Cause keeps a Bridged queue from being Exact.
	RoutesAlike bool
}

// Deployment is the twins as they are on a target, in the order of the plan's queues.
type Deployment struct {
	Endpoints []topicside.Endpoint
	Absent    []bool
}

// The budget, in steps of roughly 100 ns. One queue may use half of what is left,
// so that a hostile one does not starve the rest.
const (
	baseBudget       = 12_000_000
	budgetPerBinding = 600
	// This much is a queue's own, whatever the others have used.
	budgetPerSubscription = 4000
)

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

// budget counts down the steps that a proof may take.
type budget int

// exhausted is the panic that ends a proof that is over budget.
type exhausted struct{}

func (b *budget) spend(steps int) {
	if *b -= budget(steps); *b < 0 {
		panic(exhausted{})
	}
}

// withinBudget runs a proof, and reports whether it came to its end.
func withinBudget(proof func()) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != (exhausted{}) {
			panic(r)
		}
	}()
	proof()
	return true
}

func unknown(cause Cause, format string, args ...any) Result {
	return Result{Verdict: Unknown, Cause: cause, Reason: fmt.Sprintf(format, args...)}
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
		slices.Equal(slices.SortedFunc(slices.Values(a.Subscriptions), cmp.Compare), slices.SortedFunc(slices.Values(b.Subscriptions), cmp.Compare)))
}
