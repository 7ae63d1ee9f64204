package bridge

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/retry"
)

const (
	// readingTime is what a reading of the topology is given before RabbitMQ is asked instead.
	readingTime = 5 * time.Second
	// batchGap without a deletion ends a batch of them.
	batchGap = 250 * time.Millisecond
	// longestTrust is how long a queue is taken to stay gone when nothing says so again.
	// It is short, since what a queue that is back gets may expire.
	longestTrust = 30 * time.Second
)

// inspector asks RabbitMQ about a queue.
type inspector interface {
	Inspect(ctx context.Context, queue string) (tap.Depth, error)
}

// presence knows which legacy queues are gone, since RabbitMQ logs an error for each
// question about one. It goes by the newest of the topology, the events and RabbitMQ's
// answers. It is safe for concurrent use.
type presence struct {
	readLive func(context.Context) (*amqpside.Vhost, error)
	// firstTrust outlasts the time between two readings.
	firstTrust time.Duration
	// asking lets each question profit from the answer before it.
	asking sync.Mutex

	mu sync.Mutex
	// live was read after liveAt. It is nil without the management API.
	live   *amqpside.Vhost
	liveAt time.Time
	// readable is unset from a reading that fails to one that succeeds.
	readable bool
	// known has the queues that have been asked about.
	known map[string]queueNews
}

// queueNews is the last that was heard of a queue.
type queueNews struct {
	gone bool
	at   time.Time
	// trust is how long after at a queue that is gone is not asked about.
	trust time.Duration
}

func newPresence(readLive func(context.Context) (*amqpside.Vhost, error), poll time.Duration) *presence {
	return &presence{readLive: readLive, firstTrust: 2*poll + readingTime, known: map[string]queueNews{}}
}

// inspect answers as conn would, but may take a queue that has just come back to be gone still.
func (p *presence) inspect(ctx context.Context, conn inspector, queue string) (tap.Depth, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	news := p.newsOf(queue)
	if news.gone && time.Since(news.at) < news.trust {
		return tap.Depth{}, tap.ErrNotFound
	}
	return p.ask(ctx, conn, queue)
}

// inspectSince is inspect for a caller that would lose messages by old news. It
// reports a queue as gone only if it was so at some time after since.
func (p *presence) inspectSince(ctx context.Context, conn inspector, queue string, since time.Time) (tap.Depth, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	if p.newsOf(queue).gone && !p.lackedSince(queue, since) {
		p.read(ctx)
	}
	if p.lackedSince(queue, since) {
		return tap.Depth{}, tap.ErrNotFound
	}
	return p.ask(ctx, conn, queue)
}

func (p *presence) ask(ctx context.Context, conn inspector, queue string) (tap.Depth, error) {
	before, asked := p.newsOf(queue), time.Now()
	depth, err := conn.Inspect(context.WithoutCancel(ctx), queue)
	switch {
	case err == nil:
		p.noteNews(queue, queueNews{at: asked})
	case errors.Is(err, tap.ErrNotFound) && before.gone:
		p.noteNews(queue, queueNews{gone: true, at: asked, trust: max(p.firstTrust, min(2*before.trust, longestTrust))})
	case errors.Is(err, tap.ErrNotFound):
		p.noteNews(queue, queueNews{gone: true, at: asked, trust: p.firstTrust})
		p.awaitBatch(ctx)
	}
	return depth, err
}

// awaitBatch keeps the other questions back while more queues go, since they are often deleted in batches.
func (p *presence) awaitBatch(ctx context.Context) {
	began, gone := time.Now(), 0
	for p.read(ctx) && time.Since(began) < readingTime {
		before := gone
		gone = p.countGone()
		if gone == before || !retry.Sleep(ctx, batchGap) {
			return
		}
	}
}

func (p *presence) countGone() (gone int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for queue := range p.known {
		if !hasQueue(p.live, queue) {
			gone++
		}
	}
	return gone
}

// read reads the topology out of turn, unless that has just failed. It reports whether it did.
func (p *presence) read(ctx context.Context) bool {
	p.mu.Lock()
	readable := p.readable
	p.readable = false
	p.mu.Unlock()
	if !readable {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, readingTime)
	defer cancel()
	began := time.Now()
	live, err := p.readLive(ctx)
	if err != nil {
		return false
	}
	p.noteLive(live, began)
	return true
}

// noteLive takes a topology whose reading began at the given time.
func (p *presence) noteLive(live *amqpside.Vhost, began time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.readable = live != nil
	if began.After(p.liveAt) {
		p.live, p.liveAt = live, began
	}
}

// noteEvent takes word that a queue has been deleted, or else declared.
func (p *presence) noteEvent(queue string, deleted bool) {
	p.noteNews(queue, queueNews{gone: deleted, at: time.Now(), trust: p.firstTrust})
}

func (p *presence) noteNews(queue string, news queueNews) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, followed := p.known[queue]
	if followed && !news.at.Before(last.at) {
		p.known[queue] = news
	}
}

// isGone goes by the latest news, and never blocks.
func (p *presence) isGone(queue string) bool { return p.newsOf(queue).gone }

// newsOf also has the queue followed from now on.
func (p *presence) newsOf(queue string) queueNews {
	p.mu.Lock()
	defer p.mu.Unlock()
	news := p.known[queue]
	if p.live != nil && p.liveAt.After(news.at) {
		news = queueNews{gone: !hasQueue(p.live, queue), at: p.liveAt, trust: p.firstTrust}
	}
	p.known[queue] = news
	return news
}

// lackedSince goes by the topology alone, since an event may come late.
func (p *presence) lackedSince(queue string, since time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.live != nil && !p.liveAt.Before(since) && !hasQueue(p.live, queue)
}

func hasQueue(v *amqpside.Vhost, name string) bool {
	_, found := slices.BinarySearchFunc(v.Queues, name, func(q amqpside.Queue, name string) int { return strings.Compare(q.Name, name) })
	return found
}
