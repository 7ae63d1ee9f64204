package bridge

import (
	"context"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/target"
)

// callerCensus asks SEMP after the callers on the target, since a refusal does not say that one has gone.
// One listing answers for them all, however many replies are refused.
type callerCensus struct {
	admin  target.Admin // nil if there is none
	topics *diagnoser

	// vpn belongs to the relay's collector.
	vpn answer[target.Intake]

	mu     sync.Mutex
	queues answer[map[string]target.Load]
	began  time.Time // of the last listing
}

// queuesSince returns the target's queues, from a listing that began no earlier than that.
func (c *callerCensus) queuesSince(ctx context.Context, vpn string, since time.Time) (map[string]target.Load, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.began.Before(since) {
		return c.queues.value, c.queues.err
	}
	return c.queues.get(ctx, 0, func(ctx context.Context) (map[string]target.Load, error) {
		c.began = time.Now()
		return c.admin.Loads(ctx, vpn, target.Queue)
	})
}

// hasGone reports whether the target shows that nobody is at an address which has refused a reply since then.
// A twin that is missing is made again, so its caller has not gone.
func (c *callerCensus) hasGone(ctx context.Context, s send, since time.Time) bool {
	if c.admin == nil || len(s.queues) > 0 {
		return false
	}
	if !s.to.Queue {
		cause, _ := c.topics.diagnose(ctx, s)
		return cause == relay.Unwanted
	}
	queues, err := c.queuesSince(ctx, s.routes.plan.VPN, since)
	_, exists := queues[s.to.Name]
	return err == nil && !exists
}

// diagnose holds the replies only while the whole Message VPN refuses. Any other refusal is one caller's.
func (c *callerCensus) diagnose(ctx context.Context, s send) (relay.Cause, string) {
	if c.admin == nil {
		return relay.Unknown, ""
	}
	vpn, err := c.vpn.get(ctx, freshReading, func(ctx context.Context) (target.Intake, error) {
		return c.admin.Intake(ctx, s.routes.plan.VPN, "")
	})
	if cause, why := judgeIntake(vpn, leastSize(s.message), encodingMargin); err == nil && (cause == relay.AtDestination || vpn.Missing) {
		return relay.AtSink, "the Message VPN " + why
	}
	return relay.Unknown, ""
}
