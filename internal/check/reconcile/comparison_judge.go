package reconcile

import (
	"cmp"
	"fmt"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// judge gives a queue its verdict. returning is what the return queue held.
func (c *comparison) judge(it *subject, s stocks, returning Backlog) Queue {
	q := it.row()
	q.Waiting = s.backlog(it.ownCarriers()...)
	if why := cmp.Or(it.unseen, c.blind); why != "" {
		return q.with(CannotTell, why)
	}
	t := c.totals()
	q.Routed, q.Taken = new(t.routed), new(t.routed-t.missing+t.doubled+t.strays+t.native)

	// What was owed at the start has no trace, and dead letters never have one.
	unexplained := max(t.strays-c.deadLetters-s.opening.held(it.carriers()...)-s.opening.backedUp(it.carriers()...)-max(-s.parked(), 0), 0)
	if it.Mode == mapper.Moved && t.native > 0 {
		q.Reasons = []string{fmt.Sprintf("producers on the target sent its twin %s", messages(t.native))}
	} else {
		unexplained += max(t.native-returning.AtEnd, 0)
	}
	doubled := t.doubled
	if it.deadLetters != noDeadLetters {
		doubled = max(doubled-c.deadLetters, 0)
	}
	if t.missing+doubled+unexplained > 0 {
		q.Messages = c.name(func(e *entry) bool {
			return e.missing() > 0 || e.surplus() > 0 && (e.Routed > 0 && doubled > 0 || e.Routed == 0 && unexplained > 0)
		})
	}

	switch owed := s.owedAtEnd(it); {
	case t.missing > 0 && it.waits:
		q.Messages = nil
		return q.with(CannotTell, waitQueueUnseen)
	case t.missing > owed+returning.AtStart:
		q.Difference = t.missing - owed - returning.AtStart
		return q.with(Missing)
	case t.missing > owed:
		return q.with(CannotTell, returningAtStart(returning))
	case t.missing > 0 || s.stuck(it) > 0:
		q.Difference = cmp.Or(t.missing, s.stuck(it))
		return q.with(Behind, s.whereOwed(it)...)
	case doubled > 0 && doubled <= s.opening.backedUp(it.carriers()...):
		return q.with(CannotTell, "the copies could be messages that were waiting at the start, and look alike")
	case doubled+unexplained > 0:
		q.Difference = doubled + unexplained
		return q.with(Extra)
	default:
		return c.judgeAgreement(it, q, t, s)
	}
}

func (c *comparison) judgeAgreement(it *subject, q Queue, t totals, s stocks) Queue {
	if it.deadLetters != noDeadLetters {
		pastTheTap := it.deadLetters == byName && it.Mode == mapper.Mirror
		if c.deadLetters > 0 || s.stirred(it.Name) && (t.routed == 0 || pastTheTap) {
			return q.with(CannotTell, deadLettersUnseen)
		}
		q.Reasons = append(q.Reasons, "no dead letter reached its twin; RabbitMQ does not trace whether one reached the queue")
	}
	q.Tolerance = t.alike
	switch {
	case t.routed == 0:
		return q.with(NoTraffic)
	case t.alike == 0:
		return q.with(Exact)
	case t.alike < t.routed:
		return q.with(WithinTolerance, "some messages look just like others from outside the window")
	default:
		return q.with(CannotTell, "its messages look just like others from outside the window: try a longer one")
	}
}

// confirm holds a match against the twin's own counter. A watcher is not the twin: it also gets what
// the twin discards, and what the twin has stopped subscribing to since the watcher last looked.
func confirm(q Queue, first, last target.Tally) Queue {
	if !q.Verdict.matches() {
		return q
	}
	taken := last.Taken - first.Taken
	short := *q.Routed - q.Tolerance - taken
	switch {
	case first.Taken == target.Unknown || last.Taken == target.Unknown:
		return q.with(CannotTell, twinUncounted)
	case wasReset(first, last) || short > 0 && outgrewItsCounter(first, last):
		return q.with(CannotTell, twinReset)
	case short > 0:
		q.Taken, q.Tolerance, q.Difference = &taken, 0, short
		return q.with(Missing, "they reached the target, but its twin did not count them: it discarded them, or lacked a subscription for a while")
	default:
		return q
	}
}
