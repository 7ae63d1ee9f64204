package reconcile

import (
	"fmt"

	"github.com/topicbridge/topicbridge/mapper"
)

const (
	deadLettersUnseen = "dead letters can reach it, and RabbitMQ neither counts nor traces those"
	reboundUnseen     = "it is moved and yet bound on RabbitMQ, which therefore counts its messages twice"
	twinUncounted     = "the target shows no spooledMsgCount for its twin"
	twinReset         = "its twin's counter was reset: the statistics were cleared, or the twin was made anew"
	waitQueueUnseen   = "it is a wait queue, whose messages stay on RabbitMQ unless its twin has a consumer"
)

func returningAtStart(returning Backlog) string {
	return fmt.Sprintf("the return queue held %s at the start, which twins had before RabbitMQ", messages(returning.AtStart))
}

// least and most bound what the twin took of the messages that were routed in the window.
func (m measure) least() int64 { return max(m.untilClosing-m.early-m.owedAtStart, 0) }
func (m measure) most() int64  { return m.withClosing }

// tolerance is how many could be missing or doubled. A duplicate could also stand in for a message that is still queued.
func (m measure) tolerance() int64 { return max(m.routed-m.least(), m.most()+m.queued-m.routed) }

// judge gives a queue its verdict.
func (w *window) judge(it *subject) Queue {
	q := it.row()
	q.Waiting = w.stocks().backlog(it.ownCarriers()...)
	if why := w.unreadable(it); why != "" {
		return q.with(CannotTell, why)
	}
	m := w.measure(it)
	q.Routed, q.Taken = new(m.routed), new(m.withClosing-m.early)
	_, exists := w.closing.after[it.Endpoint]
	switch stuck := w.stocks().stuck(it); {
	case it.rebound && m.routed > 0:
		return q.with(CannotTell, reboundUnseen)
	case m.routed > m.most():
		return w.judgeShortfall(it, q, m)
	case !exists:
		return q.with(CannotTell, "it has no twin: run `topicbridge apply`")
	case stuck > 0:
		q.Difference = stuck
		return q.with(Behind, w.stocks().whereOwed(it)...)
	}
	if why := w.takesMore(it, m); why != "" {
		return q.with(CannotTell, why)
	}
	switch {
	case m.least() > m.routed:
		return w.judgeSurplus(it, q, m)
	case it.Mode == mapper.Mirror && w.gained(it) > m.most()+m.owedAtEnd:
		return q.with(CannotTell, "it got more than its twin took, in messages that RabbitMQ does not count, as from AMQP 1.0, MQTT or stream publishers: use --trace")
	case m.routed == 0:
		return w.judgeSilence(it, q)
	case m.least() == 0:
		q.Tolerance = m.tolerance()
		return q.with(CannotTell, "all that its twin took could be from before or after the window: try a longer one, or --trace")
	case m.tolerance() == 0:
		return q.with(Exact)
	default:
		q.Tolerance = m.tolerance()
		return q.with(WithinTolerance)
	}
}

func (w *window) judgeShortfall(it *subject, q Queue, m measure) Queue {
	short := m.routed - m.most()
	switch {
	case outgrewItsCounter(w.opening.before[it.Endpoint], w.closing.after[it.Endpoint]):
		return q.with(CannotTell, "its twin's counter was reset: the twin grew by more than it counts")
	case it.waits:
		return q.with(CannotTell, waitQueueUnseen)
	case short <= m.owedAtEnd:
		q.Difference = short
		return q.with(Behind, w.stocks().whereOwed(it)...)
	case short <= m.owedAtEnd+m.returning.AtStart:
		return q.with(CannotTell, returningAtStart(m.returning))
	default:
		q.Difference = short - m.owedAtEnd - m.returning.AtStart
		return q.with(Missing)
	}
}

// takesMore says why the twin may rightly have taken more than RabbitMQ counts, or returns "".
// Those messages could make up for any that it missed.
func (w *window) takesMore(it *subject, m measure) string {
	switch {
	case it.deadLetters != noDeadLetters && (m.most() > 0 || w.stocks().stirred(it.Name)):
		return deadLettersUnseen
	case m.most() == 0:
		return ""
	case w.isDeadMessageQueue(it.Endpoint):
		return "its twin is the dead message queue of another, and counts what the target moves there"
	case it.ConsumerSelects() && m.routed > 0:
		return "its consumers apply the selector, so its twin counts more by design: use --trace"
	}
	return ""
}

func (w *window) judgeSurplus(it *subject, q Queue, m measure) Queue {
	surplus := m.least() - m.routed
	switch {
	case it.ConsumerSelects():
		return q.with(NoTraffic, "what its twin took is for its consumers' selector to leave out")
	case surplus <= m.uncounted:
		return q.with(CannotTell, fmt.Sprintf("the bridge carried %s more than RabbitMQ counted in the window: it does not count "+
			"AMQP 1.0, MQTT or stream publishers, and can lose the counts of channels that close. Use --trace", messages(m.uncounted)))
	case it.Mode == mapper.Moved && m.routed == 0:
		return q.with(NoTraffic, "RabbitMQ routed nothing to it; what its twin took came from elsewhere, such as producers on the target")
	case it.Mode == mapper.Moved:
		return q.with(CannotTell, "its twin took more, which may be duplicates or come from producers on the target: use --trace")
	case surplus <= m.uncounted+m.returning.AtEnd:
		return q.with(CannotTell, fmt.Sprintf("the return queue held %s at the end, which twins have and RabbitMQ does not", messages(m.returning.AtEnd)))
	default:
		q.Difference = surplus - m.uncounted - m.returning.AtEnd
		return q.with(Extra)
	}
}

func (w *window) judgeSilence(it *subject, q Queue) Queue {
	if before := w.opening.counters[it.Name].Published - w.earlier.counters[it.Name].Published; before > 0 {
		return q.with(NoTraffic, fmt.Sprintf("it got %s just before the window, which this receipt does not cover", messages(before)))
	}
	return q.with(NoTraffic)
}

// judgeAll also reports whether a longer window could change the receipt: a message that is
// only late then arrives, the statistics show where it waits, and the ends count for less.
func (w *window) judgeAll(subjects []*subject) (queues []Queue, unsettled bool) {
	unsettled = w.stocks().stalled(tapQueue)
	for _, it := range subjects {
		q := w.judge(it)
		queues = append(queues, q)
		if q.Routed == nil {
			continue
		}
		m := w.measure(it)
		_, hasTwin := w.closing.after[it.Endpoint]
		hopeless := !hasTwin || q.Verdict == CannotTell && (it.waits || it.rebound || w.takesMore(it, m) != "")
		vague := 2*m.least() < m.routed
		unsettled = unsettled || !hopeless && (vague || !q.Verdict.passes())
	}
	return queues, unsettled
}
