package solace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	// A scratch queue gets at most scratchQuota megabytes, and one of scratchShares of the
	// free spool: a full Message VPN refuses every publisher, whatever its queues say.
	scratchQuota, scratchShares = 20, 50
	// scratchTTL, in seconds, bounds what the queue of a killed watch holds.
	scratchTTL int64 = 30
	// longestSetUp is the age at which a queue that was never switched on is given up.
	longestSetUp  = time.Hour
	removeTimeout = 20 * time.Second
)

// scratchQueue is a watch's queue. Its name ends in the time of its making and a token.
type scratchQueue struct {
	client    *semp.Client
	vpn, name string
	quota     int64 // in megabytes
	topics    []string
}

// planScratchQueue sweeps, and then finds a name and a size that harm nobody.
func planScratchQueue(ctx context.Context, a *admin, vpn string) (*scratchQueue, error) {
	if err := sweepScratchQueues(ctx, a, vpn); err != nil {
		return nil, fmt.Errorf("remove what an earlier tail has left: %w", err)
	}
	tenancy, err := a.Tenancy(ctx, vpn)
	if err != nil {
		return nil, err
	}
	for _, most := range []int64{tenancy.Endpoints.Limit, tenancy.BrokerEndpoints} {
		// The last one is left for a twin that the bridge may have to make.
		if most != target.Unknown && tenancy.Endpoints.Used+1 >= most {
			return nil, fmt.Errorf("watching takes a queue, and Message VPN %q has none to spare: %d of its %d endpoints are in use", vpn, tenancy.Endpoints.Used, most)
		}
	}
	q := &scratchQueue{client: a.client, vpn: vpn, quota: scratchQuota}
	q.name = fmt.Sprintf("%s%d.%s", target.WatchPrefix, time.Now().Unix(), strings.ToLower(rand.Text()[:8]))
	if spool := tenancy.Spool; spool.Limit != target.Unknown {
		q.quota = min(q.quota, (spool.Limit-spool.Used)/scratchShares/target.Megabyte)
	}
	if q.quota < 1 {
		return nil, fmt.Errorf("the spool of Message VPN %q has less than %d MB free, so copies could make it refuse publishers", vpn, scratchShares)
	}
	return q, nil
}

func sweepScratchQueues(ctx context.Context, a *admin, vpn string) error {
	queues, err := a.listIfThere(ctx, target.Queue.Path(semp.Monitor, vpn))
	if err != nil {
		return err
	}
	for _, queue := range queues {
		name := idOf(target.Queue, queue)[0]
		made, ours := scratchQueueMade(name)
		settingUp := queue[target.IngressEnabled] != true && time.Since(made) < longestSetUp
		if !ours || settingUp {
			continue
		}
		consumers, err := a.Consumers(ctx, vpn, name)
		if err == nil && consumers == 0 {
			err = (&scratchQueue{client: a.client, vpn: vpn, name: name}).remove()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func scratchQueueMade(name string) (made time.Time, ours bool) {
	stamp, _, _ := strings.Cut(strings.TrimPrefix(name, target.WatchPrefix), ".")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return time.Unix(seconds, 0), err == nil && target.IsWatch(name)
}

func (q *scratchQueue) path(api semp.Path) semp.Path {
	return target.Queue.Path(api, q.vpn, q.name)
}

// create makes the queue with its ingress off. With an owner, nobody else may read it.
func (q *scratchQueue) create(ctx context.Context, owner string) error {
	attributes := semp.Object{
		target.Queue.IDs[0]: q.name, target.IngressEnabled: false, "egressEnabled": true,
		"accessType": "exclusive", "maxBindCount": int64(1), "permission": "consume",
		target.DiscardBehaviour: "never", "maxMsgSpoolUsage": q.quota, "maxMsgSize": min(q.quota*target.Megabyte, target.MaxMessageSize),
		// The default dead message queue may exist, and be somebody's.
		"respectTtlEnabled": true, "maxTtl": scratchTTL, target.DeadMsgQueue: q.name + ".nowhere",
	}
	if owner != "" {
		attributes["owner"], attributes["permission"] = owner, "no-access"
	}
	// A request that was cancelled could still take effect, after the removal.
	err := q.client.Create(context.WithoutCancel(ctx), target.Queue.Path(semp.Config, q.vpn), attributes)
	switch {
	case err == nil, semp.Is(err, semp.CodeAlreadyExists):
		return ctx.Err()
	case semp.Is(err, semp.CodeUnauthorized):
		return fmt.Errorf("watching takes a queue, so the SEMP user needs read-write access to Message VPN %q: %w", q.vpn, err)
	default:
		return fmt.Errorf("watching takes a queue, and the target makes none: %w", err)
	}
}

func (q *scratchQueue) switchOn(ctx context.Context) error {
	return q.client.Update(ctx, q.path(semp.Config), semp.Object{target.IngressEnabled: true})
}

// subscribe gives the queue those topics and no others. Exceptions sort first,
// so they come first and go last.
func (q *scratchQueue) subscribe(ctx context.Context, topics []string) error {
	slices.Sort(topics)
	for _, topic := range topics {
		if slices.Contains(q.topics, topic) {
			continue
		}
		err := q.client.Create(ctx, q.path(semp.Config).Join(target.Subscription.Collection), semp.Object{target.Subscription.IDs[0]: topic})
		if err != nil && !semp.Is(err, semp.CodeAlreadyExists) {
			return fmt.Errorf("subscribe the scratch queue to %q: %w", topic, err)
		}
		q.topics = append(q.topics, topic)
	}
	for _, topic := range slices.Backward(slices.Sorted(slices.Values(q.topics))) {
		if slices.Contains(topics, topic) {
			continue
		}
		err := q.client.Delete(ctx, q.path(semp.Config).Join(target.Subscription.Collection, topic))
		if err != nil && !semp.Is(err, semp.CodeNotFound) {
			return fmt.Errorf("unsubscribe the scratch queue from %q: %w", topic, err)
		}
	}
	q.topics = topics
	return nil
}

// counts tells how many messages have come for the queue, whether or not they fitted, and how many it holds.
func (q *scratchQueue) counts(ctx context.Context) (offered, held int64, err error) {
	status, err := q.client.Get(ctx, q.path(semp.Monitor))
	if err != nil {
		return 0, 0, err
	}
	for _, counter := range []string{spooledCount, "maxMsgSpoolUsageExceededDiscardedMsgCount", "maxMsgSizeExceededDiscardedMsgCount"} {
		count, _ := status[counter].(int64)
		offered += count
	}
	depth, err := q.client.Depth(ctx, q.path(semp.Monitor))
	return offered, int64(depth), err
}

// remove has its own deadline, since it comes after an interrupt.
func (q *scratchQueue) remove() error {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	err := q.client.Delete(ctx, q.path(semp.Config))
	// A user who may not delete it could not make it either.
	if err == nil || semp.Is(err, semp.CodeNotFound) || semp.Is(err, semp.CodeUnauthorized) {
		return nil
	}
	return errors.Join(fmt.Errorf("queue %q is left in Message VPN %q, until the next tail removes it", q.name, q.vpn), err)
}
