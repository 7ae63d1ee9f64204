package findings

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/mapper"
)

// trial is a change of the config that is planned and proved before it is advised.
type trial struct {
	// queues holds the options of the queues to judge. The rest are left out, to save time.
	queues   map[string]mapper.QueueOptions
	promises map[string]int // max_key_words, by exchange
	// templates take the place of their exchanges' topics.
	templates map[string]mapper.Template
}

func newTrial() trial { return trial{queues: map[string]mapper.QueueOptions{}} }

// outcome is a queue as a trial leaves it. The zero value has no verdict.
type outcome struct {
	twin mapper.QueuePlan
	prover.Result
}

// routesAlike reports whether subscriptions and selector leave nothing to the bridge.
func (o outcome) routesAlike() bool { return o.Verdict == prover.Exact || o.RoutesAlike }

// run returns the outcomes by queue, or none if the config would be refused.
func (t trial) run(p *mapper.VhostPlan) map[string]outcome {
	if planned := t.plan(p); planned != nil {
		return outcomesOf(planned)
	}
	return nil
}

// plan returns nil if there is no queue to judge, or if the config would be refused.
func (t trial) plan(p *mapper.VhostPlan) *mapper.VhostPlan {
	if len(t.queues) == 0 {
		return nil
	}
	topology := &amqpside.Topology{Vhosts: []amqpside.Vhost{t.vhost(p)}}
	planned, err := mapper.NewPlan(topology, mapper.Options{Vhosts: map[string]mapper.VhostOptions{p.Name: t.options(p)}})
	if err != nil {
		return nil
	}
	changed := planned.Vhosts[0]
	changed.SharedRoot, changed.Neighbours = p.SharedRoot, p.Neighbours // planned alone, it shares its VPN with none
	return changed
}

func outcomesOf(p *mapper.VhostPlan) map[string]outcome {
	outcomes := map[string]outcome{}
	for i, proof := range prover.Prove(p, nil) {
		if q := p.Queues[i]; q.Mode != mapper.Skip {
			outcomes[q.Name] = outcome{q, proof}
		}
	}
	return outcomes
}

// vhost keeps the bindings of other queues only where they hold messages back from an
// alternate exchange, and one on each exchange, which would otherwise give up its topics
// to a template as if it were idle. It has no tap: the options bring that back.
func (t trial) vhost(p *mapper.VhostPlan) amqpside.Vhost {
	v := *p.Source
	v.Queues = v.Queues[:len(p.Queues)]
	hasTemplates := len(t.templates) > 0 || slices.ContainsFunc(p.Exchanges, func(x mapper.ExchangePlan) bool { return x.Templated() })
	used := map[string]bool{}
	v.Bindings = slices.DeleteFunc(slices.Clone(v.Bindings), func(b amqpside.Binding) bool {
		if _, judged := t.queues[b.Destination]; judged || b.ToExchange {
			return false
		}
		if p.Queue(b.Destination) == nil {
			return true
		}
		isFirst := hasTemplates && !used[b.Source]
		used[b.Source] = true
		return !isFirst && p.Router.Alternate(b.Source) == ""
	})
	return v
}

func (t trial) options(p *mapper.VhostPlan) mapper.VhostOptions {
	o := mapper.VhostOptions{VPN: p.VPN, Naming: p.Naming, Exchanges: map[string]mapper.ExchangeOptions{}, Queues: map[string]mapper.QueueOptions{}}
	for _, x := range p.Exchanges {
		if words, promised := t.promises[x.Name]; promised {
			x.MaxKeyWords = words
		}
		if template, suggested := t.templates[x.Name]; suggested {
			x.TopicTemplate = template.String()
		}
		o.Exchanges[x.Name] = x.ExchangeOptions
	}
	for _, q := range p.Queues {
		options, judged := t.queues[q.Name]
		if !judged {
			options.Mode = mapper.Skip
		}
		o.Queues[q.Name] = options
	}
	return o
}

// optionsOf returns the options that give the queue its present plan.
func optionsOf(q *mapper.QueuePlan) mapper.QueueOptions {
	o := q.Options
	o.Mode = q.Mode
	return o
}

// worse reports whether one verdict is a step down from another. Those that fail are all alike.
func worse(after, before prover.Verdict) bool {
	passing := []prover.Verdict{prover.Bridged, prover.Exact}
	return slices.Index(passing, after) < slices.Index(passing, before)
}
