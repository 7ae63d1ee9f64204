package reconcile

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// subject is a queue to reconcile, with what the plan tells about it.
type subject struct {
	*mapper.QueuePlan
	stage journal.Stage
	// unseen, if set, says why nothing can be told about it.
	unseen string
	// standIn names the queue that counts in place of a moved one, which is unbound.
	standIn     string
	deadLetters deadLetterWay
	// waits is set if it is drained only while its twin has a consumer.
	waits bool
	// rebound is set if it is moved, and yet bound on RabbitMQ.
	rebound   bool
	federated bool
	stream    bool
	// leased is set if asking for its depth would put off its expiry.
	leased bool
}

// deadLetterWay is how dead letters can reach a queue.
type deadLetterWay uint8

const (
	noDeadLetters deadLetterWay = iota
	byExchange
	byName // by the default exchange, which the tap cannot see
)

// subjectsOf lists the queues that have twins: the named ones, or all if none is named.
func subjectsOf(s *journal.Standing, names []string) []*subject {
	p := s.Plan
	reached, waitQueues := deadLetterWays(p.VhostPlan), p.WaitQueues()
	var bound map[string][]amqpside.Binding
	if s.Live != nil {
		bound = journal.BindingsByQueue(s.Live)
	}
	var subjects []*subject
	for i := range p.Queues {
		q := &p.Queues[i]
		if q.Mode == mapper.Skip || len(names) > 0 && !slices.Contains(names, q.Name) {
			continue
		}
		stage, settings := p.Stages[q.Name], p.Router.Policies().Settings(p.Legacy(q.Name))
		has := func(setting string) bool {
			_, set := settings[setting]
			return set
		}
		it := &subject{
			QueuePlan: q, stage: stage, deadLetters: reached[q.Name], leased: has("expires"),
			waits:     stage.Drains() && slices.Contains(waitQueues, q.Name),
			rebound:   q.Mode == mapper.Moved && len(bound[q.Name]) > 0,
			stream:    p.Legacy(q.Name).Type == amqpside.Stream,
			federated: prover.Federating(p.Router.Policies().QueuePolicies(p.Legacy(q.Name))) != "",
		}
		if !stage.Rests(q.Mode) {
			it.unseen = "its cut-over is not finished"
		}
		subjects = append(subjects, it)
	}
	return subjects
}

// row starts the queue's receipt.
func (s *subject) row() Queue {
	return Queue{Name: s.Name, Twin: s.Endpoint, Stage: string(s.stage)}
}

// ownCarriers names the queues in which messages for this twin alone wait.
func (s *subject) ownCarriers() []string {
	carriers := []string{bridge.OverflowOf(s.Name).Queue()}
	if s.stage.Drains() && !s.waits {
		carriers = append(carriers, s.Name)
	}
	return carriers
}

// carriers names the queues from which the bridge feeds the twin.
func (s *subject) carriers() []string {
	if s.Mode.Tapped() {
		return append(s.ownCarriers(), tapQueue)
	}
	return s.ownCarriers()
}

// deadLetterWays finds every queue that some dead letter could reach. Where it is unsure, it says that one could.
func deadLetterWays(p *mapper.VhostPlan) map[string]deadLetterWay {
	outlets := map[string][]amqpside.Binding{}
	for _, b := range p.Source.Bindings {
		outlets[b.Source] = append(outlets[b.Source], b)
	}
	w := &deadLetterWalk{plan: p, outlets: outlets, reached: map[string]deadLetterWay{}, seen: map[deadLetterStep]bool{}}
	inlets := p.Router.QueueBindings()
	for _, q := range p.Source.Queues[:len(p.Queues)] {
		settings := p.Router.Policies().Settings(q)
		exchange, deadLetters := settings.Text("dead-letter-exchange")
		key, replaced := settings.Text("dead-letter-routing-key")
		switch {
		case !deadLetters:
		case exchange != "":
			w.follow(deadLetterStep{exchange: exchange, key: key, anyKey: !replaced})
		case replaced:
			w.reached[key] = byName
		default:
			w.nameByOwnKeys(inlets[q.Name])
		}
	}
	return w.reached
}

type deadLetterWalk struct {
	plan    *mapper.VhostPlan
	outlets map[string][]amqpside.Binding // by exchange
	reached map[string]deadLetterWay
	seen    map[deadLetterStep]bool
}

type deadLetterStep struct {
	exchange, key string
	anyKey        bool
}

func (w *deadLetterWalk) follow(step deadLetterStep) {
	if step.exchange == "" || w.seen[step] {
		return
	}
	w.seen[step] = true
	next := step
	for _, b := range w.outlets[step.exchange] {
		switch {
		case !step.anyKey && !w.passes(b, step.key):
		case b.ToExchange:
			next.exchange = b.Destination
			w.follow(next)
		default:
			w.reached[b.Destination] = max(w.reached[b.Destination], byExchange)
		}
	}
	next.exchange = w.plan.Router.Alternate(step.exchange)
	w.follow(next)
}

// nameByOwnKeys is for dead letters that go to whichever queue their first key happens to name.
func (w *deadLetterWalk) nameByOwnKeys(inlets []amqpside.Binding) {
	for _, q := range w.plan.Queues {
		if slices.ContainsFunc(inlets, func(b amqpside.Binding) bool { return w.passes(b, q.Name) }) {
			w.reached[q.Name] = byName
		}
	}
}

func (w *deadLetterWalk) passes(b amqpside.Binding, key string) bool {
	x, _ := w.plan.Source.Exchange(b.Source)
	return !x.Modelled() || keys.Of(b, x.RoutesAs()).Overlaps(keys.Literal(key))
}
