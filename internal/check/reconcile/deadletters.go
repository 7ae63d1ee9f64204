package reconcile

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/keys"
	"github.com/topicbridge/topicbridge/mapper"
)

// deadLetterWay is how dead letters can reach a queue.
type deadLetterWay uint8

const (
	noDeadLetters deadLetterWay = iota
	byExchange
	byName // by the default exchange, which the tap cannot see
)

// deadLetterWays finds every queue that some dead letter could reach. Where it is unsure, it says that one could.
// That is why it does not share the tracing of package settings, which goes by the keys that a queue is bound with.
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
