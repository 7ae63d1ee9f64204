package reconcile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

const (
	// The brokers are polled briskly near the ends of the window, and at ease between them.
	briskPoll, easyPoll = 200 * time.Millisecond, time.Second
	nearEnd             = 7 * time.Second
	// samplingTime is what RabbitMQ may take to go through its counters.
	samplingTime = 200 * time.Millisecond
	// longestSampling is the longest to wait for RabbitMQ to sample. It does so every 5 s, unless told otherwise.
	longestSampling = 75 * time.Second
	// depthLag is how far a queue's depth in the statistics may lag behind its counters.
	depthLag = 15 * time.Second
	// maxExtensions is how many samplings are added to a window that is unsettled. After two, the depths have caught up.
	maxExtensions = 2
	// windowSlack lets a window of 5 s end at the next sampling, and not the one after.
	windowSlack = 500 * time.Millisecond
)

// meter reads both brokers' counters through a window.
type meter struct {
	*site
	window
	clock *clock
	// margin is how long before a sampling a reading of the twins must have ended, to count as before it.
	margin time.Duration

	// recent holds the readings of the twins that the next edge may need, oldest first.
	recent []twinReading
	last   sampling
	// end is the earliest end of the window, and cut is when an interrupt was noticed.
	end, cut time.Time
}

type twinReading struct {
	tallies tallies
	ended   time.Time
}

// sampling is a reading of RabbitMQ's counters.
type sampling struct {
	edge
	ticks int64
	// twinsRead is when the reading in before ended.
	twinsRead time.Time
	// notBefore is the earliest time at which our own node took it. readAt is by the broker's clock.
	notBefore, readAt time.Time
}

// count observes a window of at least that length.
func (s *site) count(ctx context.Context, length time.Duration) (*observation, error) {
	if s.counting.Off {
		return nil, blindError{errors.New("RabbitMQ's message counters are switched off: use --trace")}
	}
	m := &meter{site: s, margin: samplingTime}
	if err := m.prepare(ctx); err != nil {
		return nil, err
	}
	s.log.Info("waiting for RabbitMQ to sample its counters")
	if err := m.open(ctx); err != nil {
		return nil, err
	}
	s.announceWindow(length)
	queues, err := m.closeAfter(ctx, length)
	if err != nil {
		return nil, lostSight(err)
	}
	return &observation{from: m.opening.at, to: m.closing.at, stocks: m.stocks(), queues: queues, byName: m.closing.byName - m.opening.byName}, nil
}

func (m *meter) prepare(ctx context.Context) (err error) {
	name := amqpside.ReservedPrefix + "reconcile." + strings.ToLower(rand.Text()[:12])
	if m.clock, err = startClock(ctx, m.conn, name); err != nil {
		return err
	}
	tapped, err := m.api.QueueBindings(ctx, m.Plan.Name, tapQueue)
	if err != nil {
		return err
	}
	bindings := m.Plan.LegacyBindings()
	for i, it := range m.subjects {
		if it.Mode != mapper.Moved || it.unseen != "" {
			continue
		}
		m.margin = settle // what was routed before the stand-in was bound must have arrived
		it.standIn = fmt.Sprintf("%s.%d", name, i)
		if err := m.bindStandIn(ctx, it.standIn, m.Plan.TapBindings(bindings[it.Name]), tapped); err != nil {
			it.unseen = "RabbitMQ has no counter for a moved queue, and none could be made: " + err.Error()
		}
	}
	if m.Plan.Return != nil {
		m.returnQueue, m.margin = m.Plan.Return.Endpoint, settle // the twin has such a message first
	}
	m.resetQueues, m.resetTwins = map[string]bool{}, map[string]bool{}
	m.earlier, err = m.takeStock(ctx)
	if err != nil || !m.isCluster(m.earlier.counters) {
		return err
	}
	return pause(ctx, settle) // another node may only just have counted what is still in flight
}

// bindStandIn uses only bindings that the tap has too, so no publisher's message is routed otherwise.
func (m *meter) bindStandIn(ctx context.Context, queue string, bindings, tapped []amqpside.Binding) error {
	if len(journal.Without(bindings, tapped)) > 0 {
		return errors.New("the tap lacks some of its bindings: see `topicbridge status`")
	}
	if err := m.conn.DeclareCounter(ctx, queue); err != nil {
		return err
	}
	for _, b := range bindings {
		if err := m.conn.Bind(ctx, queue, b); err != nil {
			return err
		}
	}
	return nil
}

// open waits for the first sampling that the twins were read before.
func (m *meter) open(ctx context.Context) error {
	for m.last.before == nil {
		if err := m.awaitSampling(ctx); err != nil {
			return err
		}
	}
	var err error
	m.opening, err = m.completeEdge(ctx)
	return err
}

func (m *meter) closeAfter(ctx context.Context, length time.Duration) ([]Queue, error) {
	m.end = m.opening.at.Add(length - windowSlack)
	for extensions := 0; ; {
		if err := m.awaitSampling(ctx); err != nil {
			return nil, err
		}
		if m.last.at.Before(m.end) || !m.last.twinsRead.After(m.cut) {
			continue
		}
		var err error
		if m.closing, err = m.completeEdge(ctx); err != nil {
			return nil, err
		}
		queues, unsettled := m.judgeAll(m.subjects)
		if !unsettled || extensions == maxExtensions {
			return queues, nil
		}
		extensions++
		m.log.Info("the counts are not clear yet, so the window goes on to the next sampling")
	}
}

// awaitSampling polls until RabbitMQ has sampled again.
func (m *meter) awaitSampling(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < longestSampling; {
		m.noteInterrupt()
		polled := time.Now()
		if err := m.readTwins(ctx); err != nil {
			return err
		}
		wait := max(briskPoll, time.Since(polled)) // which leaves half of SEMP's time to others
		if time.Until(m.end) > nearEnd {
			wait = max(wait, easyPoll)
		}
		if err := errors.Join(m.clock.tick(ctx), pause(ctx, wait)); err != nil {
			return err
		}
		ticks, err := m.api.Published(ctx, m.Plan.Name, m.clock.name)
		if err != nil {
			return err
		}
		if ticks < m.last.ticks {
			return errors.New("RabbitMQ's statistics were reset")
		}
		if ticks > m.last.ticks {
			return m.readSampling(ctx, ticks)
		}
	}
	return blindError{fmt.Errorf("RabbitMQ's message counters have not moved for %s: use --trace", longestSampling)}
}

func (m *meter) noteInterrupt() {
	select {
	case <-m.interrupted:
		if time.Now().Before(m.end) {
			m.end, m.cut = time.Now(), time.Now()
			m.log.Info("interrupted, so the window ends at the next sampling")
		}
	default:
	}
}

func (m *meter) readSampling(ctx context.Context, ticks int64) error {
	now := sampling{edge: edge{at: time.Now()}}
	if err := pause(ctx, samplingTime); err != nil {
		return err
	}
	var err error
	if now.counters, err = m.api.Counters(ctx, m.Plan.Name); err != nil {
		return err
	}
	now.ticks = min(ticks, now.counters[m.clock.name].Published)
	if now.ticks <= m.last.ticks {
		return nil // the list came from the broker's cache
	}
	now.notBefore = m.clock.notBefore(now.ticks)
	age := depthLag
	if m.opening.before != nil {
		age = time.Since(m.last.at)
	}
	if now.history, err = m.api.PublishedHistory(ctx, m.Plan.Name, age); err != nil {
		return err
	}
	if own := now.history[m.clock.name]; len(own) > 0 {
		now.readAt = own[0].At.Add(time.Second) // the history has whole seconds
	}
	m.noteSampling(now)
	return nil
}

func (m *meter) noteSampling(now sampling) {
	earliest := now.notBefore
	if m.isCluster(now.counters) {
		// Each node samples at its own time, but all have done so since our node's last but one.
		earliest = m.last.notBefore
	}
	for _, reading := range m.recent {
		if reading.ended.Before(earliest.Add(-m.margin)) {
			now.before, now.twinsRead = reading.tallies, reading.ended
		}
	}
	if m.opening.before != nil {
		now.previous, now.ago = m.last.counters, now.at.Sub(m.last.at)
		for _, queue := range resetQueues(m.last.counters, m.last.readAt, now.edge) {
			m.resetQueues[queue] = true
		}
	}
	for len(m.recent) > 1 && m.recent[1].ended.Before(now.notBefore.Add(-m.margin)) {
		m.recent = m.recent[1:]
	}
	m.last = now
}

// isCluster goes by where the queues are, if the user may not list the nodes.
func (m *meter) isCluster(c counters) bool {
	var nodes []string
	for _, queue := range c {
		nodes = append(nodes, queue.Nodes...)
	}
	return m.counting.Nodes > 1 || len(slices.Compact(nodes)) > 1
}

func (m *meter) readTwins(ctx context.Context) error {
	now, err := m.tally(ctx)
	if err == nil {
		m.noteTwins(twinReading{tallies: now, ended: time.Now()})
	}
	return err
}

func (m *meter) noteTwins(now twinReading) {
	if len(m.recent) > 0 {
		for _, twin := range resetTwins(m.recent[len(m.recent)-1].tallies, now.tallies) {
			m.resetTwins[twin] = true
		}
	}
	m.recent = append(m.recent, now)
}

// completeEdge makes the last sampling an end of the window.
func (m *meter) completeEdge(ctx context.Context) (e edge, err error) {
	e = m.last.edge
	if err := m.askDepths(ctx, &e.stock); err != nil {
		return e, err
	}
	arrived := time.Now().Add(settle)
	if e.byName, err = m.api.PublishedByName(ctx, m.Plan.Name); err != nil {
		return e, err
	}
	if err := errors.Join(pause(ctx, time.Until(arrived)), m.readTwins(ctx)); err != nil {
		return e, err
	}
	e.after = m.recent[len(m.recent)-1].tallies
	return e, nil
}
