package bridge

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// standbyCheck is how often a standby looks whether the tap has lost its consumer.
const standbyCheck = 200 * time.Millisecond

// vhost bridges one vhost, through any number of connections. After the start,
// its fields belong to the goroutine of run.
type vhost struct {
	name        string
	source      config.Source
	queues      tap.Queues
	log         *slog.Logger
	stats       *vhostStats
	cuttingOver bool

	api      *journal.Vhost
	events   *eventListener
	presence *presence
	limits   *limitWatch
	monitor  *monitor
	journal  *journal.Journal
	planner  *planner
	target   target.Target
	twins    *twins
	signer   *replySigner // nil in a trial
	// The origin marks that have come by outlast a connection.
	seenInTap, seenReturning sightings
	crashes                  crashes
	// outage holds the causes since the last good connection, and leftAlone the delay queues that are not drained.
	outage, leftAlone retry.Told[string]

	// checked and reached are set once the start's checks have passed, and the target has answered.
	checked, reached bool
	// firstTap is set if this start made a tap where none was known.
	firstTap bool
	// joinsLate is set if the bridge was running already, and so nothing that applications did may refuse it.
	joinsLate bool
	// manyTwins is set if a restart should not wait for all of the estate's to be read.
	manyTwins bool

	conn    *tap.Conn // nil while disconnected
	role    role
	lease   string   // the queue, if conn has one
	session *session // nil unless conn consumes from the tap
}

// role is what a connection may do.
type role string

const (
	// A standby changes nothing, and waits for the lease.
	standby role = "standby"
	// The active bridge changes the tap, and consumes from it.
	active role = "active"
	// A competing consumer takes from the tap, and goes by what the active bridge writes.
	competing role = "competing"
)

func newVhost(o Options, shared *sharedSource, p *mapper.VhostPlan) *vhost {
	v := &vhost{
		name: p.Name, source: o.Estate.Config.Source, queues: o.queues(),
		log: o.Log.With("vhost", p.Name), stats: o.Stats.vhost(p), target: o.Open(p.Name), cuttingOver: o.CuttingOver,
	}
	v.api, v.events = shared.vhost(p.Name), shared.events
	v.presence = newPresence(v.api.Live, v.source.Poll())
	v.limits = newLimitWatch(v.api, v.queues, v.log, v.stats)
	v.monitor = &monitor{log: v.log, stats: v.stats, queues: v.queues, cuttingOver: v.cuttingOver}
	v.planner = &planner{api: v.api, presence: v.presence, queues: v.queues, target: v.target, reloaded: make(chan struct{}, 1)}
	wanted := v.planner.configure(o.Estate, p).Wanted
	v.journal = v.api.Journal(wanted)
	if o.Trial {
		v.journal = journal.New(nil, wanted)
	}
	v.planner.journal = v.journal
	v.stats.follow(func() *journal.Plan { return v.journal.Versions().Plan() })
	v.twins = newTwins(v.target, o.Apply, v.log)
	v.twins.sweepTurn = shared.sweepTurn(v.target.Address())
	if !v.queues.Temporary {
		v.signer = newReplySigner(v.source.Tap(v.name, "reply key"))
	} else if p.Replies {
		v.log.Warn("a trial carries no replies, since it must leave RabbitMQ as it is")
	}
	v.manyTwins = hasManyTwins(o.Estate.Plan)
	if !o.Trial {
		v.twins.users = v.planner.current().users
	}
	return v
}

func (v *vhost) connect(ctx context.Context) (err error) {
	if v.conn == nil {
		v.conn, err = tap.Dial(ctx, v.source.Tap(v.name, "tap"))
		v.role, v.lease = standby, ""
	}
	return err
}

// claim takes the best role that is free.
func (v *vhost) claim(ctx context.Context) error {
	if v.queues.Temporary || v.queues.Shared && !v.journal.Stored() { // there is nothing to agree on
		v.role = active
		return v.checkJournalFree(ctx)
	}
	lease, err := TakeLease(ctx, v.conn, v.queues)
	switch {
	case err != nil:
		return err
	case lease != "":
		v.role, v.lease = active, lease
	case v.queues.Shared:
		v.role = competing
	}
	if v.checked && lease == "" {
		return nil
	}
	return v.checkJournalFree(ctx)
}

func (v *vhost) checkJournalFree(ctx context.Context) error {
	if v.api != nil || v.queues.Temporary {
		return nil
	}
	return CheckJournalFree(ctx, v.conn)
}

var errNoTapYet = errors.New("the active bridge has not made the tap yet")

// open makes sure of the tap, and consumes from it.
func (v *vhost) open(ctx context.Context) error {
	writer := journal.Over(v.conn)
	versions, err := v.journal.Confirm(ctx, writer)
	if err != nil {
		return err
	}
	if err := v.planner.current().CheckTarget(versions); err != nil {
		return err
	}
	_, err = v.conn.Inspect(ctx, v.queues.Tap)
	missing := errors.Is(err, tap.ErrNotFound)
	if err != nil && !missing {
		return err
	}
	switch {
	case v.role != active && (missing || len(versions) == 0):
		return errNoTapYet
	case len(versions) == 0:
		v.firstTap = missing
	case missing || versions.Newest().Untapped:
		if err := v.noteLostTap(ctx, writer); err != nil {
			return err
		}
	}
	if err := v.conn.Declare(ctx, v.queues); err != nil {
		return err
	}
	if v.role == active {
		v.limits.measure(ctx, v.conn) // before a consumer makes room in a full tap
	}
	rescuer := rescue{
		conn: v.conn, options: v.source.Tap(v.name, "rescue"), queues: v.queues, plan: versions.Plan(),
		prefetch: v.source.Prefetch(), stats: v.stats, log: v.log,
	}
	rescuer.run(ctx, v.crashes.takeSuspects())
	v.session, err = v.newSession(ctx)
	return err
}

// noteLostTap records that the tap starts again. The queues' stages outlive it.
func (v *vhost) noteLostTap(ctx context.Context, writer journal.Writer) error {
	if !v.journal.Versions().Newest().Untapped {
		v.stats.countGap()
		v.log.Error("GAP: the tap was deleted, so its backlog and what was published since have not reached the target; it is being recreated", "queue", v.queues.Tap)
	}
	_, err := v.journal.Update(ctx, writer, func(next *journal.Version, _ journal.Versions) {
		// After untap, nobody expects a mirror to be whole.
		missed := slices.DeleteFunc(next.Plan.Tapped(), func(queue string) bool { return next.Untapped && next.Plan.Stages[queue] == journal.Mirrored })
		next.OpenBlind(missed, next.ReadAt, journal.CauseLostTap)
		next.Reflush()
		next.ForgetBacklog()
		next.Flushed, next.Untapped = 0, false
	})
	return err
}

// run bridges until ctx ends, and reconnects whenever RabbitMQ is lost.
func (v *vhost) run(ctx context.Context) {
	defer v.close()
	retry.Forever(ctx, func() error { return v.serve(ctx) }, func(cause error) {
		v.stats.update(func(c *VhostCounts) { c.Reconnects++ })
		if v.outage.First(retry.Gist(cause)) {
			v.log.Warn("reconnecting to RabbitMQ", "cause", cause)
		}
	})
}

// serve lasts as long as one connection.
func (v *vhost) serve(ctx context.Context) error {
	defer v.disconnect()
	if v.session == nil {
		if err := v.takeOver(ctx); err != nil {
			return err
		}
	}
	v.announce()
	return v.session.run(ctx)
}

func (v *vhost) takeOver(ctx context.Context) error {
	err := v.connect(ctx)
	if err == nil && !v.checked {
		err = v.check(ctx)
	}
	if err == nil && v.role == standby {
		err = v.standBy(ctx)
	}
	if err == nil {
		err = v.open(ctx)
	}
	if err != nil || v.role != active {
		return err
	}
	// The plan in effect serves while the tap cannot be brought up to date, if it is bound at all.
	err = v.session.writer.sync(ctx)
	if err == nil {
		v.monitor.forgetFailures()
		return nil
	}
	if newest := v.journal.Versions().Newest(); newest == nil || newest.Flushed == 0 {
		return err
	}
	return nil
}

// standBy returns once the connection has another role.
func (v *vhost) standBy(ctx context.Context) error {
	var loaded time.Time
	for announced := false; ; announced = true {
		if time.Since(loaded) > v.source.Poll() {
			loaded = time.Now()
			versions, _ := v.journal.Load(ctx) // open insists on it
			if err := v.planner.current().CheckTarget(versions); err != nil {
				return err
			}
			_ = measureQueues(ctx, v.conn, v.queues, v.stats) // the last figures stay
		}
		if err := v.claim(ctx); err != nil || v.role != standby {
			return err
		}
		if !announced {
			v.twins.forget()
			v.announce()
		}
		v.planner.current().applied()
		if !retry.Sleep(ctx, standbyCheck) {
			return ctx.Err()
		}
	}
}

func (v *vhost) announce() {
	plan := v.planner.current().Plan
	if inEffect := v.journal.Versions().Plan(); inEffect != nil {
		plan = inEffect.VhostPlan
	}
	if address := v.target.Address(); v.queues.Temporary && address.Admin != "" {
		v.log.Info("this is a trial, through a temporary tap", "amqp", "amqp://"+address.Nodes[0], "semp", address.Admin)
	}
	v.outage.Clear()
	v.stats.update(func(c *VhostCounts) { c.Connected = true })
	v.log.Info("bridging", "vpn", plan.VPN, "tap", v.queues.Tap, "bindings", len(plan.Tap), "role", v.role)
}

func (v *vhost) disconnect() {
	v.stats.update(func(c *VhostCounts) { c.Connected = false })
	if v.session != nil {
		v.session.close()
	}
	if v.conn != nil {
		v.crashes.note(v.conn, v.queues.Tap)
		v.conn.Close()
	}
	v.conn, v.session = nil, nil
}

func (v *vhost) close() {
	v.disconnect()
	v.target.Close()
}
