package metrics

import (
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/bridge"
	"github.com/topicbridge/topicbridge/internal/journal"
)

// maxQueues is how many queues of the process, over all vhosts, a metric may name.
const maxQueues = 500

// others labels the sum of the queues that are not named. No application's queue has this name.
const others = amqpside.ReservedPrefix + "other"

var (
	queueCopies = describe("queue_copies_total", "Copies for a twin, by queue and way: subscription, direct or parked.", "way", "queue")
	queueStage  = describe("queue_stage", "1 for the stage of each queue. The queue \""+others+"\" counts those over the cap.", "queue", "stage")
	blind       = describe("blind_intervals_total", "Intervals in which a twin may have missed messages. The queue \"\" has none.", "queue")
	waiting     = describe("waiting_messages", "Copies that wait on RabbitMQ for a twin that refuses, by queue. The queue \"\" has none.", "queue")
)

// roster says which queues a metric names. A queue keeps its place for as long as it wants one,
// so that its series has no gaps.
type roster struct {
	free  int
	named map[string]map[string]bool // by vhost and queue
}

func newRoster(places int) *roster {
	return &roster{free: places, named: map[string]map[string]bool{}}
}

// admit takes all the queues of a vhost that want a place, the most deserving first.
// It returns the label that each gets.
func (r *roster) admit(vhost string, queues []string) (label func(queue string) string) {
	named := map[string]bool{}
	for _, queue := range queues {
		if r.named[vhost][queue] {
			named[queue] = true
		}
	}
	r.free += len(r.named[vhost]) - len(named)
	for _, queue := range queues {
		// Two names that are not UTF-8 could end up as one label.
		if r.free > 0 && !named[queue] && utf8.ValidString(queue) {
			named[queue] = true
			r.free--
		}
	}
	r.named[vhost] = named
	return func(queue string) string {
		if named[queue] {
			return queue
		}
		return others
	}
}

// queueSeries emits the metrics that have a queue label. Waiting copies and blind
// intervals have rosters of their own, so that healthy queues do not crowd them out.
type queueSeries struct {
	twins, waiting, blind *roster
	copies                map[string]copySeries // by vhost
}

// copySeries is what a vhost's last scrape saw and showed.
type copySeries struct {
	byQueue, byLabel map[string]bridge.CopyCounts
}

func newQueueSeries(places int) *queueSeries {
	return &queueSeries{twins: newRoster(places), waiting: newRoster(places), blind: newRoster(places), copies: map[string]copySeries{}}
}

func (s *queueSeries) emit(series emitter, v bridge.VhostCounts) {
	var cutOver, mirrored []string
	for _, q := range v.Queues {
		if q.Stage == journal.Mirrored {
			mirrored = append(mirrored, q.Name)
		} else {
			cutOver = append(cutOver, q.Name)
		}
	}
	label := s.twins.admit(v.Name, append(cutOver, mirrored...))
	s.emitCopies(series, v, label)
	emitStages(series, v, label)
	s.emitWaiting(series, v)
	s.emitBlind(series, v)
}

// emitCopies adds what is new to each series, so that none jumps or falls when a queue changes its label.
func (s *queueSeries) emitCopies(series emitter, v bridge.VhostCounts, label func(string) string) {
	last := s.copies[v.Name]
	next := copySeries{byQueue: map[string]bridge.CopyCounts{}, byLabel: map[string]bridge.CopyCounts{}}
	for _, q := range v.Queues {
		name := label(q.Name)
		sum, begun := next.byLabel[name]
		if !begun {
			sum = last.byLabel[name]
		}
		before := last.byQueue[q.Name]
		sum.Subscribed += growth(before.Subscribed, q.Subscribed)
		sum.ByName += growth(before.ByName, q.ByName)
		sum.Parked += growth(before.Parked, q.Parked)
		next.byQueue[q.Name], next.byLabel[name] = q.CopyCounts, sum
	}
	s.copies[v.Name] = next
	for name, sum := range next.byLabel {
		series.byWay(queueCopies, sum, name)
	}
}

// growth allows for a queue that has gone and come back, and counts from zero again.
func growth(before, now uint64) uint64 {
	if now < before {
		return now
	}
	return now - before
}

func emitStages(series emitter, v bridge.VhostCounts, label func(string) string) {
	type labels struct{ queue, stage string }
	counts := map[labels]int64{}
	for _, q := range v.Queues {
		if q.Stage != "" {
			counts[labels{label(q.Name), string(q.Stage)}]++
		}
	}
	for l, count := range counts {
		series.gauge(queueStage, count, l.queue, l.stage)
	}
}

func (s *queueSeries) emitWaiting(series emitter, v bridge.VhostCounts) {
	var queues []string
	for _, name := range slices.Sorted(maps.Keys(v.Waiting)) {
		queues = append(queues, string(name))
	}
	label := s.waiting.admit(v.Name, queues)
	sums := map[string]int64{"": 0}
	for name, copies := range v.Waiting {
		sums[label(string(name))] += int64(copies)
	}
	for name, sum := range sums {
		series.gauge(waiting, sum, name)
	}
}

// emitBlind gives the others the intervals of queues that are gone, since an alert watches the sum.
func (s *queueSeries) emitBlind(series emitter, v bridge.VhostCounts) {
	affected := slices.DeleteFunc(slices.Clone(v.Queues), func(q bridge.QueueCounts) bool { return q.Blind == 0 })
	var queues []string
	for _, q := range affected {
		queues = append(queues, q.Name)
	}
	label := s.blind.admit(v.Name, queues)
	series.counter(blind, 0, "") // so that an alert can see the first one rise from somewhere
	rest := v.Blind
	for _, q := range affected {
		if label(q.Name) != others {
			series.counter(blind, q.Blind, q.Name)
			rest -= q.Blind
		}
	}
	if rest > 0 {
		series.counter(blind, rest, others)
	}
}
