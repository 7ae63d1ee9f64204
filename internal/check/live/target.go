package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// provisionTwins adds the scratch endpoints to a VPN that exists, and nothing else.
func provisionTwins(ctx context.Context, admin target.Admin, p *mapper.VhostPlan, undo *cleanup) error {
	if err := admin.CheckPort(ctx, p.VPN); err != nil {
		return err
	}
	state, err := admin.Compare(ctx, p, nil)
	if err != nil {
		return err
	}
	for _, change := range state.Needed() {
		r := change.Resource
		if r.Kind == target.VPN {
			return fmt.Errorf("a live check needs %s on the target, and does not make one: run `topicbridge apply`", r)
		}
		if r.Parent.Kind == target.VPN && change.Action == target.Create {
			undo.add(func(ctx context.Context) error {
				if err := admin.Apply(ctx, target.Change{Action: target.Remove, Resource: r}); err != nil {
					return fmt.Errorf("a scratch endpoint is left on the target: %w", err)
				}
				return nil
			})
		}
		// A request that was cancelled could still take effect, after the cleanup.
		if err := errors.Join(admin.Apply(context.WithoutCancel(ctx), change), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// checkBystanders refuses to publish to topics that an endpoint other than the
// scratch ones would take, as one with a first-level wildcard may.
func checkBystanders(ctx context.Context, admin target.Admin, p *mapper.VhostPlan, topics []string) error {
	others, err := admin.Endpoints(ctx, p.VPN, func(name string) bool { return !scratchEndpoint.MatchString(name) })
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(others))
	endpoints := make([]topicside.Endpoint, len(names))
	for i, name := range names {
		endpoints[i].Subscriptions = others[name].Subscriptions
	}
	router, err := topicside.NewRouter(endpoints)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if takers := router.Route(nil, topic, nil); len(takers) > 0 {
			return fmt.Errorf("endpoint %q on the target would get the probes: give it the exception !%s*/>, or check in another Message VPN", names[takers[0]], scratchPrefix)
		}
	}
	return nil
}
