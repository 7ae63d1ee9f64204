package reconcile

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

const samplingPeriod = 5 * time.Second

var epoch = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// simulation is one queue's traffic, on a RabbitMQ whose nodes each sample at their own phase.
// Times count from the start of the command.
type simulation struct {
	random   *rand.Rand
	phases   []time.Duration
	messages []simulated
}

type simulated struct {
	node                   int
	routed, picked, landed time.Duration
	copies                 int64
}

func (s *simulation) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit)))
}

// newSimulation draws bursts and steady streams, and perhaps a time in which no bridge runs.
func newSimulation(seed uint64, copies func(*rand.Rand) int64) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 1))}
	for range 1 + 2*s.random.IntN(2) {
		s.phases = append(s.phases, s.upTo(samplingPeriod))
	}
	var down, up time.Duration
	if s.random.IntN(4) == 0 {
		down = s.upTo(40*time.Second) - 10*time.Second
		up = down + s.upTo(20*time.Second)
	}
	for range 1 + s.random.IntN(3) {
		start, length := s.upTo(40*time.Second)-15*time.Second, 1+s.upTo([]time.Duration{time.Second, time.Minute}[s.random.IntN(2)])
		for range s.random.IntN(400) {
			m := simulated{node: s.random.IntN(len(s.phases)), routed: start + s.upTo(length), copies: copies(s.random)}
			m.picked = m.routed
			if down <= m.routed && m.routed < up {
				m.picked = up
			}
			m.landed = m.picked + s.upTo(settle)
			s.messages = append(s.messages, m)
		}
	}
	return s
}

func (s *simulation) lastSampling(node int, now time.Duration) time.Duration {
	return now - (now-s.phases[node]+10*samplingPeriod)%samplingPeriod
}

func (s *simulation) isCounted(m simulated, now time.Duration) bool {
	return m.routed <= s.lastSampling(m.node, now)
}

func (s *simulation) counters(now time.Duration) counters {
	var published, acknowledged int64
	for _, m := range s.messages {
		if s.isCounted(m, now) {
			published++
		}
		if m.landed <= s.lastSampling(0, now) {
			acknowledged++
		}
	}
	return counters{"q": {Published: published}, tapQueue: {Published: published, Acknowledged: acknowledged}}
}

func (s *simulation) twins(now time.Duration) tallies {
	var taken int64
	for _, m := range s.messages {
		if m.landed <= now {
			taken += m.copies
		}
	}
	return tallies{"q": target.Tally{Taken: taken}}
}

func (s *simulation) depths(now time.Duration) map[string]tap.Depth {
	depth := tap.Depth{Consumers: 1}
	for _, m := range s.messages {
		if m.routed <= now && now < m.picked {
			depth = tap.Depth{Ready: depth.Ready + 1}
		}
	}
	return map[string]tap.Depth{tapQueue: depth}
}

// observe polls as a meter does, and returns the verdict with the messages that RabbitMQ counted in the window.
func (s *simulation) observe(length time.Duration) (q Queue, inWindow []simulated, ended time.Duration) {
	m := &meter{site: &site{counting: management.Counting{Nodes: len(s.phases)}}, margin: samplingTime}
	m.earlier, m.resetQueues, m.resetTwins = stock{counters: s.counters(0), depths: s.depths(0)}, map[string]bool{}, map[string]bool{}
	var now, opened, closed time.Duration
	if len(s.phases) > 1 {
		now = settle
	}
	readTwins := func() tallies {
		taken := s.twins(now)
		now += s.upTo(400 * time.Millisecond) // the later pages
		m.noteTwins(twinReading{tallies: taken, ended: epoch.Add(now)})
		return taken
	}
	for m.closing.after == nil {
		readTwins()
		ticked := now
		now += briskPoll
		if sampled := s.lastSampling(0, now); sampled <= 0 || !epoch.Add(sampled).After(m.last.at) {
			continue
		}
		notBefore := min(ticked, s.lastSampling(0, now)) - s.upTo(briskPoll)
		m.noteSampling(sampling{edge: edge{at: epoch.Add(now), stock: stock{counters: s.counters(now)}}, notBefore: epoch.Add(notBefore)})
		end, at := &m.opening, &opened
		if m.opening.after != nil {
			end, at = &m.closing, &closed
		}
		if m.last.before != nil && (end == &m.opening || now-opened >= length-windowSlack) {
			*end, *at = m.last.edge, now
			end.depths = s.depths(now)
			now += settle
			end.after = readTwins()
		}
	}
	for _, message := range s.messages {
		if s.isCounted(message, closed) && !s.isCounted(message, opened) {
			inWindow = append(inWindow, message)
		}
	}
	return m.judge(mirrored()), inWindow, closed + settle
}

func mirrored() *subject {
	return &subject{QueuePlan: &mapper.QueuePlan{Name: "q", Endpoint: "q", Mode: mapper.Mirror}, stage: journal.Mirrored}
}

const simulations = 1000

func lengthFor(seed uint64) time.Duration { return time.Duration(1+seed%4) * samplingPeriod }

func TestASoundBridgeRaisesNoAlarm(t *testing.T) {
	verdicts := map[Verdict]int{}
	for seed := range uint64(simulations) {
		s := newSimulation(seed, func(*rand.Rand) int64 { return 1 })
		q, inWindow, ended := s.observe(lengthFor(seed))
		verdicts[q.Verdict]++
		var late int64
		for _, m := range inWindow {
			if m.landed > ended {
				late++
			}
		}
		if q.Verdict == Missing || q.Verdict == Extra || q.Verdict == Behind && q.Difference > late {
			t.Errorf("seed %d: %s by %d, with %d late", seed, q.Verdict, q.Difference, late)
		}
		if q.Verdict == Exact && (late > 0 || *q.Routed != *q.Taken) {
			t.Errorf("seed %d: exact, with %d late, %d routed and %d taken", seed, late, *q.Routed, *q.Taken)
		}
	}
	for _, verdict := range []Verdict{Exact, WithinTolerance, NoTraffic, Behind, CannotTell} {
		if verdicts[verdict] < simulations/100 {
			t.Errorf("too few simulations are %s: %v", verdict, verdicts)
		}
	}
}

func TestNoMatchHidesMoreThanItsTolerance(t *testing.T) {
	for name, fault := range map[string]struct {
		copies  int64
		oneIn   int
		verdict Verdict
	}{
		"all lost": {0, 1, Missing}, "some lost": {0, 20, Missing}, "all doubled": {2, 1, Extra}, "some doubled": {2, 20, Extra},
	} {
		caught := 0
		for seed := range uint64(simulations) {
			s := newSimulation(seed, func(random *rand.Rand) int64 {
				if random.IntN(fault.oneIn) == 0 {
					return fault.copies
				}
				return 1
			})
			q, inWindow, ended := s.observe(lengthFor(seed))
			var faulty int64
			for _, m := range inWindow {
				if m.copies == 0 || m.copies == 2 && m.landed <= ended {
					faulty++
				}
			}
			if q.Verdict.passes() && (faulty > q.Tolerance || name == "all lost" && faulty > 0) {
				t.Errorf("%s, seed %d: %s ±%d hides %d of %d", name, seed, q.Verdict, q.Tolerance, faulty, len(inWindow))
			}
			if q.Verdict == fault.verdict {
				caught++
			}
		}
		if caught < simulations/20 {
			t.Errorf("%s: only %d were caught", name, caught)
		}
	}
}
