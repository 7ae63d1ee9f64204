package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Loads(ctx context.Context, vpn string) (map[string]target.Load, error) {
	depths, err := a.Depths(ctx, vpn)
	if err != nil {
		return nil, unansweredIsDown(err)
	}
	loads := map[string]target.Load{}
	for _, kind := range endpointKinds {
		objects, err := a.listIfThere(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection))
		if err != nil {
			return nil, unansweredIsDown(err)
		}
		for _, object := range objects {
			name := idOf(kind, object)[0]
			if depth, counted := depths[name]; counted { // or it has only just been made
				loads[name] = loadOf(object, depth)
			}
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
