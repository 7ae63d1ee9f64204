package bridge

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/relay"
	"github.com/topicbridge/topicbridge/mapper"
)

func (f *tapFeed) Route(job *tapJob) {
	m := &job.Delivery.Message
	if !job.Routed {
		if id, returned := mapper.ReturnedID(m); returned && f.seen.isRepeat(id, job.Delivery.Redelivered) {
			mapper.Unmark(m)
		}
	}
	switch {
	case slices.ContainsFunc(job.Copies, func(c twinCopy) bool { return c.Payload.routes == f.gate.byPriority[m.Priority] }):
		// Nothing has changed.
	case slices.ContainsFunc(job.Copies, twinCopy.Settled), slices.ContainsFunc(job.Copies, goesByNameNext):
		job.Copies = restByName(m, job.Copies, f.gate.deployed)
	default:
		f.decide(job)
	}
	f.overflows.divert(job, f.gate.deployed)
}

func (f *tapFeed) decide(job *tapJob) {
	m := &job.Delivery.Message
	copies, explained := f.gate.copies(m)
	job.Copies, job.Refusal = copies, ""
	if !explained {
		job.Refusal = unexplained
	}
	if f.gate.deployed.partial() {
		job.Copies, job.Unready = f.gate.withoutUnread(m, copies)
	}
}

// goesByNameNext reports whether a refused copy has shown that its twins must be sent to by name.
func goesByNameNext(c twinCopy) bool {
	return c.Payload.to.Queue && isRefusedLocally(c) || c.Payload.maySplit() && c.Refused == relay.AtDestination
}

// restByName keeps a half-sent message on the plan that it began with. A topic
// could now reach a twin that has it already.
func restByName(m *amqpside.Message, copies []twinCopy, d *deployment) (all []twinCopy) {
	for _, c := range copies {
		switch {
		case c.Settled():
			all = append(all, c)
		case c.Payload.to.Queue: // it keeps its count of refusals
			c.Refusal = c.Payload.oneByOne(d)[0].Refusal
			all = append(all, c)
		case len(c.Payload.queues) == 0 && (c.Refused != relay.NotRefused || c.Payload.routes.isListenedTo(c.Payload.to.Name, m)):
			c.Refusal = "the twins changed before its topic had it"
			all = append(all, c)
		default:
			all = append(all, c.Payload.oneByOne(d)...)
		}
	}
	return all
}

// copies works out a message's copies, or reports false if no plan explains it.
func (g *tapGate) copies(m *amqpside.Message) (copies []twinCopy, explained bool) {
	current := g.byPriority[m.Priority]
	copies, explained = current.copies(m, current.decider)
	if m.Priority == 0 {
		for _, p := range g.plans.alsoForZero {
			others, alsoExplained := g.routes[p].copies(m, g.routes[p].decider)
			copies, explained = withTwinsOf(copies, others), explained || alsoExplained
		}
	}
	// A draining queue explains a message only while the tap may still have its bindings.
	if !explained || !g.plans.drainBegins && !reachAnyTwin(copies) && !current.reachesTappedQueue(m) {
		if others, byAlternate := current.copies(m, current.ignoringUntapped); byAlternate {
			copies, explained = others, true
		}
	}
	for i := 0; !explained && i < len(g.earlier); i++ {
		copies, explained = g.earlier[i].copies(m, g.earlier[i].decider)
	}
	return copies, explained
}

// withoutUnread makes copies that rest on no subscription that is unread. Where that
// cannot be done, it has the next Prepare read what is needed.
func (g *tapGate) withoutUnread(m *amqpside.Message, copies []twinCopy) (safe []twinCopy, unready bool) {
	_, returned := mapper.ReturnedID(m)
	for _, c := range copies {
		s := c.Payload
		switch {
		case !s.to.Queue && (s.needsTopic() || s.routes.isListenedTo(s.to.Name, m)):
			g.needsTopics, unready = true, true
		case !s.to.Queue:
			safe = append(safe, s.oneByOne(g.deployed)...)
		case returned && g.deployed.unread[s.to.Name]: // the twin may have it from its topic
			g.twins.suspect(s.to.Name)
			unready = true
		default:
			safe = append(safe, c)
		}
	}
	if unready {
		return nil, true
	}
	return safe, false
}

func reachAnyTwin(copies []twinCopy) bool {
	return slices.ContainsFunc(copies, func(c twinCopy) bool { return len(c.Payload.queues) > 0 })
}

// withTwinsOf adds a copy by name for each twin that only the others reach.
func withTwinsOf(copies, others []twinCopy) []twinCopy {
	reached := queueNames(copies...)
	for _, other := range others {
		s := other.Payload
		for i, queue := range s.queues {
			if !slices.Contains(reached, s.routes.plan.Queues[queue].Name) {
				copies = append(copies, s.routes.byName(s.message, s.queues[i:i+1], s.routes.deployed))
			}
		}
	}
	return copies
}
