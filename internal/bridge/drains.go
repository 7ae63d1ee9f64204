package bridge

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
)

// drainTools are what all drains of a session share.
type drainTools struct {
	conn       *tap.Conn
	presence   *presence
	crashes    *crashes
	prefetch   int
	poll       time.Duration
	target     target.Target
	signer     *replySigner
	twins      *twins
	duplicates duplicateFinder
	outbox     *outbox
	stats      *vhostStats
	log        *slog.Logger
}

// drains runs a drain for each queue whose stage calls for one. It is safe for concurrent use.
type drains struct {
	drainTools
	mu      sync.Mutex
	plan    *journal.Plan
	running map[string]*drain
	closed  bool
	// leftAlone outlasts the session.
	leftAlone *retry.Told[string]
}

// adjust returns only when the drains that are no longer wanted have settled. The
// others go on undisturbed: starting again would count against a delivery limit.
func (all *drains) adjust(p *journal.Plan) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed || p == all.plan {
		return
	}
	all.plan = p
	all.stopUnless(func(queue string) bool { return p.Stages[queue].Drains() })

	r := &routes{plan: p, promises: promisesOf(p.VhostPlan)}
	waitQueues, mayWait := sync.OnceValue(p.WaitQueues), sync.OnceValue(p.MayBeWaitQueues)
	delayQueues := sync.OnceValue(p.DelayQueues)
	var leftAlone []string
	for queue, stage := range p.Stages {
		if !stage.Drains() {
			continue
		}
		i := r.index(queue)
		legacy := &legacyQueue{
			routes: r, index: []int{i}, deliveryLimit: deliveryLimitOf(p, queue), mayDrop: p.MayDrop(queue),
			waits: slices.Contains(waitQueues(), queue), mayWait: slices.Contains(mayWait(), queue),
			leftAlone: all.twins.admin == nil && stage == journal.Draining && slices.Contains(delayQueues(), queue),
		}
		if legacy.leftAlone {
			leftAlone = append(leftAlone, queue)
		}
		if d := all.running[queue]; d != nil {
			d.queue.Store(legacy)
		} else {
			all.running[queue] = startDrain(all.drainTools, queue, legacy)
		}
	}
	for _, queue := range all.leftAlone.News(leftAlone) {
		all.log.Warn("a delay queue is not drained without SEMP", "queue", queue, "fix", `If it has consumers, configure SEMP or give it delays = "no".`)
	}
}

func (all *drains) stopUnless(wanted func(queue string) bool) {
	var stopping []*drain
	for queue, d := range all.running {
		if !wanted(queue) {
			d.stop()
			stopping = append(stopping, d)
			delete(all.running, queue)
		}
	}
	for _, d := range stopping {
		<-d.done
	}
}

// close returns when every drain has settled.
func (all *drains) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	all.stopUnless(func(string) bool { return false })
}

// legacyQueue is what a drain needs of the plan in effect.
type legacyQueue struct {
	routes *routes
	index  []int // the one index in the plan's queues
	// waits is set if RabbitMQ must keep the messages until the twin has a consumer,
	// and mayWait if that is so only of those with an expiration.
	waits, mayWait bool
	// leftAlone is set for a delay queue if there is no SEMP, which alone could show that it has consumers after all.
	leftAlone bool
	// mayDrop is set if the queue needs a consumer before its first message comes.
	mayDrop       bool
	deliveryLimit deliveryLimit
}

func (q *legacyQueue) twin() string { return q.routes.plan.Queues[q.index[0]].Endpoint }
