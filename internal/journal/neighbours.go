package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/mapper"
)

// takenNames asks the other vhosts of the Message VPN about the names that the config would newly give to twins.
// The config tells only which names they should have, and a journal may keep others. With no plan in
// effect there is no name to fall back on, so one that is taken is an error.
func (v *Vhost) takenNames(ctx context.Context, w Wanted, last *Plan) (map[string]string, error) {
	if v == nil || len(w.Plan.Neighbours) == 0 {
		return nil, nil
	}
	names, taken := w.newNames(last), map[string]string{}
	if len(names) == 0 {
		return nil, nil
	}
	for _, neighbour := range w.Plan.Neighbours {
		versions, err := v.neighbour(neighbour, w).Load(ctx)
		denied := errors.Is(err, management.ErrDenied)
		if err != nil && !denied {
			return nil, fmt.Errorf("vhost %q, which shares the Message VPN: %w", neighbour, err)
		}
		var used map[string]bool
		if p := versions.Plan(); p != nil && p.VPN == w.Plan.VPN {
			used = p.twinNames()
		}
		for _, name := range names {
			switch {
			case denied:
				taken[name] = fmt.Sprintf(`%q may be in use in vhost %q, which shares the Message VPN: grant the management user any permission there, even "^$"`, name, neighbour)
			case used[name]:
				taken[name] = fmt.Sprintf("%q is a twin or an orphan of vhost %q, which shares the Message VPN: "+
					"give that one a name that is free, then run `topicbridge apply --remove-orphans`", name, neighbour)
			}
		}
	}
	if last == nil && len(taken) > 0 {
		return nil, errors.New(taken[slices.Min(slices.Collect(maps.Keys(taken)))])
	}
	return taken, nil
}

func (v *Vhost) neighbour(name string, w Wanted) *Journal {
	configured := Wanted{Config: w.Config, Plan: &mapper.VhostPlan{Name: name, VPN: w.Plan.VPN, Source: &amqpside.Vhost{Name: name}}}
	j, _ := v.neighbours.LoadOrStore(name, NewVhost(v.api, name, v.maxAge).Journal(configured))
	return j.(*Journal) //nolint:forcetypeassert // nothing else is stored
}

// newNames are those that the config chooses for queues that exist, and that the plan in effect does not use.
func (w Wanted) newNames(last *Plan) (names []string) {
	queues := w.Plan.Source.Queues
	if w.Live != nil {
		queues = slices.Concat(queues, w.Live.Queues)
	}
	used := map[string]bool{}
	if last != nil {
		used = last.twinNames()
	}
	for _, o := range w.options(amqpside.Vhost{Name: w.Plan.Name, Queues: queues}).Queues {
		if o.Twin != "" && !used[o.Twin] && o.Mode != mapper.Skip {
			names = append(names, o.Twin)
		}
	}
	return names
}

// twinNames is the set of its twins and orphans.
func (p *Plan) twinNames() map[string]bool {
	names := map[string]bool{}
	for queue := range p.Stages {
		names[p.Queue(queue).Endpoint] = true
	}
	for _, o := range p.Orphans {
		names[o.Twin] = true
	}
	return names
}
