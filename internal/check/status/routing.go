package status

import (
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/prover"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// routing is where messages go at this moment: by RabbitMQ's own bindings, and
// by those that the plan keeps for moved queues.
type routing struct {
	live     *amqpside.Vhost
	policies *amqpside.Resolver
	queues   map[string]amqpside.Queue     // the live ones
	outlets  map[string][]amqpside.Binding // by exchange
}

func newRouting(live *amqpside.Vhost, p *journal.Plan) (*routing, error) {
	policies, err := amqpside.NewResolver(live)
	if err != nil {
		return nil, err
	}
	r := &routing{live: live, policies: policies, queues: map[string]amqpside.Queue{}, outlets: map[string][]amqpside.Binding{}}
	for _, q := range live.Queues {
		r.queues[q.Name] = q
	}
	kept := slices.DeleteFunc(slices.Clone(p.Source.Bindings), func(b amqpside.Binding) bool {
		return b.ToExchange || !p.Stages[b.Destination].OwnsBindings()
	})
	for _, b := range append(kept, live.Bindings...) {
		r.outlets[b.Source] = append(r.outlets[b.Source], b)
	}
	return r, nil
}

// path tells how messages get to a queue.
type path struct {
	// plugin is an exchange on the way that only RabbitMQ can stand in for, or nil.
	plugin *amqpside.Exchange
}

// reach finds the queues that messages can get to from the exchanges.
func (r *routing) reach(exchanges ...string) map[string]path {
	type step struct {
		exchange  string
		viaPlugin bool
	}
	queues, taken := map[string]path{}, map[step]bool{}
	var visit func(name string, way path)
	visit = func(name string, way path) {
		x, declared := r.live.Exchange(name)
		if declared && (x.Type == amqpside.Delayed || !x.Modelled()) {
			way.plugin = &x
		}
		here := step{name, way.plugin != nil}
		if name == "" || taken[here] {
			return
		}
		taken[here] = true
		if declared {
			visit(r.policies.Alternate(x), way)
		}
		for _, b := range r.outlets[name] {
			if b.ToExchange {
				visit(b.Destination, way)
			} else if queues[b.Destination].plugin == nil {
				queues[b.Destination] = way
			}
		}
	}
	for _, name := range exchanges {
		visit(name, path{})
	}
	return queues
}

// reachAll finds the queues that are bound to anything.
func (r *routing) reachAll() map[string]path {
	return r.reach(slices.Sorted(maps.Keys(r.outlets))...)
}

func (r *routing) isFederated(queue string) bool {
	q, live := r.queues[queue]
	return live && prover.Federating(r.policies.QueuePolicies(q)) != ""
}

// federatedExchanges leaves out those that lead nowhere, as a policy for all matches the built-in ones too.
func (r *routing) federatedExchanges() (names []string) {
	for _, x := range r.live.Exchanges {
		if prover.FederatingExchange(r.policies, x) != "" && len(r.reach(x.Name)) > 0 {
			names = append(names, x.Name)
		}
	}
	return names
}
