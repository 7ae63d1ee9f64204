package reconcile

import (
	"fmt"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/report/term"
)

var tapQueue, parkedQueue = tap.Durable().Tap, tap.Durable().Parked

// counters are RabbitMQ's, by queue.
type counters map[string]management.Counters

// stock is what RabbitMQ's queues hold at one end of the window.
type stock struct {
	// counters has every queue, but is some seconds old.
	counters counters
	// depths is up to date, but has only the queues that matter and leaves out what their consumers hold.
	depths   map[string]tap.Depth
	prefetch int
	// previous are the counters of a while ago.
	previous counters
	ago      time.Duration
}

func (s stock) ready(queue string) int64 {
	if depth, asked := s.depths[queue]; asked {
		return int64(depth.Ready)
	}
	return s.counters[queue].Messages - s.counters[queue].Unacknowledged
}

// held is the best guess of what the queues hold.
func (s stock) held(queues ...string) (count int64) {
	for _, queue := range queues {
		count += s.ready(queue) + s.inFlight(queue)
	}
	return count
}

func (s stock) inFlight(queue string) int64 {
	if depth, asked := s.depths[queue]; asked && depth.Consumers == 0 {
		return 0
	}
	return s.counters[queue].Unacknowledged
}

// overdue is held, less what is in flight only for a moment, to judge by the rate of acknowledgements.
func (s stock) overdue(queue string) int64 {
	acknowledged := s.counters[queue].Acknowledged - s.previous[queue].Acknowledged
	if s.ago > 0 && time.Duration(s.inFlight(queue))*s.ago <= time.Duration(acknowledged)*settle {
		return s.ready(queue)
	}
	return s.held(queue)
}

// backedUp is the most that the queues hold, if any message has to wait in them. Their consumers then have their hands full.
func (s stock) backedUp(queues ...string) (count int64) {
	for _, queue := range queues {
		if ready := s.ready(queue); ready > 0 {
			count += ready + int64(s.prefetch*s.depths[queue].Consumers)
		}
	}
	return count
}

// stocks are those at the two ends of the window.
type stocks struct{ opening, closing stock }

func (s stocks) backlog(queues ...string) Backlog {
	return Backlog{AtStart: s.opening.held(queues...), AtEnd: s.closing.held(queues...)}
}

// parked is how many more messages are parked at the end, which is negative after a replay.
func (s stocks) parked() int64 { return s.closing.ready(parkedQueue) - s.opening.ready(parkedQueue) }

// owedAtEnd is the most that may still be on its way to the twin.
func (s stocks) owedAtEnd(it *subject) int64 {
	owed := max(s.parked(), 0)
	for _, queue := range it.carriers() {
		owed += max(s.closing.backedUp(queue), s.closing.overdue(queue))
	}
	return owed
}

// whereOwed says in which queues that is.
func (s stocks) whereOwed(it *subject) (places []string) {
	for _, queue := range it.carriers() {
		if held := s.closing.held(queue); held > 0 {
			places = append(places, fmt.Sprintf("%s held %s at the end", queue, messages(held)))
		}
	}
	if s.parked() > 0 {
		places = append(places, fmt.Sprintf("%s held %d more than at the start", parkedQueue, s.parked()))
	}
	return places
}

// stuck is what waits for this twin alone. A drained queue's backlog counts only if it has stood through the window.
func (s stocks) stuck(it *subject) (count int64) {
	for _, queue := range it.ownCarriers() {
		if queue != it.Name || s.opening.ready(queue) > 0 && s.closing.ready(queue) > 0 || s.stalled(queue) {
			count += s.closing.held(queue)
		}
	}
	return count
}

// stalled reports whether the bridge holds messages of a queue, and has acknowledged none in the window.
func (s stocks) stalled(queue string) bool {
	before, after := s.opening.counters[queue], s.closing.counters[queue]
	return s.closing.inFlight(queue) > 0 && before.Acknowledged == after.Acknowledged
}

// stirred reports whether the queue shows any sign of traffic, counted or not.
func (s stocks) stirred(queue string) bool {
	return s.opening.ready(queue) != s.closing.ready(queue) || s.opening.counters[queue].Delivered != s.closing.counters[queue].Delivered
}

func (s stocks) problems(subjects []*subject) []string {
	problems := []string{}
	depth, tapped := s.closing.depths[tapQueue]
	switch {
	case !tapped:
		problems = append(problems, "there is no tap, so no bridge feeds the twins: start `topicbridge run`")
	case depth.Consumers == 0:
		problems = append(problems, fmt.Sprintf("no bridge is running, and the tap holds %s", messages(s.closing.held(tapQueue))))
	case s.stalled(tapQueue) && slices.ContainsFunc(subjects, func(it *subject) bool { return it.Mode.Tapped() }):
		problems = append(problems, fmt.Sprintf("the bridge has delivered none of the %s in the tap: see its log", messages(s.closing.held(tapQueue))))
	}
	if s.parked() > 0 {
		problems = append(problems, fmt.Sprintf("the bridge parked %s in the window: see `topicbridge parked list`", messages(s.parked())))
	}
	return problems
}

func messages(count int64) string { return term.Count(int(count), "message") }
