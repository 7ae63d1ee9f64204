package bridge

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// stage is where a queue stands on the brokers. The config's mode is where it
// should stand, and only a cutover takes it there: a bridge that simply started
// to drain would put the backlog on top of the twin's copies of it.
type stage string

const (
	mirrored  stage = ""
	emptying  stage = "emptying"  // not fed; the twin holds copies, to be discarded
	draining  stage = "draining"  // fed from the legacy queue
	moved     stage = "moved"     // fed by the tap, and by whatever still reaches the legacy queue
	adopted   stage = "adopted"   // fed by the tap alone: it was in moved mode when the bridge first saw it
	returning stage = "returning" // not fed; the twin holds originals, to be put back
)

// stages holds each queue's stage by its name.
type stages map[string]stage

func (s stage) mode() mapper.Mode {
	switch s {
	case mirrored:
		return mapper.Mirror
	case moved, adopted:
		return mapper.Moved
	default:
		return mapper.Drain
	}
}

func (s stage) drains() bool { return s == draining || s == moved }

// inherit gives each queue the stage it has in the newest edition. One that is
// new there starts in its mode.
func inherit(plan *mapper.VhostPlan, newest *edition, changes stages) stages {
	all := stages{}
	for _, q := range plan.Queues {
		s, changed := changes[q.Name]
		switch {
		case q.Mode == mapper.Skip:
			continue
		case changed:
		case newest != nil && newest.plan.Queue(q.Name) != nil:
			s = newest.stages[q.Name]
		default:
			s = map[mapper.Mode]stage{mapper.Drain: draining, mapper.Moved: adopted}[q.Mode]
		}
		if s != mirrored {
			all[q.Name] = s
		}
	}
	return all
}

// replan returns the plan with its queues in the modes of their stages.
func replan(c *config.Config, plan *mapper.VhostPlan, s stages) (*mapper.VhostPlan, error) {
	if !slices.ContainsFunc(plan.Queues, func(q mapper.QueuePlan) bool { return q.Mode != mapper.Skip && q.Mode != s[q.Name].mode() }) {
		return plan, nil
	}
	return planWith(c, applications(plan), func(queue string, o *mapper.QueueOptions) {
		if plan.Queue(queue).Mode != mapper.Skip {
			o.Mode = s[queue].mode()
		}
	})
}

// applications returns a plan's vhost less the tap's extra bindings, which planning adds again.
func applications(plan *mapper.VhostPlan) amqpside.Vhost {
	v := *plan.Source
	v.Queues = slices.Clone(v.Queues[:len(plan.Queues)])
	v.Bindings = slices.DeleteFunc(slices.Clone(v.Bindings), func(b amqpside.Binding) bool {
		return strings.HasPrefix(b.Destination, amqpside.ReservedPrefix)
	})
	return v
}

// keepMoved adds the moved queues that a topology has lost. Their bindings are
// gone from RabbitMQ, and so from any topology that is read or exported anew,
// but the tap must keep them. Only skip mode gives them up.
func keepMoved(c *config.Config, plan *mapper.VhostPlan, newest *edition) (*mapper.VhostPlan, error) {
	if newest == nil || len(newest.stages) == 0 {
		return plan, nil
	}
	v, lost := applications(plan), false
	before, now := legacyBindings(newest.plan), legacyBindings(plan)
	for i, q := range newest.plan.Queues {
		if newest.stages[q.Name].mode() != mapper.Moved {
			continue
		}
		if plan.Queue(q.Name) == nil {
			v.Queues, lost = append(v.Queues, newest.plan.Source.Queues[i]), true
		}
		// A file that still binds the queue has the last word. The live broker never has.
		if have := now[q.Name]; len(have) == 0 || c.Source.Definitions == "" {
			for _, b := range without(before[q.Name], have) {
				b.Destination = q.Name
				v.Bindings, lost = append(v.Bindings, b), true
			}
		}
	}
	if !lost {
		return plan, nil
	}
	slices.SortFunc(v.Queues, func(a, b amqpside.Queue) int { return strings.Compare(a.Name, b.Name) })
	return planWith(c, v, func(string, *mapper.QueueOptions) {})
}

func planWith(c *config.Config, v amqpside.Vhost, adjust func(queue string, o *mapper.QueueOptions)) (*mapper.VhostPlan, error) {
	topology := &amqpside.Topology{Vhosts: []amqpside.Vhost{v}}
	options, _ := c.Options(topology)
	for _, q := range v.Queues {
		o := options.Vhosts[v.Name].Queues[q.Name]
		adjust(q.Name, &o)
		options.Vhosts[v.Name].Queues[q.Name] = o
	}
	staged, err := mapper.NewPlan(topology, options)
	if err != nil {
		return nil, err
	}
	return staged.Vhosts[0], nil
}

// staged makes an edition of a proposal, as yet without an id.
func (l *ledger) staged(p *proposal) (*edition, error) {
	newest := l.newest()
	plan, err := keepMoved(p.estate.Config, p.plan, newest)
	if err != nil {
		return nil, err
	}
	s := inherit(plan, newest, p.changes)
	plan, err = replan(p.estate.Config, plan, s)
	return &edition{plan: plan, stages: s}, err
}

// behind names the queues whose stage is not their mode.
func (e *edition) behind(configured *mapper.VhostPlan) (names []string) {
	for _, q := range configured.Queues {
		if s := e.stages[q.Name]; q.Mode != mapper.Skip && (q.Mode != s.mode() || s == emptying || s == returning) {
			names = append(names, q.Name)
		}
	}
	return names
}

func (e *edition) drains() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(e.stages)), stage.drains)
}

// InEffect returns a vhost's plan with the modes that its queues have on the
// brokers, and the names of the queues for which a cutover is due.
func InEffect(ctx context.Context, e *estate.Estate, p *mapper.VhostPlan) (*mapper.VhostPlan, []string, error) {
	w := newWorker(quietOptions(e), e, p)
	defer w.disconnect()
	if err := w.ledger.load(ctx); err != nil {
		return nil, nil, err
	}
	now, err := w.ledger.staged(w.latest.Load())
	if err != nil {
		return nil, nil, err
	}
	return now.plan, now.behind(p), nil
}
