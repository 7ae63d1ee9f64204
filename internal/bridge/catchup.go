package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

const (
	catchUpCheck = 250 * time.Millisecond
	// calmBeforeRejoining keeps a twin that has only a little room from going in and out.
	calmBeforeRejoining = time.Second
	// longestFlush is how long the tap stands still for a twin's last copies.
	longestFlush = time.Second
	// restAfterFlush follows a flush that took longer.
	restAfterFlush = 5 * time.Second
)

// catchUpTools are what all catch-ups of a session share.
type catchUpTools struct {
	conn     *tap.Conn
	queues   tap.Queues
	prefetch int
	target   target.Target
	signer   *replySigner
	twins    *twins
	journal  *journal.Journal
	outbox   *outbox
	stats    *vhostStats
	log      *slog.Logger
}

// catchUp takes one overflow queue to its twin.
type catchUp struct {
	catchUpTools
	name Overflow
	// diverting is set while the tap must put the twin's copies behind those that wait.
	diverting atomic.Bool
	// nearlyDone asks the tap's gate to let the twin rejoin.
	nearlyDone atomic.Bool
	// held counts the copies that the feed has and the twin has not.
	held atomic.Int64
	// flushed gets the id of a marker that has come through the queue.
	flushed chan string

	start, stop func()

	mu sync.Mutex
	// The twin does not rejoin while it is refusing, or before notBefore.
	refusing  bool
	notBefore time.Time
}

func newCatchUp(tools catchUpTools, name Overflow) *catchUp {
	c := &catchUp{catchUpTools: tools, name: name, flushed: make(chan string, 1)}
	c.log = c.log.With("queue", string(name))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	c.start = sync.OnceFunc(func() { running.Go(func() { c.run(ctx) }) })
	c.stop = func() {
		cancel()
		running.Wait()
		c.stats.forgetOverflow(name)
	}
	c.stats.setWaiting(name, 0)
	c.divert()
	return c
}

func (c *catchUp) divert() {
	c.postpone(calmBeforeRejoining)
	if !c.diverting.Swap(true) {
		c.log.Warn("the twin's copies wait on RabbitMQ, and its topics' other twins are sent to by name", "in", c.name.Queue())
	}
}

func (c *catchUp) rejoined() {
	c.diverting.Store(false)
	c.log.Info("the twin has caught up")
}

func (c *catchUp) postpone(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notBefore = time.Now().Add(by)
}

func (c *catchUp) isCalm() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.refusing && time.Now().After(c.notBefore)
}

func (c *catchUp) setRefusing(refusing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusing, c.notBefore = refusing, time.Now().Add(calmBeforeRejoining)
}

var errNotCaughtUp = errors.New("copies are still waiting")

// flush returns nil once the queue is empty, provided that nothing else is put in. Its depth
// cannot show that, since it leaves out what a consumer holds, or a dead one has not given back.
func (c *catchUp) flush(ctx context.Context, sink *rabbitSink) error {
	ctx, cancel := context.WithTimeout(ctx, longestFlush)
	defer cancel()
	id := rand.Text()
	marker := &amqpside.Message{RoutingKey: c.name.Queue(), Properties: amqpside.Properties{Type: journal.MarkerType, MessageID: id}}
	c.postpone(restAfterFlush) // in case it fails
	if err := sink.publishAll(ctx, marker); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return errNotCaughtUp
		case came := <-c.flushed:
			if came == id {
				return nil
			}
		}
	}
}

func (c *catchUp) run(ctx context.Context) {
	var failure retry.Warning
	reported := false
	retry.Forever(ctx, func() error { return c.serve(ctx) }, func(err error) {
		missing := errors.Is(err, tap.ErrNotFound)
		if !reported && (missing || errors.Is(err, tap.ErrCancelled)) {
			reported = true
			c.stats.countGap()
			c.log.Error("GAP: the overflow queue was deleted, so the twin has missed the copies in it; it is being recreated")
		}
		if missing {
			err = c.conn.DeclareQueue(context.WithoutCancel(ctx), c.name.definition(c.queues))
			reported = err != nil
		}
		failure.Note(ctx, c.log, "the twin is not catching up", err)
	})
}

func (c *catchUp) serve(stop context.Context) error {
	for c.mayRest(stop) {
		if !retry.Sleep(stop, catchUpCheck) {
			return nil
		}
	}
	calls := context.WithoutCancel(stop)
	consumer, err := c.conn.Consume(calls, c.name.Queue(), c.prefetch)
	if err != nil {
		return err
	}
	feed := &catchUpFeed{
		consumer: consumer, deliveries: make(chan *waitingCopy, c.prefetch), held: &c.held, flushed: c.flushed,
		journal: c.journal, twins: c.twins, outbox: c.outbox, stats: c.stats,
		announceWriteOff: sync.OnceFunc(func() { c.log.Warn("the queue is no longer mirrored, so its waiting copies are discarded") }),
	}
	ctx, cancel := context.WithCancel(stop)
	var takingIn, watching sync.WaitGroup
	takingIn.Go(feed.takeIn)
	watching.Go(func() {
		c.watch(ctx)
		cancel()
	})

	feedName := "overflow " + string(c.name)
	defer c.stats.release(feedName)
	report := c.stats.holding(feedName, "the twin", c.log)
	err = relay.Run(ctx, relay.Feed[*waitingCopy, send]{
		Source: feed, Router: feed, Gate: feed, Dial: dialTarget(c.target, c.signer), Window: c.prefetch,
		Diagnose: c.twins.diagnoser.diagnose, MaxRefusals: maxRefusals,
		Holding: func(cause error) {
			c.setRefusing(cause != nil)
			report(cause)
		},
	})
	cancel()
	watching.Wait()
	_ = consumer.Close(calls) // RabbitMQ may have closed it
	takingIn.Wait()
	c.held.Store(0)
	c.setRefusing(false)
	return err
}

// mayRest is for competing consumers, whose queue stays. Its having no consumer then shows that nothing waits.
func (c *catchUp) mayRest(ctx context.Context) bool {
	return c.queues.Shared && !c.diverting.Load() && c.measure(ctx) && c.held.Load() == 0
}

// watch tells the tap's gate when few copies are left. It returns when the feed may rest.
func (c *catchUp) watch(ctx context.Context) {
	for retry.Sleep(ctx, catchUpCheck) && !c.mayRest(ctx) {
		if noneReady := c.measure(ctx); noneReady && c.diverting.Load() && c.isCalm() {
			c.nearlyDone.Store(true)
			notify(c.twins.stale)
		}
	}
}

// measure counts the copies, and reports whether the feed has been given them all.
func (c *catchUp) measure(ctx context.Context) (noneReady bool) {
	depth, err := c.conn.Inspect(context.WithoutCancel(ctx), c.name.Queue())
	if err != nil {
		return false // the consumer fails too, and tells why
	}
	c.stats.setWaiting(c.name, depth.Ready+int(c.held.Load()))
	return depth.Ready == 0
}
