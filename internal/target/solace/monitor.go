package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Endpoints(ctx context.Context, vpn string, wanted func(string) bool) (map[string]target.Endpoint, error) {
	endpoints := map[string]target.Endpoint{}
	for _, kind := range endpointKinds {
		objects, err := a.listIfThere(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection))
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			name := idOf(kind, object)[0]
			// A watch refuses nothing and nobody depends on it, so it is no subscriber of a topic.
			if target.IsWatch(name) || !wanted(name) {
				continue
			}
			subscriptions := texts([]semp.Object{object}, "destinationTopic")
			if kind == target.Queue {
				found, err := a.listIfThere(ctx, inVPN(semp.Config, vpn).Join(kind.Collection, name).Join(target.Subscription.Collection))
				if err != nil {
					return nil, err
				}
				subscriptions = texts(found, target.Subscription.IDs[0])
			}
			endpoints[name] = target.Endpoint{Kind: kind, Subscriptions: subscriptions}
		}
	}
	return endpoints, nil
}

func (a *admin) Depth(ctx context.Context, vpn, endpoint string) (int, error) {
	for _, kind := range endpointKinds {
		depth, err := a.client.Depth(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection, endpoint))
		if !semp.Is(err, semp.CodeNotFound) {
			return depth, err
		}
	}
	return 0, nil
}

func (a *admin) Consumers(ctx context.Context, vpn, endpoint string) (int, error) {
	for _, kind := range endpointKinds {
		flows, err := a.client.List(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection, endpoint).Join("txFlows"))
		if !semp.Is(err, semp.CodeNotFound) {
			return len(flows), err
		}
	}
	return 0, nil
}
