package settings

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// fate is where a queue's dead letters go. The zero value is nowhere.
type fate struct {
	queue *mapper.QueuePlan // the one queue that gets them all
	// waitQueue gets them all, and sends them back after the delay.
	waitQueue   *mapper.QueuePlan
	delayMillis int64
	isWaitQueue bool
	// expires is set if the queue has a TTL, so that dead letters need no consumer.
	expires bool
	// problem tells why no twin can do the same.
	problem string
}

// keepsAll reports whether the twin must discard nothing, because it cannot
// pass on what RabbitMQ dead-letters.
func (f fate) keepsAll() bool {
	return f.problem != "" || f.waitQueue != nil || f.isWaitQueue
}

// waits reports whether messages that RabbitMQ passes on after a time would stay in the twin.
func (f fate) waits() bool { return f.expires && f.keepsAll() }

func (t *tracer) fates() []fate {
	p := t.plan
	fates := make([]fate, len(p.Queues))
	for i, q := range p.Queues {
		if t.settings[q.Name] != nil {
			fates[i] = t.fateOf(q.Name)
		}
	}
	waits, receives := map[string]bool{}, map[string]bool{}
	for _, f := range fates {
		if f.waitQueue != nil {
			waits[f.waitQueue.Name] = true
		} else if f.queue != nil {
			receives[f.queue.Name] = true
		}
	}
	for i, q := range p.Queues {
		switch f := &fates[i]; {
		case waits[q.Name]:
			*f = fate{isWaitQueue: true}
		case receives[q.Name] && f.queue != nil:
			*f = fate{problem: "gets dead letters and dead-letters them again, which Solace is not known to do"}
		}
		fates[i].expires = t.expires(q.Name)
	}
	holdChains(p, fates)
	return fates
}

// holdChains stops a twin from expiring messages into one that would keep them.
// One pass will do: a queue further down a chain has a problem already.
func holdChains(p *mapper.VhostPlan, fates []fate) {
	waits := map[string]bool{}
	for i, q := range p.Queues {
		if fates[i].waits() {
			waits[q.Name] = true
		}
	}
	for i, f := range fates {
		if f.expires && f.queue != nil && waits[f.queue.Name] {
			fates[i].problem = fmt.Sprintf("expires messages into queue %q, whose twin would not pass them on", f.queue.Name)
		}
	}
}

func (t *tracer) fateOf(queue string) fate {
	letters, reached, sure := t.deadLetter(queue, t.lettersOf(queue), several)
	switch {
	case len(reached) == 0:
		return t.fateOfOtherKeys(queue)
	case len(reached) > 1:
		return fate{problem: fmt.Sprintf("dead-letters to several queues, among them %q and %q", reached[0], reached[1])}
	case !sure:
		return fate{problem: fmt.Sprintf("dead-letters to queue %q, but only with some keys or headers", reached[0])}
	case reached[0] == queue:
		return fate{problem: "dead-letters to itself"}
	}

	next := t.plan.Queue(reached[0])
	if delay, waits := t.settings[next.Name].Number("message-ttl"); waits {
		if _, back, sure := t.deadLetter(next.Name, letters, several); sure && slices.Equal(back, []string{queue}) {
			return fate{waitQueue: next, delayMillis: delay}
		}
	}
	if next.Mode == mapper.Skip || next.SelectorBy != mapper.ByBridge {
		return fate{problem: fmt.Sprintf("dead-letters to queue %q, whose twin is skipped or filters by selector", next.Name)}
	}
	return fate{queue: next}
}

// fateOfOtherKeys is for a queue whose dead letters go nowhere by the keys of its
// own bindings. A message that came by CC, BCC or the queue's name has others.
func (t *tracer) fateOfOtherKeys(queue string) fate {
	exchange := t.exchangeOf(queue)
	_, replaced := t.settings[queue].Text("dead-letter-routing-key")
	if replaced || !t.leadsToAQueue(exchange) {
		return fate{}
	}
	return fate{problem: fmt.Sprintf("dead-letters to exchange %q by each message's own keys: "+
		"those of its bindings lead to no queue, but a message that came by CC, BCC or name may have one that does", exchange)}
}
