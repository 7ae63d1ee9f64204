package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Endpoints(ctx context.Context, vpn string, wanted func(string) bool) (map[string]target.Endpoint, error) {
	endpoints := map[string]target.Endpoint{}
	for _, kind := range endpointKinds {
		objects, err := a.listIfThere(ctx, kind.Path(semp.Monitor, vpn))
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
				subscriptions, err = a.readSubscriptions(ctx, vpn, name)
				if err != nil {
					return nil, err
				}
			}
			endpoints[name] = target.Endpoint{Kind: kind, Subscriptions: subscriptions}
		}
	}
	return endpoints, nil
}

func (a *admin) Depth(ctx context.Context, vpn, endpoint string) (int, error) {
	return readEndpoint(vpn, endpoint, 0, func(at semp.Path) (int, error) { return a.client.Depth(ctx, at) })
}

func (a *admin) Consumers(ctx context.Context, vpn, endpoint string) (int, error) {
	return readEndpoint(vpn, endpoint, 0, func(at semp.Path) (int, error) {
		flows, err := a.client.List(ctx, at.Join("txFlows"))
		return len(flows), err
	})
}
