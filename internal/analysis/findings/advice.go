package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

// adviser words the fixes that are a setting. It advises only what a trial has
// shown to help the queue, and to lower no verdict.
type adviser struct {
	plan     *mapper.VhostPlan
	graph    *exchangeGraph
	own      map[string][]amqpside.Binding // by queue
	promises map[string]*promise           // by bridged queue
	// These are by queue: with every setting that could take work from the bridge,
	// as a topic endpoint, and as moved.
	atBest, asEndpoint, asMoved map[string]outcome
	levels                      levelTrial
	// harmed names, by exchange, a queue whose verdict a promise there would lower.
	harmed map[string]string
}

func newAdviser(p *mapper.VhostPlan, proofs []prover.Result, own map[string][]amqpside.Binding) *adviser {
	a := &adviser{plan: p, graph: newExchangeGraph(p), own: own, promises: map[string]*promise{}, harmed: map[string]string{}}
	best, endpoint, moved := newTrial(), newTrial(), newTrial()
	lacking := a.lackingPromises()
	for i := range p.Queues {
		q := &p.Queues[i]
		options := optionsOf(q)
		switch {
		case q.Mode == mapper.Skip:
		case q.Mode == mapper.Drain:
			options.Mode = mapper.Moved
			moved.queues[q.Name] = options
		case needsBridging(proofs[i]):
			best.queues[q.Name] = unlimited(q)
			if lacking[q.Name] != nil {
				a.promises[q.Name] = lacking[q.Name]
			}
		case lacking[q.Name] != nil:
			best.queues[q.Name] = options
		}
		if q.Mode.Tapped() && hasPlannedSelector(q) && q.SelectorBy == mapper.ByBridge {
			options.SelectorBy = mapper.ByEndpoint
			endpoint.queues[q.Name] = options
		}
	}
	a.dropNeedlessPromises(best)
	best.promises = agree(a.promises)
	a.atBest, a.asEndpoint, a.asMoved = best.run(p), endpoint.run(p), moved.run(p)
	a.levels = a.tryLevels(proofs, best.promises)

	for i, q := range slices.Backward(p.Queues) {
		if lacking[q.Name] != nil && worse(a.atBest[q.Name].Verdict, proofs[i].Verdict) {
			for _, x := range lacking[q.Name].exchanges {
				a.harmed[x] = q.Name
			}
		}
	}
	return a
}

// lackingPromises finds the queues whose twins a promise could change.
func (a *adviser) lackingPromises() map[string]*promise {
	if len(a.graph.hashed) == 0 {
		return nil
	}
	lacking := map[string]*promise{}
	for _, q := range a.plan.Queues {
		if q.Mode.Tapped() {
			lacking[q.Name] = a.graph.promiseFor(a.own[q.Name])
		}
	}
	return lacking
}

// dropNeedlessPromises forgets those of the queues that their own settings make exact.
func (a *adviser) dropNeedlessPromises(best trial) {
	without := newTrial()
	for name := range a.promises {
		if q := a.plan.Queue(name); q.Capped || q.Selector != "" {
			without.queues[name] = best.queues[name]
		}
	}
	outcomes := without.run(a.plan)
	maps.DeleteFunc(a.promises, func(name string, _ *promise) bool { return outcomes[name].routesAlike() })
}

// unlimited returns the options that leave the bridge the least to do for the queue.
func unlimited(q *mapper.QueuePlan) mapper.QueueOptions {
	o := optionsOf(q)
	o.MaxSubscriptions = mapper.MostSubscriptions
	if q.Selector != "" && q.SelectorBy == mapper.ByBridge && !q.HandWritten {
		o.SelectorBy = mapper.ByConsumer
	}
	return o
}

func hasPlannedSelector(q *mapper.QueuePlan) bool {
	return q.Selector != "" && q.SelectorProblem == "" && !q.HandWritten
}

// best is the queue with the first advice for each of its findings taken.
func (a *adviser) best(q *mapper.QueuePlan) outcome {
	if a.levels.suggestions(q.Name) != nil {
		return a.levels.outcomes[q.Name]
	}
	return a.atBest[q.Name]
}

// harm tells what the promise that a queue lacks would spoil, or returns "".
func (a *adviser) harm(q *mapper.QueuePlan) string {
	if p := a.promises[q.Name]; p != nil {
		for _, x := range p.exchanges {
			if harmed := a.harmed[x]; harmed != "" {
				return fmt.Sprintf("With max_key_words = %d, the verdict of queue %q would be %s.", p.words, harmed, cmp.Or(a.atBest[harmed].Verdict, prover.Unknown))
			}
		}
	}
	return ""
}

// obstacle tells why no setting is advised for a bridged queue, or returns "".
func (a *adviser) obstacle(q *mapper.QueuePlan) string {
	switch harm := a.harm(q); {
	case harm != "":
		return harm
	case a.best(q).routesAlike():
		return ""
	case q.HandWritten:
		return "No setting makes it exact with its hand-written subscriptions or selector."
	default:
		return "No setting makes it exact as it is bound."
	}
}

func (a *adviser) onHash(q *mapper.QueuePlan) string {
	if obstacle := a.obstacle(q); obstacle != "" {
		return obstacle + " Bind with keys that have no # before a word."
	}
	p := a.promises[q.Name]
	blocks := exchangeBlocks(p.exchanges, a.plan.Exchanges, promiseAttribute(p.words))
	if !q.Capped && a.needsRoom(q) {
		blocks = append(blocks, a.roomBlock(q))
	}
	return fmt.Sprintf("If keys have at most %d words, give this vhost: %s", p.words, strings.Join(blocks, " and "))
}

func (a *adviser) needsRoom(q *mapper.QueuePlan) bool {
	return a.best(q).exceedsRoomOf(q)
}

// exceedsRoomOf reports whether the twin has more subscriptions than the queue's config allows.
func (o outcome) exceedsRoomOf(q *mapper.QueuePlan) bool {
	return len(o.twin.Subscriptions) > cmp.Or(q.Options.MaxSubscriptions, mapper.DefaultMaxSubscriptions)
}

// lacksNothingElse reports whether no other finding of the queue asks for its room.
func (a *adviser) lacksNothingElse(q *mapper.QueuePlan) bool {
	return !q.Capped && a.promises[q.Name] == nil
}

func (a *adviser) roomBlock(q *mapper.QueuePlan) string {
	return namedBlock("queue", q.Name, fmt.Sprint("max_subscriptions = ", len(a.best(q).twin.Subscriptions)))
}

func (a *adviser) onLimit(q *mapper.QueuePlan) string {
	const rebind = "Bind with fewer, shorter or simpler keys."
	switch obstacle := a.obstacle(q); {
	case obstacle != "" && a.graph.hasLongPromise(a.own[q.Name]):
		return "No max_subscriptions makes it exact. Lower max_key_words if the keys allow it, since each length takes subscriptions. Or bind with fewer, shorter or simpler keys."
	case obstacle != "":
		return obstacle + " " + rebind
	case a.needsRoom(q):
		return "Give this vhost: " + a.roomBlock(q)
	default:
		return rebind
	}
}

// onSelector offers the places for a selector that would make a bridged queue exact, each after its limit.
func (a *adviser) onSelector(q *mapper.QueuePlan) string {
	o := a.atBest[q.Name]
	if a.harm(q) != "" || !o.routesAlike() || o.twin.SelectorBy != mapper.ByConsumer || q.SelectorBy != mapper.ByBridge {
		return ""
	}
	const consumer = `a twin that piles up, cannot be rolled back and blocks switching off (selector_by = "consumer")`
	needsRoom := o.exceedsRoomOf(q)
	switch endpoint := a.asEndpoint[q.Name]; {
	case endpoint.twin.SelectorBy == mapper.ByEndpoint && endpoint.routesAlike():
		return `Or use a selector, at the cost of a twin that cannot be cut over or rolled back (selector_by = "endpoint"), or ` + consumer + "."
	case needsRoom && a.levels.suggestions(q.Name) != nil:
		return "" // two figures for its room would contradict each other
	case needsRoom && a.lacksNothingElse(q):
		return "Or use a selector, at the cost of " + consumer + ". For that, give this vhost: " + a.roomBlock(q)
	default:
		return "Or use a selector, at the cost of " + consumer + "."
	}
}

func (a *adviser) onDrain(q *mapper.QueuePlan) string {
	const stay = "Keep it in drain mode for now: "
	switch o := a.asMoved[q.Name]; o.Verdict {
	case prover.Exact, prover.Bridged:
		return `Set mode = "moved" once nothing arrives by the default exchange or BCC.`
	case prover.Unknown:
		return stay + "once moved its verdict would be unknown, since " + o.Reason + "."
	case prover.Differs:
		return stay + "once moved, its hand-written subscriptions or selector would differ from it."
	default:
		return stay + `plan with mode = "moved" on the draining queues, and correct what is refused.`
	}
}
