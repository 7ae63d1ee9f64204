package solace

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const spooledCount = "spooledMsgCount"

func (a *admin) Tallies(ctx context.Context, vpn string, kinds ...*target.Kind) (map[string]target.Tally, error) {
	tallies := map[string]target.Tally{}
	for _, kind := range kinds {
		err := a.client.EachEndpoint(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection), func(endpoint semp.Object, depth int) {
			tally := target.Tally{Taken: target.Unknown, Depth: int64(depth)}
			if taken, shown := endpoint[spooledCount].(int64); shown {
				tally.Taken = taken
			}
			tally.Newest, _ = endpoint["lastSpooledMsgId"].(int64)
			tally.DeadMessageQueue, _ = endpoint["deadMsgQueue"].(string)
			tallies[idOf(kind, endpoint)[0]] = tally
		})
		if err != nil && !semp.Is(err, semp.CodeNotFound) {
			return nil, err
		}
	}
	return tallies, nil
}
