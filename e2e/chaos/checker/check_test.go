package checker

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/topicbridge/topicbridge/e2e/chaos/script"
)

const (
	queue    = "orders"
	perCrash = 2
)

var (
	orders   = script.Route{Exchange: script.Events, Key: "order.*"}
	users    = script.Route{Exchange: script.Events, Key: "user.#"}
	newOrder = script.Route{Exchange: script.Events, Key: "order.new"}
	newUser  = script.Route{Exchange: script.Events, Key: "user.new"}
)

// story tells a recorder what happens to one queue, which starts bound to orders. No two events are at the same time.
type story struct {
	*Recorder
	blind  []Span
	parked map[Arrival]bool
}

func tick() time.Time {
	time.Sleep(time.Second)
	defer time.Sleep(time.Second)
	return time.Now()
}

// publish has a message confirmed, and consumed so many times.
func (s *story) publish(route script.Route, arrivals int) ID {
	return s.publishOn(RabbitMQ, route, arrivals)
}

func (s *story) publishOn(side Side, route script.Route, arrivals int) ID {
	tick()
	id := s.Publishing(route, side)
	tick()
	s.Confirmed(id)
	tick()
	for range arrivals {
		s.Consumed(Arrival{queue, id})
	}
	return id
}

func (s *story) cutOver(mode script.Mode, meanwhile func()) {
	began := tick()
	s.CuttingOver(queue, mode)
	meanwhile()
	s.CutOver(queue, mode, began)
}

func (s *story) blindly(do func()) {
	from := tick()
	do()
	s.blind = append(s.blind, Span{from, tick()})
}

func (s *story) comparing(do func()) {
	from := tick()
	do()
	s.Compared(queue, Span{from, tick()})
}

func nothing() {}

func (s *story) verdict() Verdict {
	h := s.History()
	h.Blind, h.Parked = Spans{queue: s.blind}, s.parked
	return Check(h)
}

func newStory() *story {
	bounds := CrashBounds{Always: perCrash, IfWaiting: 1}
	return &story{Recorder: NewRecorder(map[string][]script.Route{queue: {orders}}, bounds), parked: map[Arrival]bool{}}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name string
		tell func(*story)
		want []Kind
	}{
		{"arrives", func(s *story) { s.publish(newOrder, 1) }, nil},
		{"does not arrive", func(s *story) { s.publish(newOrder, 0) }, []Kind{Lost}},
		{"is not confirmed", func(s *story) { s.Publishing(newOrder, RabbitMQ) }, nil},
		{"is not bound for", func(s *story) { s.publish(newUser, 0) }, nil},
		{"arrives unbound", func(s *story) { s.publish(newUser, 1) }, []Kind{Stray}},
		{"is copied unbound", func(s *story) { s.Copied(Arrival{queue, s.publish(newUser, 0)}) }, []Kind{Stray}},
		{"is only in the mirrored twin", func(s *story) { s.Copied(Arrival{queue, s.publish(newOrder, 0)}) }, []Kind{Lost}},
		{"is parked", func(s *story) { s.parked[Arrival{queue, s.publish(newOrder, 0)}] = true }, nil},
		{"is parked for another queue", func(s *story) { s.parked[Arrival{"billing", s.publish(newOrder, 0)}] = true }, []Kind{Lost}},

		{"comes before, during and after a bind", func(s *story) {
			s.publish(newUser, 1)
			began := tick()
			s.publish(newUser, 0)
			s.publish(newUser, 1)
			s.Bound(queue, users, began)
			s.publish(newUser, 0)
		}, []Kind{Stray, Lost}},
		{"comes while its binding is declared again", func(s *story) {
			began := tick()
			s.publish(newOrder, 0)
			s.Bound(queue, orders, began)
		}, []Kind{Lost}},
		{"comes before, during and after an unbind", func(s *story) {
			s.publish(newOrder, 0)
			began := tick()
			s.publish(newOrder, 0)
			s.Unbound(queue, orders, began)
			s.publish(newOrder, 0)
			s.publish(newOrder, 1)
		}, []Kind{Lost}},
		{"comes before, with and after a deletion", func(s *story) {
			s.publish(newOrder, 0)
			since := tick()
			s.publish(newOrder, 0)
			s.Deleted(queue, since)
			s.publish(newOrder, 0)
		}, []Kind{Lost}},

		{"is owed to a moved queue that is unbound and deleted", func(s *story) {
			s.cutOver(script.Moved, nothing)
			s.Unbound(queue, orders, tick())
			s.Deleted(queue, tick())
			s.publish(newOrder, 0)
		}, []Kind{Lost}},
		{"is not owed by a binding that came and went after the move", func(s *story) {
			s.cutOver(script.Moved, nothing)
			s.Bound(queue, users, tick())
			s.Unbound(queue, users, tick())
			s.publish(newUser, 0)
		}, nil},
		{"is not owed by a binding that went during the move", func(s *story) {
			s.cutOver(script.Moved, func() { s.Unbound(queue, orders, tick()) })
			s.publish(newOrder, 0)
		}, nil},

		{"comes from the target, and returns after an unbind", func(s *story) {
			id := s.publishOn(Target, newOrder, 0)
			s.Unbound(queue, orders, tick())
			s.SeenOnRabbitMQ(id)
		}, nil},
		{"comes from the target, and never returns", func(s *story) { s.publishOn(Target, newOrder, 0) }, []Kind{Lost}},

		{"misses a moved queue in and after a blind interval", func(s *story) {
			s.cutOver(script.Moved, nothing)
			s.blindly(func() { s.publish(newOrder, 0) })
			s.publish(newOrder, 0)
		}, []Kind{Lost}},
		{"misses a draining queue in a blind interval", func(s *story) {
			s.cutOver(script.Drain, nothing)
			s.blindly(func() { s.publish(newOrder, 0) })
		}, []Kind{Lost}},
		{"misses a mirrored twin in and after a blind interval", func(s *story) {
			s.comparing(func() {
				s.blindly(func() { s.publish(newOrder, 1) })
				s.publish(newOrder, 1)
			})
		}, []Kind{NotCopied}},
		{"misses a mirrored twin by a binding that came and went", func(s *story) {
			s.comparing(func() {
				s.Bound(queue, users, tick())
				s.publish(newUser, 1)
				s.Unbound(queue, users, tick())
			})
		}, nil},

		{"arrives twice", func(s *story) { s.publish(newOrder, 2) }, []Kind{Duplicated}},
		{"arrives twice in a cutover to drain", func(s *story) {
			s.cutOver(script.Drain, func() { s.publish(newOrder, 2) })
		}, []Kind{Duplicated}},
		{"arrives twice and three times in a move, and twice after it", func(s *story) {
			s.cutOver(script.Moved, func() {
				s.publish(newOrder, 2)
				s.publish(newOrder, 3)
			})
			s.publish(newOrder, 2)
		}, []Kind{Duplicated, Duplicated}},
		{"arrives twice after a way back that is unfinished", func(s *story) {
			s.cutOver(script.Drain, nothing)
			s.CuttingOver(queue, script.Mirror)
			s.publish(newOrder, 2)
		}, nil},
		{"is one too many for a crash to repeat", func(s *story) {
			for range perCrash + 1 {
				s.publish(newOrder, 2)
			}
			s.Crashed("billing")
		}, []Kind{Duplicated}},
		{"is one too many for a crash to repeat while its copies wait", func(s *story) {
			for range perCrash + 2 {
				s.publish(newOrder, 2)
			}
			s.Crashed(queue)
		}, []Kind{Duplicated}},
		{"arrives twice, but came after the crash", func(s *story) {
			s.Crashed()
			s.publish(newOrder, 2)
		}, []Kind{Duplicated}},
	} {
		t.Run("a message that "+c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStory()
				c.tell(s)
				var got []Kind
				for _, f := range s.verdict().Faults {
					got = append(got, f.Kind)
				}
				if !slices.Equal(got, c.want) {
					t.Errorf("faults %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestCountsShowWhatWasExcused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStory()
		s.cutOver(script.Moved, func() { s.publish(newOrder, 2) })
		s.blindly(func() {
			s.publish(newOrder, 0)
			s.publish(newOrder, 1)
		})
		s.parked[Arrival{queue, s.publish(newOrder, 0)}] = true
		s.publish(newOrder, 0)
		s.Publishing(newOrder, RabbitMQ)
		want := Counts{Confirmed: 5, May: 1, Duplicates: 1, Consumers: Tally{Arrived: 2, Parked: 1, Blind: 1, Missing: 1, Excusable: 2}}
		if got := s.verdict().Counts; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
}

func TestAConsumerChangesSidesOnlyWhenACutoverSucceeds(t *testing.T) {
	s := newStory()
	expect := func(want Side) {
		t.Helper()
		if got := s.Side(queue); got != want {
			t.Errorf("the consumer is on %s, want %s", got, want)
		}
	}
	expect(RabbitMQ)
	s.CuttingOver(queue, script.Drain)
	expect(Neither)
	s.CutOver(queue, script.Drain, time.Now())
	expect(Target)
	s.CuttingOver(queue, script.Moved)
	expect(Target)
	s.CuttingOver(queue, script.Mirror)
	expect(Neither)
}

func TestMatching(t *testing.T) {
	for _, c := range []struct {
		pattern, key string
		want         bool
	}{
		{"a.*", "a.b", true}, {"a.*", "a", false}, {"a.*", "a.b.c", false},
		{"a.#", "a", true}, {"a.#", "a.b.c", true}, {"a.#", "b.a", false},
		{"#.c", "a.b.c", true}, {"#.c", "c.a", false}, {"a", "a", true}, {"a", "b", false},
	} {
		if got := matches(script.Route{Key: c.pattern}, script.Route{Key: c.key}); got != c.want {
			t.Errorf("%s matches %s: %t", c.pattern, c.key, got)
		}
	}
	if matches(script.Route{Exchange: script.Jobs, Key: "#"}, newOrder) {
		t.Error("a binding matches on another exchange")
	}
}
