package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// A backup that is restored onto an empty RabbitMQ brings back the stages of its day. A twin that
// was cut over since then passes for a mirror, and only its settings on the target say otherwise.

// IsForOriginals reports whether a dead message queue is one that only a twin with originals is given.
func IsForOriginals(p *mapper.VhostPlan, deadQueue string) bool {
	return deadQueue == DeadQueue(p) || deadQueue == ExpiredQueue(p) || slices.Contains(Twins(p), deadQueue)
}

// NoMirrorError says that a twin must not be treated as the mirror that its stage makes it.
func NoMirrorError(p *mapper.VhostPlan, twin string) error {
	return fmt.Errorf("twin %q counts as a mirror, but it is in use and has the dead message queue of a twin that was cut over, "+
		"as after an old backup was restored on RabbitMQ. A mirror's messages expire and are discarded, so let its consumers empty it, and stop them. "+
		"If it holds only copies, say so by giving it the deadMsgQueue %q", twin, MirrorMark(p))
}

// SpareOriginals leaves out the updates that would give a mirror's settings to a twin that is set
// up for originals, and is in use. refusal says why. Only a rollback may make such an update.
func SpareOriginals(ctx context.Context, admin Admin, p *mapper.VhostPlan, changes []Change) (safe []Change, refusal, err error) {
	for _, c := range changes {
		deadQueue, redirected := c.From[DeadMsgQueue].(string)
		endangered := false
		if c.Resource.Role == Mirror && redirected && IsForOriginals(p, deadQueue) {
			if endangered, err = isInUse(ctx, admin, p.VPN, c.Endpoint()); err != nil {
				return nil, nil, err
			}
		}
		if endangered {
			refusal = errors.Join(refusal, NoMirrorError(p, c.Endpoint()))
		} else {
			safe = append(safe, c)
		}
	}
	return safe, refusal, nil
}

func isInUse(ctx context.Context, admin Admin, vpn, twin string) (bool, error) {
	depth, err := admin.Depth(ctx, vpn, twin)
	if err != nil || depth > 0 {
		return true, err
	}
	consumers, err := admin.Consumers(ctx, vpn, twin)
	return consumers > 0, err
}
