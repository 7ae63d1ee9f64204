// Package explain tells where single messages go on both sides, and why.
package explain

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/mapper"
)

// Answer is the delivery decision for one probe. Its lists hold RabbitMQ's
// queue names.
type Answer struct {
	Topic      *string  `json:"topic"`
	RabbitMQ   []string `json:"rabbitmq"`
	Subscribed []string `json:"subscribed"`
	ByName     []string `json:"direct"`
	// Error is why RabbitMQ would refuse the message.
	Error string `json:"error,omitempty"`

	probe   probe.Probe
	decider *mapper.Decider
}

// Route decides each probe as a running bridge would.
func Route(plan *mapper.Plan, probes []probe.Probe) ([]Answer, error) {
	deciders := map[*mapper.VhostPlan]*mapper.Decider{}
	answers := make([]Answer, len(probes))
	for i, p := range probes {
		vhost, err := VhostOf(plan, p)
		if err != nil {
			return nil, err
		}
		if deciders[vhost] == nil {
			if deciders[vhost], err = mapper.NewDecider(vhost, vhost.Endpoints()); err != nil {
				return nil, err
			}
		}
		answers[i] = answer(deciders[vhost], p)
	}
	return answers, nil
}

func answer(decider *mapper.Decider, p probe.Probe) Answer {
	a := Answer{probe: p, decider: decider}
	plan, m := decider.Plan(), p.Message()
	var decision mapper.Decision
	if err := plan.Router.CheckPublish(m); err != nil {
		a.Error = err.Error()
	} else {
		decider.Decide(&decision, m)
	}
	if decision.Topic != "" {
		a.Topic = &decision.Topic
	}
	a.RabbitMQ = plan.QueueNames(decision.RabbitMQ)
	a.Subscribed = plan.QueueNames(decision.Subscribed)
	a.ByName = plan.QueueNames(decision.Direct)
	return a
}

// VhostOf finds the vhost that a probe is for: the one it names, else the only
// one with its exchange, else "/".
func VhostOf(plan *mapper.Plan, p probe.Probe) (*mapper.VhostPlan, error) {
	candidates := slices.DeleteFunc(slices.Clone(plan.Vhosts), func(v *mapper.VhostPlan) bool {
		if p.Vhost != "" {
			return v.Name != p.Vhost
		}
		return v.Exchange(p.Exchange) == nil && (p.Exchange != "" || v.Queue(p.RoutingKey) == nil)
	})
	switch {
	case len(candidates) == 0 && p.Vhost != "":
		return nil, fmt.Errorf("there is no vhost %q", p.Vhost)
	case len(candidates) == 0:
		return plan.Vhosts[0], nil // any of them refuses it
	case len(candidates) == 1:
		return candidates[0], nil
	}
	if i := slices.IndexFunc(candidates, func(v *mapper.VhostPlan) bool { return v.Name == "/" }); i >= 0 {
		return candidates[i], nil
	}
	return nil, fmt.Errorf("exchange %q is in vhosts %q and %q: choose one with --vhost", p.Exchange, candidates[0].Name, candidates[1].Name)
}
