package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const spooledCount = "spooledMsgCount"

func (a *admin) Loads(ctx context.Context, vpn string, kinds ...*target.Kind) (map[string]target.Load, error) {
	if len(kinds) == 0 {
		kinds = endpointKinds
	}
	loads := map[string]target.Load{}
	for _, kind := range kinds {
		err := a.client.EachEndpoint(ctx, kind.Path(semp.Monitor, vpn), func(endpoint semp.Object, depth int) {
			loads[idOf(kind, endpoint)[0]] = loadOf(endpoint, depth)
		})
		if err != nil && !semp.Is(err, semp.CodeNotFound) {
			return nil, unansweredIsDown(err)
		}
	}
	return loads, nil
}

func loadOf(object semp.Object, depth int) target.Load {
	load := target.Load{Intake: intakeOf(object), Tally: tallyOf(object, depth), EgressOff: object["egressEnabled"] == false}
	if bound, listed := object["bindCount"].(int64); listed {
		load.Consumers = new(int(bound))
	}
	return load
}

func tallyOf(object semp.Object, depth int) target.Tally {
	tally := target.Tally{Taken: target.Unknown, Depth: int64(depth)}
	if taken, shown := object[spooledCount].(int64); shown {
		tally.Taken = taken
	}
	tally.Newest, _ = object["lastSpooledMsgId"].(int64)
	tally.DeadMessageQueue, _ = object[target.DeadMsgQueue].(string)
	return tally
}
