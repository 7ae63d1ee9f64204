package bridge

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/bridge/forwarding"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// closeGrace is how long an ending session lets its helpers finish a call to RabbitMQ.
const closeGrace = 2 * time.Second

// session is all that lives as long as one connection consumes from the tap.
type session struct {
	conn   *tap.Conn
	outbox *outbox
	tap    *tapFeed
	drains *drains
	writer *tapWriter
	// leading is closed once conn has the lease.
	leading chan struct{}
	// helpers each run in a goroutine until their context ends. An error ends the session.
	helpers []func(context.Context) error
}

// newSession consumes from the tap, and hands each part what it works with.
func (v *vhost) newSession(ctx context.Context) (*session, error) {
	consumer, err := v.conn.Consume(ctx, v.queues.Tap, v.source.Prefetch())
	if err != nil {
		return nil, err
	}
	backlogs, err := findInherited(ctx, v.conn, v.presence, v.journal)
	if err != nil {
		return nil, err
	}
	out := newOutbox(v.source.Tap(v.name, "outbox"), v.queues, v.log)
	out.checkRoom = v.limits.checkRoomToPark
	records, ordering, settled := journal.Over(v.conn), journal.OrderingOf(v.conn.BrokerVersion()), make(chan struct{}, 1)
	waiting := newOverflows(catchUpTools{
		conn: v.conn, queues: v.queues, prefetch: v.source.Prefetch(), target: v.target, twins: v.twins, journal: v.journal,
		signer: v.signer, outbox: out, stats: v.stats, log: v.log,
	}, v.source.Tap(v.name, "overflow"), v.api)
	if err := waiting.resume(ctx, cmp.Or(v.journal.Versions().Plan(), v.planner.current().AsGiven())); err != nil {
		return nil, err
	}
	s := &session{conn: v.conn, outbox: out, leading: make(chan struct{})}
	s.tap = &tapFeed{
		consumer: consumer, window: v.source.Prefetch(), target: v.target, stats: v.stats, log: v.log,
		signer: v.signer, outbox: out, seen: &v.seenInTap, inherited: backlogs, overflows: waiting,
		gate: &tapGate{journal: v.journal, records: records, twins: v.twins, ordering: ordering, settled: settled},
	}
	s.drains = &drains{
		drainTools: drainTools{
			conn: v.conn, prefetch: v.source.Prefetch(), poll: v.source.Poll(), target: v.target, twins: v.twins,
			signer: v.signer, outbox: out, stats: v.stats, log: v.log, presence: v.presence, crashes: &v.crashes,
			duplicates: duplicateFinder{journal: v.journal, api: v.api, tap: v.queues.Tap, inherited: backlogs},
		},
		running: map[string]*drain{}, leftAlone: &v.leftAlone,
	}
	s.writer = &tapWriter{
		conn: v.conn, queues: v.queues, api: v.api, journal: v.journal, planner: v.planner, outbox: out, drains: s.drains,
		poll: v.source.Poll(), planChanged: v.twins.stale, events: newEvents(v.presence), ordering: ordering, settled: settled,
		limits:  v.limits,
		monitor: v.monitor,
	}

	s.helpers = append(s.helpers, v.writing(s), unfailing(func(ctx context.Context) { waiting.discover(ctx, v.source.Poll()) }))
	if !v.cuttingOver || !v.twins.hurry { // a cutover is over before a large target could be read
		s.helpers = append(s.helpers,
			unfailing(func(ctx context.Context) { v.twins.checkUnread(ctx, v.journal) }),
			unfailing(func(ctx context.Context) { v.twins.watch(ctx, v.journal, v.source.Poll(), v.stats) }))
	}
	if !v.queues.Temporary { // a trial's RabbitMQ must stay as it is
		forward := v.replyingToTarget(s)
		back := &returnFeed{
			journal: v.journal, target: v.target, rabbitMQ: v.source.Tap(v.name, "return"), window: v.source.Prefetch(),
			outbox: out, seen: &v.seenReturning, stats: v.stats, log: v.log,
			requests: &requests{forwarder: forward.forwarder, presence: v.presence, log: v.log}, leading: s.leading,
		}
		notices := &noticeWriter{conn: v.conn, stats: v.stats, log: v.log}
		s.helpers = append(s.helpers, back.run, unfailing(forward.run), unfailing(notices.run))
		s.helpers = append(s.helpers, v.replyingToRabbitMQ(s)...)
	}
	return s, nil
}

// replyingToRabbitMQ returns the helpers that serve the callers there.
func (v *vhost) replyingToRabbitMQ(s *session) []func(context.Context) error {
	v.signer.doubt()
	replies := &replyFeed{
		callers: callerFinder{signer: v.signer, api: v.api, conn: s.conn}, journal: v.journal, target: v.target,
		rabbitMQ: v.source.Tap(v.name, "replies"), window: v.source.Prefetch(), outbox: s.outbox, stats: v.stats, log: v.log,
	}
	keepKey := func(ctx context.Context) { v.signer.keepKey(ctx, s.conn, v.journal, v.source.Poll(), v.log) }
	return []func(context.Context) error{unfailing(replies.run), unfailing(keepKey)}
}

// replyingToTarget returns the feed that serves the callers there.
func (v *vhost) replyingToTarget(s *session) *forwardFeed {
	return &forwardFeed{
		forwarder: newForwarder(s.conn, forwarding.OfBridge), journal: v.journal, api: v.api,
		callers: &callerCensus{admin: v.twins.admin, topics: &v.twins.diagnoser},
		dial:    dialTarget(v.target, v.signer), leading: s.leading, window: v.source.Prefetch(), poll: v.source.Poll(),
		outbox: s.outbox, stats: v.stats, log: v.log,
	}
}

func unfailing(helper func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		helper(ctx)
		return nil
	}
}

// writing returns the helper that keeps the tap, once the connection has the lease.
func (v *vhost) writing(s *session) func(context.Context) error {
	role, lease := v.role, v.lease
	return func(ctx context.Context) (err error) {
		if role == competing {
			if lease, err = s.writer.follow(ctx); err != nil {
				return err
			}
		}
		close(s.leading)
		var nudges *tap.Consumer
		if lease != "" {
			if nudges, err = s.conn.Consume(context.WithoutCancel(ctx), lease, maxNudges); err != nil {
				return err
			}
		}
		var listening sync.WaitGroup
		defer listening.Wait()
		ctx, stopListening := context.WithCancel(ctx)
		defer stopListening()
		if v.journal.Stored() {
			listening.Go(func() { v.events.follow(ctx, v.name, s.writer.events) })
		}
		return s.writer.run(ctx, nudges)
	}
}

// run returns when RabbitMQ is lost, or when stop has ended and all has settled.
func (s *session) run(stop context.Context) error {
	ctx, end := context.WithCancelCause(stop)
	var helpers sync.WaitGroup
	for _, helper := range s.helpers {
		helpers.Go(func() {
			if err := helper(ctx); err != nil {
				end(err)
			}
		})
	}
	stopDrains := context.AfterFunc(ctx, s.drains.close)
	defer stopDrains()
	err := s.tap.run(ctx)
	end(err)
	s.tap.overflows.close()
	s.drains.close()

	// Closing the connection ends whatever a helper is still waiting for.
	closing, closed := retry.WithGrace(ctx, closeGrace)
	defer closed()
	defer context.AfterFunc(closing, s.conn.Close)()
	helpers.Wait()
	return cmp.Or(err, context.Cause(ctx))
}

func (s *session) close() {
	s.tap.overflows.close()
	s.drains.close()
	s.outbox.close()
}
