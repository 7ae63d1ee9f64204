package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// check is checkAll for a vhost that joins a running bridge.
func (v *vhost) check(ctx context.Context) error {
	p, err := v.examine(ctx)
	if err != nil {
		return err
	}
	return v.finishCheck(ctx, p)
}

// checkAll does all that comes before RabbitMQ is changed, and provisions no vhost until
// it has read them all. A target that is down fails none of it. It returns the warnings that are still to be given.
func checkAll(ctx context.Context, vhosts []*vhost, log *slog.Logger) ([]target.SpoolWarning, error) {
	plans := make([]*journal.Plan, len(vhosts))
	err := eachVhost(vhosts, func(i int, v *vhost) (err error) {
		plans[i], err = v.examine(ctx)
		if err != nil || v.role != active {
			return err
		}
		err = v.twins.survey(ctx, plans[i])
		if target.IsDown(err) {
			v.checked, err = true, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var all []*twins
	for _, v := range vhosts {
		all = append(all, v.twins)
	}
	warnings, err := checkRoom(ctx, all, log)
	if target.IsDown(err) {
		for _, v := range vhosts {
			v.checked, v.twins.surveyed = true, nil
		}
	} else if err != nil {
		return nil, err
	}
	return warnings, eachVhost(vhosts, func(i int, v *vhost) error {
		if v.checked { // its target is down
			return nil
		}
		return v.finishCheck(ctx, plans[i])
	})
}

// examine checks RabbitMQ, and returns the plan to start with.
func (v *vhost) examine(ctx context.Context) (*journal.Plan, error) {
	if err := v.connect(ctx); err != nil {
		return nil, err
	}
	if err := v.claim(ctx); err != nil {
		return nil, err
	}
	r, err := v.planner.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.wanted.CheckTarget(v.journal.Versions()); err != nil {
		return nil, err
	}
	if !v.joinsLate {
		if err := v.checkTemplates(r.wanted, r.base); err != nil {
			return nil, err
		}
	}
	if err := checkPolicies(v.queues, r); err != nil {
		return nil, withAdvice(err, v.source)
	}
	if err := v.limits.adopt(ctx, v.conn, r.policies()); err != nil {
		return nil, withAdvice(err, v.source)
	}
	if v.role == active {
		if err := checkDrainable(ctx, v.conn, r.next); err != nil {
			return nil, err
		}
	}
	_, err = v.conn.Inspect(ctx, v.queues.Tap)
	tapped := err == nil
	v.twins.hurry = v.manyTwins && tapped // a first start has nothing to deliver yet
	v.twins.resumes = tapped || v.role != active
	v.twins.lasting = !v.queues.Temporary && !v.cuttingOver
	return r.next, nil
}

func (v *vhost) finishCheck(ctx context.Context, p *journal.Plan) error {
	if err := v.reachTarget(ctx, p); err != nil && !target.IsDown(err) {
		return err
	}
	v.checked = true
	return nil
}

func (v *vhost) reachTarget(ctx context.Context, p *journal.Plan) error {
	var err error
	if v.role == active {
		err = v.twins.admit(ctx, p)
	} else {
		err = v.twins.inspect(ctx, cmp.Or(v.journal.Versions().Plan(), p))
	}
	if err != nil {
		return err
	}
	if err := probeTarget(ctx, v.target); err != nil {
		return err
	}
	v.reached = true
	return nil
}

func (v *vhost) awaitTarget(ctx context.Context, limit time.Duration) error {
	var waiting retry.Warning
	return retry.For(ctx, limit, target.IsDown, func() error {
		err := v.reachTarget(ctx, v.journal.Versions().Plan())
		if limit > 0 && target.IsDown(err) {
			waiting.Note(ctx, v.log.With("up_to", limit), "waiting for the target", err)
		}
		return err
	})
}

// start opens the first session, whose tap must be brought up to date.
func (v *vhost) start(ctx context.Context) error {
	if v.role == standby {
		return nil
	}
	err := v.open(ctx)
	if err == nil && v.role == active {
		err = v.session.writer.sync(ctx)
	}
	// A message in the tap may be what crashed the connection, and would crash every start.
	if errors.Is(err, errNoTapYet) || !v.firstTap && v.conn.Crashed() {
		v.disconnect() // it joins in as soon as it can
		return nil
	}
	return err
}

// abandon undoes a start that failed. A tap that nobody knows of would fill the disk.
func (v *vhost) abandon(ctx context.Context) {
	defer v.close()
	if !v.firstTap {
		return
	}
	if _, err := v.conn.Inspect(ctx, v.queues.Tap); errors.Is(err, tap.ErrNotFound) { // RabbitMQ has refused it
		return
	}
	if err := errors.Join(v.conn.Delete(ctx, v.queues.Tap), v.journal.Clear(ctx, journal.Over(v.conn))); err != nil {
		v.log.Warn("the tap is left behind: remove it with untap", "cause", err)
	} else if parked, err := v.conn.Inspect(ctx, v.queues.Parked); err == nil && parked.Ready == 0 {
		_ = v.conn.Delete(ctx, v.queues.Parked) // empty and unbound, it does no harm
	}
}

// sideBySide is how many vhosts are checked or started at once.
const sideBySide = 8

func eachVhost(vhosts []*vhost, step func(int, *vhost) error) error {
	return fanout.Each(vhosts, sideBySide, func(i int, v *vhost) error {
		if err := step(i, v); err != nil {
			return fmt.Errorf("vhost %q: %w", v.name, err)
		}
		return nil
	})
}

// startAll checks every vhost before it taps any.
func startAll(ctx context.Context, vhosts []*vhost, wait time.Duration, log *slog.Logger) error {
	warnings, err := checkAll(ctx, vhosts, log)
	if err != nil {
		return err
	}
	if err := eachVhost(vhosts, func(_ int, v *vhost) error { return v.start(ctx) }); err != nil {
		return err
	}
	// A bridge that has never reached a target is more likely misconfigured than
	// unlucky. Any other keeps its messages in the tap for as long as it takes.
	if !slices.ContainsFunc(vhosts, func(v *vhost) bool { return v.reached || !v.firstTap }) {
		if err := eachVhost(vhosts, func(_ int, v *vhost) error { return v.awaitTarget(ctx, wait) }); err != nil {
			return err
		}
	}
	warnOfSpool(log, warnings)
	return nil
}
