package assumptions

import (
	"context"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	megabyte = target.Megabyte

	// No trial holds more endpoints than this, or has more bytes accepted, whatever the broker allows.
	trialEndpoints = 3
	trialBytes     = 5 * megabyte / 2
	// mostAtOnce keeps SEMP busy. More would only wait for its rate limit.
	mostAtOnce = 3

	// roomToBegin is the free spool that small messages need, and roomToFill that for the
	// trials with large ones, which take turns. Each is at least four times what they take.
	roomToBegin = 2 * megabyte
	roomToFill  = 10 * megabyte
)

// trialsAtOnce keeps to half of the free endpoints where it can, and never takes the last.
func trialsAtOnce(freeEndpoints int64) int {
	const lease = 1
	if freeEndpoints <= lease+trialEndpoints {
		return 0
	}
	return int(min(max((freeEndpoints/2-lease)/trialEndpoints, 1), mostAtOnce))
}

// room is what is left for the trials.
type room struct {
	// spool is in bytes.
	spool int64
	// endpointLimit is that of the Message VPN or, if lower, of the broker.
	endpointLimit int64
}

func readRoom(ctx context.Context, client *semp.Client, vpn vpnName) (room, error) {
	status, err := client.Get(ctx, vpn.in(semp.Monitor))
	if err != nil {
		return room{}, err
	}
	for _, attribute := range []string{"maxMsgSpoolUsage", "msgSpoolUsage", "maxEffectiveEndpointCount"} {
		if _, shown := status[attribute].(int64); !shown {
			return room{}, fmt.Errorf("the monitor API does not show its %s", attribute)
		}
	}
	r := room{
		spool:         number(status, "maxMsgSpoolUsage")*megabyte - number(status, "msgSpoolUsage"),
		endpointLimit: number(status, "maxEffectiveEndpointCount"),
	}
	if shared, seen := freeOnBroker(ctx, client); seen {
		r.spool = min(r.spool, shared)
	}
	return r, nil
}

// freeOnBroker reads the spool that all Message VPNs share, which takes global access.
// It is not recorded, since it tells of other people's VPNs.
func freeOnBroker(ctx context.Context, client *semp.Client) (free int64, seen bool) {
	ctx = semp.WithRecorder(ctx, func(semp.Reply) {})
	broker, err := client.Get(ctx, semp.Monitor)
	limit, shown := broker["guaranteedMsgingMaxMsgSpoolUsage"].(int64)
	if err != nil || !shown {
		return 0, false
	}
	vpns, err := client.List(ctx, semp.Monitor.Join("msgVpns"))
	free = limit * megabyte
	for _, vpn := range vpns {
		free -= number(vpn, "msgSpoolUsage")
	}
	return free, err == nil
}

func (r room) tooLittleSpool(needed int64) verdict {
	return notChecked(fixRoom, "the spool has %.1f MB free, and trying needs %d MB so as not to fill it", float64(max(r.spool, 0))/megabyte, needed/megabyte)
}
