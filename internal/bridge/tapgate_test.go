package bridge

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantedFor(t *testing.T, topology string, options mapper.VhostOptions) journal.Wanted {
	return journal.Wanted{Config: new(config.Config), Plan: topotest.Plan(t, topotest.Parse(t, topology), options)}
}

// newGate has no way to manage the target, so twins that the first plan lacks are sent to by name.
func newGate(j *journal.Journal, twoLevels bool) *tapGate {
	all := &twins{log: slog.New(slog.DiscardHandler), admitted: true}
	all.deployed.Store(newDeployment())
	return &tapGate{journal: j, twins: all, ordering: journal.Ordering{TwoLevels: twoLevels}}
}

// setPlan returns the Since of the new version.
func setPlan(t *testing.T, j *journal.Journal, w journal.Wanted) int64 {
	return must(j.Update(t.Context(), nil, func(next *journal.Version, _ journal.Versions) { next.SetPlan(w.AsGiven()) })).Newest().Since
}

func flushMarker(since int64) journal.Marker { return journal.Ordering{}.Flush(since, 0)[0] }

func reached(g *tapGate, m *amqpside.Message) []string {
	copies, _ := g.copies(m)
	return slices.Sorted(slices.Values(queueNames(copies...)))
}

// queued is a message in a model of the tap.
type queued struct {
	amqpside.Message
	// explicitZero is a priority of 0 that was sent, which a delivery does not show.
	explicitZero bool
	want         string // the queue that RabbitMQ gave it
}

// discipline is a way in which a queue orders priorities.
type discipline struct {
	level func(queued) int
	// strict always serves the highest level. Otherwise any may come next.
	strict bool
	// twoLevels is what the bridge is told.
	twoLevels bool
}

var disciplines = map[string]discipline{
	"one level":                         {twoLevels: true, level: func(queued) int { return 0 }},
	"two levels, unknown to the bridge": {level: func(m queued) int { return min(int(m.Priority)/5, 1) }},
	"two levels":                        {twoLevels: true, level: func(m queued) int { return min(int(m.Priority)/5, 1) }},
	"256 levels":                        {level: func(m queued) int { return int(m.Priority) }},
	"32 strict levels, where no priority is 4": {strict: true, level: func(m queued) int {
		if m.Priority == 0 && !m.explicitZero {
			return 4
		}
		return min(int(m.Priority), 31)
	}},
}

func (d discipline) next(waiting []queued, random *rand.Rand) int {
	level := d.level(waiting[random.IntN(len(waiting))])
	if d.strict {
		level = d.level(slices.MaxFunc(waiting, func(a, b queued) int { return d.level(a) - d.level(b) }))
	}
	return slices.IndexFunc(waiting, func(m queued) bool { return d.level(m) == level })
}

func TestPlansChangeRightlyOnAnyNumberOfPriorityLevels(t *testing.T) {
	for name, d := range disciplines {
		for seed := range uint64(10) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) { changePlansBehindABacklog(t, d, rand.New(rand.NewPCG(seed, 0))) })
		}
	}
}

func changePlansBehindABacklog(t *testing.T, d discipline, random *rand.Rand) {
	j := journal.New(nil, wantedFor(t, "direct x", mapper.VhostOptions{}))
	var waiting []queued
	var since int64
	ordering := journal.Ordering{TwoLevels: d.twoLevels}
	for _, queue := range []string{"first", "second", "third"} {
		since = setPlan(t, j, wantedFor(t, "direct x; x k -> "+queue, mapper.VhostOptions{}))
		for _, m := range ordering.Start(since, len(waiting)) {
			waiting = append(waiting, queued{Message: *m.Message("tap")})
		}
		for range 40 {
			m := queued{Message: amqpside.Message{Exchange: "x", RoutingKey: "k"}, explicitZero: random.IntN(2) == 0, want: queue}
			m.Priority = []uint8{0, 0, 1, 4, 5, 9, 31, 200}[random.IntN(8)]
			waiting = append(waiting, m)
			if len(waiting)%30 == 0 {
				for _, m := range ordering.Flush(since, len(waiting)) {
					waiting = append(waiting, queued{Message: *m.Message("tap")})
				}
			}
		}
	}

	var gate *tapGate
	for len(waiting) > 0 {
		if gate == nil || random.IntN(50) == 0 { // a standby takes over
			gate = newGate(j, d.twoLevels)
			must(0, gate.Prepare(t.Context(), nil))
		}
		i := d.next(waiting, random)
		m := waiting[i]
		waiting = slices.Delete(waiting, i, i+1)
		if journal.IsMarker(&m.Message) {
			must(0, gate.Prepare(t.Context(), []*tap.Delivery{{Message: m.Message}}))
			continue
		}
		if m.want != "third" && j.Versions().Newest().Settled() {
			t.Fatalf("the tap counts as flushed before a message of priority %d for %s", m.Priority, m.want)
		}
		got := reached(gate, &m.Message)
		if mayHaveMore := !d.twoLevels && m.Priority == 0; !slices.Contains(got, m.want) || len(got) > 1 && !mayHaveMore {
			t.Fatalf("a message of priority %d for %s goes to %v", m.Priority, m.want, got)
		}
	}
	if settled := j.Versions().Newest().Settled(); settled != d.twoLevels {
		t.Fatalf("behind a backlog, settled = %t", settled)
	}
	must(0, gate.Prepare(t.Context(), []*tap.Delivery{{Message: *flushMarker(since).Message("tap")}}))
	got := reached(gate, &amqpside.Message{Exchange: "x", RoutingKey: "k"})
	if versions := j.Versions(); len(versions) != 1 || !versions.Newest().Settled() || !slices.Equal(got, []string{"third"}) {
		t.Errorf("after the flush there are %d versions, and a message goes to %v", len(versions), got)
	}
}

func TestNothingIsAssumedOfNewAndUnknownBrokers(t *testing.T) {
	for version, want := range map[string]bool{"3.10.8": false, "4.2.5": false, "4.3.0": true, "5.0.0": true, "": true} {
		if journal.OrderingOf(version).TwoLevels == want {
			t.Errorf("%q: want %t", version, want)
		}
	}
}

func TestAMessageThatARemovedBindingBroughtIsRouted(t *testing.T) {
	j := journal.New(nil, wantedFor(t, "direct x", mapper.VhostOptions{}))
	gate := newGate(j, true)
	setPlan(t, j, wantedFor(t, "direct x; x old -> q", mapper.VhostOptions{}))
	since := setPlan(t, j, wantedFor(t, "direct x; x new -> q", mapper.VhostOptions{}))
	for _, marker := range []journal.Marker{journal.Ordering{}.Start(since, 0)[0], flushMarker(since), flushMarker(since)} {
		must(0, gate.Prepare(t.Context(), []*tap.Delivery{{Message: *marker.Message("tap")}}))
		for key, want := range map[string][]string{"old": {"q"}, "new": {"q"}, "never": nil} {
			if got := reached(gate, &amqpside.Message{Exchange: "x", RoutingKey: key}); !slices.Equal(got, want) {
				t.Errorf("after %+v, key %s goes to %v", marker, key, got)
			}
		}
	}
}

func TestAHeldJobMeetsAnotherPlan(t *testing.T) {
	for name, c := range map[string]struct {
		after, accepted string
		owed            []string
	}{
		"nothing sent yet":         {after: "topic x; x k -> a", owed: []string{"a"}},
		"half sent, queue added":   {after: "topic x; x other -> a; x k -> b; x k -> c", accepted: "b", owed: []string{"c"}},
		"half sent, queue is gone": {after: "topic x; x k -> c", accepted: "b", owed: []string{"c"}},
	} {
		t.Run(name, func(t *testing.T) {
			j := journal.New(nil, wantedFor(t, "topic x", mapper.VhostOptions{}))
			feed := &tapFeed{overflows: new(overflows), gate: newGate(j, true), seen: new(sightings)}
			job := &tapJob{Delivery: &tap.Delivery{Message: amqpside.Message{Exchange: "x", RoutingKey: "k"}}}
			for _, topology := range []string{"topic x; x k -> b; x k -> c", c.after} {
				marker := flushMarker(setPlan(t, j, wantedFor(t, topology, mapper.VhostOptions{})))
				must(0, feed.gate.Prepare(t.Context(), []*tap.Delivery{{Message: *marker.Message("tap")}}))
				for i := range job.Copies {
					job.Copies[i].Accepted = job.Copies[i].Payload.to.Name == c.accepted
				}
				feed.Route(job)
				job.Routed = true
			}
			if owed := envelopeOf(&job.Delivery.Message, job).Owed; !slices.Equal(owed, c.owed) {
				t.Errorf("it is owed to %v, want %v", owed, c.owed)
			}
		})
	}
}

func TestOnlyAFreshDeliveryOfAKnownMarkIsARepeat(t *testing.T) {
	var seen sightings
	for i, c := range []struct {
		id                  string
		redelivered, repeat bool
	}{
		{"a", false, false}, {"a", true, false}, {"a", false, true}, {"a", true, true},
		{"b", true, false}, {"b", false, true},
		{"", false, false}, {"", false, false},
	} {
		if seen.isRepeat(c.id, c.redelivered) != c.repeat {
			t.Errorf("sighting %d, %+v", i, c)
		}
	}
	for i := range 3 * sightingsPerGeneration {
		seen.isRepeat(fmt.Sprint(i), false)
	}
	if held := len(seen.recent) + len(seen.earlier); held > 2*sightingsPerGeneration || !seen.isRepeat(fmt.Sprint(2*sightingsPerGeneration), false) {
		t.Errorf("it holds %d marks, or has forgotten a recent one", held)
	}
}

func TestARefusedTopicThatNoTwinWantsOutlastsNewRoutes(t *testing.T) {
	r := newRoutes(wantedFor(t, "direct x; x k -> q", mapper.VhostOptions{}).AsGiven(), newDeployment())
	refused := twinCopy{Payload: send{to: topicside.Destination{Name: "x/spare"}, routes: r}, Optional: true, Refused: relay.Unknown}
	if rest := restByName(new(amqpside.Message), []twinCopy{refused}, r.deployed); len(rest) != 1 || rest[0].Refusal == "" {
		t.Errorf("it is not to be parked: %+v", rest)
	}
}
