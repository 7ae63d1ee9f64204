package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Loads(ctx context.Context, vpn string) (map[string]target.Load, error) {
	loads := map[string]target.Load{}
	for _, kind := range endpointKinds {
		err := a.client.EachEndpoint(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection), func(endpoint semp.Object, depth int) {
			loads[idOf(kind, endpoint)[0]] = loadOf(endpoint, depth)
		})
		if err != nil && !semp.Is(err, semp.CodeNotFound) {
			return nil, unansweredIsDown(err)
		}
	}
	return loads, nil
}

func loadOf(object semp.Object, depth int) target.Load {
	load := target.Load{Intake: intakeOf(object), Messages: depth, EgressOff: object["egressEnabled"] == false}
	if bound, listed := object["bindCount"].(int64); listed {
		load.Consumers = new(int(bound))
	}
	return load
}
