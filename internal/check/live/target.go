package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/provision"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// provisionTwins adds the scratch endpoints to a VPN that exists, and nothing else.
func provisionTwins(ctx context.Context, t *config.Target, vhost string, p *mapper.VhostPlan, undo *cleanup) error {
	target, err := provision.Open(t, vhost)
	if err != nil {
		return err
	}
	undo.addClose(target)
	if len(t.AMQP.Nodes) == 0 {
		return errors.New(`its target has no "urls"`)
	}
	if err := target.CheckPort(ctx, p.VPN); err != nil {
		return err
	}
	state, err := target.Compare(ctx, p, nil)
	if err != nil {
		return err
	}
	for _, change := range state.Needed() {
		r := change.Resource
		if r.Kind == provision.VPN {
			return fmt.Errorf("a live check needs %s on the target, and does not make one: run `topicbridge apply`", r)
		}
		if r.Parent.Kind == provision.VPN && change.Action == provision.Create {
			undo.add(func(ctx context.Context) error {
				if err := target.Apply(ctx, provision.Change{Action: provision.Remove, Resource: r}); err != nil {
					return fmt.Errorf("a scratch endpoint is left on the target: %w", err)
				}
				return nil
			})
		}
		// A request that was cancelled could still take effect, after the cleanup.
		if err := errors.Join(target.Apply(context.WithoutCancel(ctx), change), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// checkBystanders refuses to publish to topics that an endpoint other than the
// scratch ones would take, as one with a first-level wildcard may.
func checkBystanders(ctx context.Context, options semp.Options, p *mapper.VhostPlan, topics []string) error {
	client := semp.New(options)
	defer client.Close()
	names, endpoints, err := otherEndpoints(ctx, client, p.VPN)
	if err != nil {
		return err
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

func otherEndpoints(ctx context.Context, client *semp.Client, vpn string) (names []string, endpoints []topicside.Endpoint, err error) {
	for _, kind := range []*provision.Kind{provision.Queue, provision.TopicEndpoint} {
		objects, err := client.List(ctx, semp.Monitor.Join(provision.VPN.Collection, vpn).Join(kind.Collection))
		if err != nil {
			return nil, nil, err
		}
		for _, object := range objects {
			name, _ := object[kind.IDs[0]].(string)
			if strings.HasPrefix(name, scratchPrefix) {
				continue
			}
			subscriptions := texts([]semp.Object{object}, "destinationTopic")
			if kind == provision.Queue {
				path := semp.Config.Join(provision.VPN.Collection, vpn).Join(kind.Collection, name).Join(provision.Subscription.Collection)
				found, err := client.List(ctx, path)
				if err != nil && !semp.Is(err, semp.CodeNotFound) {
					return nil, nil, err
				}
				subscriptions = texts(found, provision.Subscription.IDs[0])
			}
			names, endpoints = append(names, name), append(endpoints, topicside.Endpoint{Subscriptions: subscriptions})
		}
	}
	return names, endpoints, nil
}

func texts(objects []semp.Object, attribute string) []string {
	values := make([]string, len(objects))
	for i, object := range objects {
		values[i], _ = object[attribute].(string)
	}
	return slices.DeleteFunc(values, func(text string) bool { return text == "" })
}
