package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// A config tells which names and topics the other vhosts of a Message VPN should have. Their journals may keep others.

// neighboursNames asks those vhosts about the names, and tells by queue why some are not free.
func (v *Vhost) neighboursNames(ctx context.Context, w Wanted, names []newName) (map[string]string, error) {
	if v == nil || len(names) == 0 {
		return nil, nil
	}
	taken := map[string]string{}
	for _, neighbour := range w.Plan.Neighbours {
		p, err := v.planOf(ctx, neighbour, w)
		denied := errors.Is(err, management.ErrDenied)
		if err != nil && !denied {
			return nil, err
		}
		used := p.twinNames()
		for _, n := range names {
			switch name := n.twin; {
			case denied:
				taken[n.queue] = fmt.Sprintf(`%q may be in use in vhost %q, which shares the Message VPN: grant the management user any permission there, even "^$"`, name, neighbour)
			case used[name]:
				taken[n.queue] = fmt.Sprintf("%q is a twin or an orphan of vhost %q, which shares the Message VPN: "+
					"give that one a name that is free, then run `topicbridge apply --remove-orphans`", name, neighbour)
			}
		}
	}
	return taken, nil
}

// checkJoining is for a vhost without a journal, which has no names or topics to fall back on.
func (v *Vhost) checkJoining(ctx context.Context, w Wanted, t target.Target) error {
	taken, err := v.takenNames(ctx, w, t, nil)
	if err != nil {
		return err
	}
	if len(taken) > 0 {
		return errors.New(taken[slices.Min(slices.Collect(maps.Keys(taken)))])
	}
	if v == nil || !w.Config.HasTemplates() { // or every vhost of a large VPN would wait for all the others' journals
		return nil
	}
	root := w.Plan.Naming.Root
	for _, neighbour := range w.Plan.Neighbours {
		p, err := v.planOf(ctx, neighbour, w)
		if err != nil && !errors.Is(err, management.ErrDenied) {
			return err
		}
		if x := p.keptTemplateUnder(root); x != nil {
			return fmt.Errorf("vhost %q, which shares the Message VPN, keeps the topics %q for exchange %q, and those can start with %q: "+
				"choose another root or VPN, or first roll that vhost back to mirror", neighbour, x.TopicTemplate, x.Name, root)
		}
	}
	return nil
}

// keptTemplateUnder finds an exchange whose topics could be under a root, and cannot be given a root of their own any more. p may be nil.
func (p *Plan) keptTemplateUnder(root string) *mapper.ExchangePlan {
	if p == nil || len(p.CutOver()) == 0 && p.Return == nil {
		return nil
	}
	for i := range p.Exchanges {
		if x := &p.Exchanges[i]; x.Templated() && x.MayMatch(root+"/>") {
			return x
		}
	}
	return nil
}

// planOf returns a neighbour's plan in effect, or nil if it has none for this Message VPN.
func (v *Vhost) planOf(ctx context.Context, neighbour string, w Wanted) (*Plan, error) {
	versions, err := v.neighbour(neighbour, w).Load(ctx)
	if err != nil {
		return nil, fmt.Errorf("vhost %q, which shares the Message VPN: %w", neighbour, err)
	}
	if p := versions.Plan(); p != nil && p.VPN == w.Plan.VPN {
		return p, nil
	}
	return nil, nil
}

func (v *Vhost) neighbour(name string, w Wanted) *Journal {
	configured := Wanted{Config: w.Config, Plan: &mapper.VhostPlan{Name: name, VPN: w.Plan.VPN, Source: &amqpside.Vhost{Name: name}}}
	j, _ := v.neighbours.LoadOrStore(name, NewVhost(v.api, name, v.maxAge).Journal(configured))
	return j.(*Journal) //nolint:forcetypeassert // nothing else is stored
}
