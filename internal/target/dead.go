package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/settings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Solace deletes what a consumer rejects, unless the twin's dead message queue exists.
// It sends what expires the same way, and does not tell the two apart.

// DeadMsgQueue is the attribute that names an endpoint's dead message queue.
const DeadMsgQueue = "deadMsgQueue"

// defaultDeadQueue is SEMP's default. It is there only if an operator has made it.
const defaultDeadQueue = "#DEAD_MSG_QUEUE"

// The bounds on the expired queue, which the operator may change.
const (
	expiredQuota   int64 = 100 // MB
	expiredSeconds int64 = 24 * 60 * 60
)

func reserved(p *mapper.VhostPlan, name string) string {
	return strings.TrimPrefix(p.SharedRoot+"/"+amqpside.ReservedPrefix+name, "/")
}

// DeadQueue names the vhost's catch-all, for the twins that hold originals and have no
// dead message queue of their own.
func DeadQueue(p *mapper.VhostPlan) string { return reserved(p, "dead") }

// ExpiredQueue names the catch-all for those of them that have a TTL. RabbitMQ would
// drop what expires there, so it must neither pile up nor crowd out the rest.
func ExpiredQueue(p *mapper.VhostPlan) string { return reserved(p, "expired") }

// nowhere names a queue that is never made.
func nowhere(p *mapper.VhostPlan) string { return reserved(p, "nowhere") }

// MirrorMark is the dead message queue by which a mirror with a chosen name is told from somebody's own queue.
func MirrorMark(p *mapper.VhostPlan) string { return nowhere(p) }

// isMirrorMark holds for any vhost's MirrorMark, and for the BoundedMark that a quota puts in its place.
func isMirrorMark(deadQueue string) bool {
	return strings.Contains(deadQueue, amqpside.ReservedPrefix+"nowhere")
}

// IsSomebodys reports whether the endpoint is in use, and is not marked as a mirror.
func (l Load) IsSomebodys() bool {
	isInUse := l.Depth > 0 || l.Consumers != nil && *l.Consumers > 0
	return isInUse && !isMirrorMark(l.DeadMessageQueue)
}

// UnclaimedMirrors names the endpoints that are marked as mirrors, but are none of the plan's twins. Besides
// orphans, they are those that were provisioned for a name that never came into effect.
func UnclaimedMirrors(p *mapper.VhostPlan, loads map[string]Load) []string {
	mark, marked := MirrorMark(p), map[string]bool{}
	for name, load := range loads {
		// A quota's mark takes the other's place and names no vhost, so other vhosts' twins are told by their roots.
		isNeighbours := p.SharedRoot != "" && strings.Contains(name, "/") && !strings.HasPrefix(name, p.SharedRoot+"/")
		isMarked := load.DeadMessageQueue == mark || load.DeadMessageQueue == BoundedMark && !isNeighbours
		if isMarked && !strings.Contains(name, amqpside.ReservedPrefix) {
			marked[name] = true
		}
	}
	for _, twin := range Twins(p) {
		delete(marked, twin)
	}
	return slices.Sorted(maps.Keys(marked))
}

// CatchAlls names those of DeadQueue and ExpiredQueue that the plan needs.
func CatchAlls(p *mapper.VhostPlan) (names []string) {
	twins, _ := settings.Map(p)
	for _, r := range catchAlls(p, deadQueuesOf(p, twins)) {
		names = append(names, r.Name())
	}
	return names
}

// deadQueuesOf returns each twin's dead message queue, in the order of the plan's queues.
func deadQueuesOf(p *mapper.VhostPlan, twins []settings.Twin) []string {
	mirrors := map[string]bool{}
	for _, q := range p.Queues {
		mirrors[q.Endpoint] = q.Mode == mapper.Mirror
	}
	names := make([]string, len(p.Queues))
	for i, q := range p.Queues {
		own, _ := twins[i].Attributes[DeadMsgQueue].(string)
		ttl, _ := twins[i].Attributes["maxTtl"].(int64)
		switch {
		case q.Mode == mapper.Skip:
		case q.Mode == mapper.Mirror && ttl > 0: // its copies must not fill an operator's default one
			names[i] = nowhere(p)
		case q.Mode == mapper.Mirror && q.Options.Twin != "":
			names[i] = MirrorMark(p)
		case q.Mode == mapper.Mirror:
			names[i] = defaultDeadQueue
		case own != "" && !mirrors[own]: // a cutover discards all that a mirror holds
			names[i] = own
		case own == "" && ttl > 0:
			names[i] = ExpiredQueue(p)
		default:
			names[i] = DeadQueue(p)
		}
	}
	return names
}

// catchAlls returns, with no parent, those that are among the dead message queues in use.
func catchAlls(p *mapper.VhostPlan, inUse []string) (queues []*Resource) {
	for _, name := range []string{DeadQueue(p), ExpiredQueue(p)} {
		if !slices.Contains(inUse, name) {
			continue
		}
		// It holds messages from twins that only their owners may read, so it starts closed.
		initial := semp.Object{"egressEnabled": true, "accessType": "non-exclusive", "permission": "no-access", "maxMsgSize": MaxMessageSize}
		if name == ExpiredQueue(p) {
			initial[Queue.QuotaAttribute()], initial[DeadMsgQueue] = expiredQuota, nowhere(p)
			initial["respectTtlEnabled"], initial["maxTtl"] = true, expiredSeconds
		}
		queues = append(queues, &Resource{Kind: Queue, ID: []string{name}, Role: CatchAll, Attributes: semp.Object{IngressEnabled: true}, Initial: initial})
	}
	return queues
}

// DeadLetteringTo names the twins that hold originals, and whose queues dead-letter to any of the given twins.
func DeadLetteringTo(p *mapper.VhostPlan, twins map[string]bool) (names []string) {
	mapped, _ := settings.Map(p)
	for i, q := range p.Queues {
		if own, _ := mapped[i].Attributes[DeadMsgQueue].(string); q.Mode != mapper.Mirror && twins[own] {
			names = append(names, q.Endpoint)
		}
	}
	return names
}

// KeepsRejected reports whether, until the change is made, a twin may delete what its consumer rejects.
func (c Change) KeepsRejected() bool {
	_, redirects := c.To[DeadMsgQueue]
	return c.Resource.Role == CatchAll || c.Resource.Role == Originals && redirects
}

// CheckExpiry names the twins that are to hold originals, but still expire messages as they did when they were mirrors.
func CheckExpiry(changes []Change) error {
	due := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
		_, changesTTL := c.To["maxTtl"]
		deadQueue, _ := c.From[DeadMsgQueue].(string)
		return c.Resource.Role != Originals || !changesTTL || !isMirrorMark(deadQueue)
	})
	if len(due) == 0 {
		return nil
	}
	return fmt.Errorf("a mirror's TTL would expire messages that nothing else has: %s. Run `topicbridge apply`, or `topicbridge run --apply`", listSome(due))
}

// CheckRejections names the changes without which a rejected message may be deleted.
// The bridge itself loses nothing for want of them.
func CheckRejections(changes []Change) error {
	due := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.KeepsRejected() })
	if len(due) == 0 {
		return nil
	}
	return fmt.Errorf("twins may delete what their consumers reject, for want of a dead message queue: %s. Run `topicbridge apply`", listSome(due))
}
