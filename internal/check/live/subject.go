package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// subject is a vhost under test, with its real names.
type subject struct {
	config   *config.Config
	topology amqpside.Vhost
	options  mapper.VhostOptions
	// plan has drained and moved queues in mirror mode.
	plan   *mapper.VhostPlan
	proofs []prover.Result
	// sharedRoot is the vhost's root in a VPN that it shares, or "".
	sharedRoot string
}

func newSubject(c *config.Config, p *mapper.VhostPlan) (s *subject, err error) {
	s = &subject{config: c, topology: *p.Source, sharedRoot: p.SharedRoot}
	// Planning adds the tap's extra bindings again.
	s.topology.Queues = p.Source.Queues[:len(p.Queues)]
	s.topology.Bindings = slices.DeleteFunc(slices.Clone(p.Source.Bindings), func(b amqpside.Binding) bool {
		return !p.Router.Connects(b) || !b.ToExchange && p.Queue(b.Destination) == nil
	})
	options, _ := c.Options(&amqpside.Topology{Vhosts: []amqpside.Vhost{s.topology}})
	s.options = options.Vhosts[p.Name]
	for name, q := range s.options.Queues {
		if q.Mode.OnTarget() {
			q.Mode = mapper.Mirror
			s.options.Queues[name] = q
		}
	}
	for name, x := range s.options.Exchanges {
		x.Return = false // the return queue is no scratch name
		s.options.Exchanges[name] = x
	}
	s.options.Replies = false // nor is the reply queue
	if s.plan, err = s.planAs(s.topology); err != nil {
		return nil, err
	}
	s.proofs = prover.Prove(s.plan, nil)
	return s, nil
}

func (s *subject) planAs(v amqpside.Vhost) (*mapper.VhostPlan, error) {
	plan, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{v}}, mapper.Options{Vhosts: map[string]mapper.VhostOptions{v.Name: s.options}})
	if err != nil {
		return nil, err
	}
	return plan.Vhosts[0], nil
}

func (s *subject) check(ctx context.Context, o Options, given []probe.Probe, undo *cleanup) (Vhost, error) {
	probes, unsent := s.screen(given)
	generated := len(o.Messages) == 0
	if generated {
		probes = s.generate(o.Seed, o.Random)
	}
	seen := new(observation)
	if len(probes) > 0 && slices.ContainsFunc(s.plan.Queues, hasTwin) {
		r, err := newRig(ctx, s, o, undo)
		if err != nil {
			return Vhost{}, err
		}
		if seen, err = r.run(ctx, probes, generated); err != nil {
			return Vhost{}, err
		}
	}
	v, err := s.judge(seen, o.Require)
	v.Unsent = unsent
	return v, err
}

func hasTwin(q mapper.QueuePlan) bool { return q.Mode != mapper.Skip }

// blindSpot tells what the copy cannot show about a queue, or returns "".
func (s *subject) blindSpot(q *mapper.QueuePlan, routes *routes) string {
	for _, b := range routes.toQueue[q.Name] {
		for _, o := range routes.origins(b.Source) {
			if x, _ := s.topology.Exchange(o.exchange); x.IsBrokers() {
				return fmt.Sprintf("it is fed by %q, to which no probe can be published", o.exchange)
			}
		}
	}
	for _, subscription := range q.Subscriptions {
		if s.sharedRoot != "" && subscription[0] != '!' && !strings.HasPrefix(subscription, s.sharedRoot+"/") {
			return fmt.Sprintf("subscription %s reaches outside the root %s, to other vhosts of the Message VPN", subscription, s.sharedRoot)
		}
	}
	return ""
}
