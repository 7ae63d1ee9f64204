package bridge

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// bytesLag allows for the age of RabbitMQ's statistics, at their default interval.
const bytesLag = 15 * time.Second

// limitWatch follows how full the bridge's queues are, where they are limited. It belongs to
// whoever keeps the tap, but checkRoomToPark is safe for concurrent use.
type limitWatch struct {
	api    *journal.Vhost // nil without the management API
	queues tap.Queues
	log    *slog.Logger
	stats  *vhostStats

	// policies is the topology that the limits are from.
	policies    *amqpside.Vhost
	tap, parked Fill
	// warned has the queues that are near their limits.
	warned map[string]bool
	// dropsAt is the parked queue's limit while that would drop its oldest messages, and else nil.
	dropsAt atomic.Pointer[tap.Limit]
	// tapFull is set while the tap may be refusing, and unrecorded until the journal has that it was.
	tapFull, unrecorded bool
	// roomAt is when the tap was last seen far from full, or zero.
	roomAt            time.Time
	dropping, failure retry.Warning
}

func newLimitWatch(api *journal.Vhost, queues tap.Queues, log *slog.Logger, stats *vhostStats) *limitWatch {
	return &limitWatch{api: api, queues: queues, log: log, stats: stats, warned: map[string]bool{}}
}

// adopt takes the limits of the policies. It returns a *tap.PolicyError if parked messages are at risk.
func (l *limitWatch) adopt(ctx context.Context, conn *tap.Conn, policies *amqpside.Vhost) error {
	tapLimit, parkedLimit, err := l.queues.Limits(policies)
	if err != nil {
		return err
	}
	l.tap.Limit, l.parked.Limit = tapLimit, parkedLimit
	err = conn.CheckParkedLimit(context.WithoutCancel(ctx), l.queues, policies)
	if _, drops := errors.AsType[*tap.PolicyError](err); drops {
		l.dropsAt.Store(&parkedLimit)
		l.policies = policies
	} else if err == nil {
		l.dropsAt.Store(nil)
		l.policies = policies
	}
	return err
}

// follow is called with each reading's policies.
func (l *limitWatch) follow(ctx context.Context, conn *tap.Conn, policies *amqpside.Vhost) {
	if l.policies == nil || !samePolicies(l.policies, policies) {
		l.dropping.Note(ctx, l.log, "a policy endangers the parked messages", l.adopt(ctx, conn, policies))
	}
	l.measure(ctx, conn)
}

func (l *limitWatch) measure(ctx context.Context, conn *tap.Conn) {
	asOf := time.Now()
	if l.tap.Limit.Bytes > 0 {
		asOf = asOf.Add(-bytesLag)
	}
	tapErr := l.update(ctx, conn, l.queues.Tap, &l.tap)
	parkedErr := l.update(ctx, conn, l.queues.Parked, &l.parked)
	l.failure.Note(ctx, l.log, "cannot tell how near its limit a queue is", errors.Join(tapErr, parkedErr))
	l.stats.update(func(c *VhostCounts) { c.TapFill, c.ParkedFill = l.tap, l.parked })
	switch {
	case tapErr != nil:
	case l.tap.reaches(1):
		if !l.tapFull {
			l.log.Error("the tap is full: RabbitMQ nacks the publishers, and the twins miss what is not published again")
		}
		l.tapFull, l.unrecorded = true, true
	case !l.tap.Near():
		l.tapFull = false
		if !l.unrecorded {
			l.roomAt = asOf
		}
	}
}

func (l *limitWatch) update(ctx context.Context, conn *tap.Conn, queue string, fill *Fill) error {
	now, err := MeasureFill(ctx, conn, l.api, queue, fill.Limit)
	if err != nil {
		return err
	}
	if now.Near() && !l.warned[queue] {
		l.log.Warn("a queue is near its limit", "queue", queue, "holds", now.String())
	}
	l.warned[queue] = now.Near()
	*fill = now
	return nil
}

// refusingSince returns when the tap may have begun to refuse, if the journal is to say that it did.
// verified is the last time at which it was known to be right otherwise.
func (l *limitWatch) refusingSince(verified time.Time) (since time.Time, refused bool) {
	if !l.roomAt.IsZero() && l.roomAt.Before(verified) {
		verified = l.roomAt
	}
	return verified, l.tapFull || l.unrecorded
}

var errParkedFull = errors.New("a policy limits the parked queue, and one more message could push out its oldest")

// checkRoomToPark is for a limit that has come while the bridge runs. RabbitMQ counts
// bytes too late for this, so under a limit of those nothing is parked.
func (l *limitWatch) checkRoomToPark(ctx context.Context, conn *tap.Conn, messages int) error {
	limit := l.dropsAt.Load()
	if limit == nil {
		return nil
	}
	depth, err := conn.Inspect(ctx, l.queues.Parked)
	if err != nil {
		return err
	}
	if limit.Bytes > 0 || int64(depth.Ready+messages) > limit.Messages {
		return errParkedFull
	}
	return nil
}

func samePolicies(a, b *amqpside.Vhost) bool {
	return reflect.DeepEqual(a.Policies, b.Policies) && reflect.DeepEqual(a.OperatorPolicies, b.OperatorPolicies)
}
