package reconcile

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/check/firehose"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

const (
	// maxTraced bounds the queues of one trace: each takes an endpoint and a connection on the target.
	maxTraced = 20
	// maxEntries bounds the memory of a vhost's trace, at some 300 MB.
	maxEntries = 1_000_000
	// stragglerWait is how long a message of the window may take to arrive after it.
	// By then RabbitMQ's statistics show whether the bridge holds it.
	stragglerWait = 11 * time.Second
	// refreshPause is the pause for each watch, whose refresh takes four requests.
	refreshPause = time.Second
)

func checkTraceable(ctx context.Context, o Options, sites []*site) error {
	var vhosts []string
	queues := 0
	for _, s := range sites {
		vhosts = append(vhosts, s.Plan.Name)
		queues += len(s.subjects)
	}
	if queues > maxTraced {
		return fmt.Errorf("--trace takes an endpoint on the target for each queue, and there are %d: choose up to %d with --queue", queues, maxTraced)
	}
	return firehose.CheckTracing(ctx, o.Estate.Config.Source.Management, vhosts, o.Log)
}

// tracer hears RabbitMQ's firehose and a watch on each twin.
type tracer struct {
	*site
	hasMoved bool
	watches  map[string]target.Watch // by queue
	// listening runs the goroutines that receive from the watches.
	listening sync.WaitGroup
	// before and after are the twins' own counters, on both sides of all that is traced in the window.
	before, after tallies

	mu          sync.Mutex
	phase       phase
	comparisons map[string]*comparison // by queue
	entries     int
}

// trace observes a window of that length, message by message.
func (s *site) trace(ctx context.Context, length time.Duration) (seen *observation, err error) {
	t := &tracer{site: s, watches: map[string]target.Watch{}, comparisons: map[string]*comparison{}}
	for _, it := range s.subjects {
		t.comparisons[it.Name] = &comparison{entries: map[fingerprint]*entry{}}
		t.hasMoved = t.hasMoved || it.Mode == mapper.Moved
	}
	// It has its own connection, since its traces would hold up the answers on the other.
	conn, err := tap.Dial(ctx, s.Config.Source.Tap(s.Plan.Name, "reconcile"))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	traces, err := conn.OpenFirehose(ctx)
	if err != nil {
		return nil, err
	}
	endFirehose := t.hearFirehose(ctx, traces)
	defer endFirehose()
	watching, stopWatching := context.WithCancel(ctx)
	defer t.closeWatches(stopWatching)
	if err := t.openWatches(watching); err != nil {
		return nil, err
	}

	seen, returning, err := t.observe(ctx, length)
	endFirehose()
	if err != nil {
		return nil, lostSight(err)
	}
	if firehose.CheckTracing(ctx, s.Config.Source.Management, []string{s.Plan.Name}, s.log) != nil {
		t.blindAll("tracing was switched off in the window")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, it := range s.subjects {
		q := t.comparisons[it.Name].judge(it, seen.stocks, returning)
		seen.queues = append(seen.queues, confirm(q, t.before[it.Endpoint], t.after[it.Endpoint]))
	}
	return seen, nil
}

func (t *tracer) observe(ctx context.Context, length time.Duration) (seen *observation, returning Backlog, err error) {
	seen = new(observation)
	if seen.stocks.opening, returning.AtStart, err = t.takeStocks(ctx); err != nil {
		return nil, returning, err
	}
	if t.before, err = t.tally(ctx); err != nil {
		return nil, returning, err
	}
	// What was routed before both brokers were heard must have arrived.
	if err := pause(ctx, settle); err != nil {
		return nil, returning, err
	}
	seen.from = t.enter(inWindow)
	t.announceWindow(length)
	t.followTwins(ctx, length)
	seen.to = t.enter(afterWindow)
	atClosing, err := t.api.Counters(ctx, t.Plan.Name)
	if err != nil {
		return nil, returning, err
	}
	// Even with nothing outstanding it waits once, since a second copy may follow the first.
	for waiting := true; waiting; {
		if err := pause(ctx, settle); err != nil {
			return nil, returning, err
		}
		if seen.stocks.closing, returning.AtEnd, err = t.takeStocks(ctx); err != nil {
			return nil, returning, err
		}
		waiting = t.outstanding(seen.stocks) && time.Since(seen.to) < stragglerWait
	}
	seen.stocks.closing.previous, seen.stocks.closing.ago = atClosing, time.Since(seen.to)
	t.refreshWatches(ctx)
	t.enter(lastTraces)
	t.after, err = t.tally(ctx)
	if err == nil && t.Plan.Return != nil {
		err = pause(ctx, settle)
	}
	return seen, returning, err
}

// followTwins returns when the window is to close.
func (t *tracer) followTwins(ctx context.Context, length time.Duration) {
	for end := time.After(length); ; {
		select {
		case <-time.After(time.Duration(len(t.watches)) * refreshPause):
			t.refreshWatches(ctx)
		case <-end:
			return
		case <-t.interrupted:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (t *tracer) takeStocks(ctx context.Context) (s stock, returning int64, err error) {
	s, err = t.takeStock(ctx)
	if err != nil || t.Plan.Return == nil {
		return s, 0, err
	}
	depth, err := t.admin.Depth(ctx, t.Plan.VPN, t.Plan.Return.Endpoint)
	return s, int64(depth), err
}

// outstanding reports whether some message has not arrived, or the statistics, which may be old, say so.
func (t *tracer) outstanding(s stocks) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.subjects, func(it *subject) bool {
		c := t.comparisons[it.Name]
		return slices.ContainsFunc(it.carriers(), s.stalled) || c.outstanding > 0 && c.blind == "" && it.unseen == "" && !it.waits
	})
}

func (t *tracer) enter(next phase) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.phase = next
	return time.Now()
}

func (t *tracer) blind(queue, why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.comparisons[queue].blind = why
}

func (t *tracer) blindAll(why string) {
	for _, it := range t.subjects {
		t.blind(it.Name, why)
	}
}

// note counts a message for those of the queues that are traced.
func (t *tracer) note(m *amqpside.Message, queues []string, count func(*comparison, *entry)) {
	identity := sync.OnceValue(func() fingerprint { return fingerprintOf(m) })
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, queue := range queues {
		c := t.comparisons[queue]
		if c == nil || c.blind != "" {
			continue
		}
		t.entries -= len(c.entries)
		count(c, c.entry(identity(), m, time.Now()))
		if t.entries+len(c.entries) > maxEntries {
			c.entries, c.blind = nil, "there were too many messages to hold in memory: try a shorter window, or fewer queues"
		}
		t.entries += len(c.entries)
	}
}
