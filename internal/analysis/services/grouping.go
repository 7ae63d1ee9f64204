package services

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
	"github.com/topicbridge/topicbridge/internal/prose"
)

// grouping joins services into moves. It knows them by their places in services.
type grouping struct {
	*roster
	sorted []*Service
	place  map[string]int
	unions unions
	ties   map[int][]Tie // by any one of the services that they hold together
}

func (g *grouping) tie(code, message string, services ...string) {
	if len(sorted(services)) < 2 {
		return
	}
	first := g.place[services[0]]
	for _, other := range services[1:] {
		g.unions.join(first, g.place[other])
	}
	g.ties[first] = append(g.ties[first], Tie{code, message})
}

func (g *grouping) tieSharedQueues() {
	for _, q := range g.queues {
		g.tie("shared-queue", fmt.Sprintf("%s consume queue %q", enumerate(q.services()), q.Name), q.services()...)
	}
}

// tieCalls joins a caller to its server where the bridge would not carry the reply.
func (g *grouping) tieCalls() {
	for vhost, s := range g.sites {
		if s.clients() == nil {
			continue
		}
		for _, call := range s.clients().Calls {
			if call.Caller.User == "" || call.ServerMayMove(s.Goal) {
				continue
			}
			caller, _ := nameOf(g.in.Names, vhost, call.Caller)
			code, message := describeUncarried(caller, call.Queue, call.Style)
			g.tie(code, message, append(s.consumersOf(call.Queue), caller)...)
		}
	}
}

// describeUncarried is for a call whose reply the bridge would not carry.
func describeUncarried(caller, queue string, style traffic.Style) (code, message string) {
	code, why := repliesOff, "replies do not cross the bridge without replies = true"
	if style == traffic.InBody {
		code, why = "reply-in-body", "the reply's address is in the body, where the bridge cannot change it"
	}
	return code, fmt.Sprintf("%q calls queue %q, and %s", caller, queue, why)
}

// groupOf is for a queue that has a service.
func (g *grouping) groupOf(q *Queue) int { return g.unions.find(g.place[q.ConsumedBy[0].Service]) }

// deadLettering returns, by the queue that gets them, the queues of other groups whose dead letters a service consumes.
func (g *grouping) deadLettering() map[*Queue][]*Queue {
	senders := map[*Queue][]*Queue{}
	for _, q := range g.queues {
		dead := g.deadLetterQueue(q)
		if q.Role == Consumed && dead != nil && dead.Role == Consumed && g.groupOf(dead) != g.groupOf(q) {
			senders[dead] = append(senders[dead], q)
		}
	}
	return senders
}

func deadLetters(q *Queue) string {
	return fmt.Sprintf("queue %q dead-letters to queue %q, which cutover will not leave behind", q.Name, q.DeadLettersTo)
}

func (g *grouping) tieDeadLetter(sender, dead *Queue) {
	g.tie("dead-letters", deadLetters(sender), sender.ConsumedBy[0].Service, dead.ConsumedBy[0].Service)
}

// tieDeadLetters reports whether it joined any groups. A queue that gets the dead letters
// of several goes before them instead, or one policy would make the whole estate one move.
func (g *grouping) tieDeadLetters() (joined bool) {
	var tied []*Queue
	for _, senders := range g.deadLettering() {
		if !slices.ContainsFunc(senders, func(q *Queue) bool { return g.groupOf(q) != g.groupOf(senders[0]) }) {
			tied = append(tied, senders...)
		}
	}
	for _, q := range tied {
		g.tieDeadLetter(q, g.deadLetterQueue(q))
	}
	return len(tied) > 0
}

// tieDeadLetterCycles joins the groups that would each have to go before the other.
func (g *grouping) tieDeadLetterCycles() {
	senders := slices.Concat(slices.Collect(maps.Values(g.deadLettering()))...)
	edges := make([][]int, len(g.sorted))
	for _, q := range senders {
		edges[g.groupOf(q)] = append(edges[g.groupOf(q)], g.groupOf(g.deadLetterQueue(q)))
	}
	cycle := cycles(edges)
	senders = slices.DeleteFunc(senders, func(q *Queue) bool { return cycle[g.groupOf(q)] != cycle[g.groupOf(g.deadLetterQueue(q))] })
	for _, q := range senders {
		g.tieDeadLetter(q, g.deadLetterQueue(q))
	}
}

// moves returns one for each group, by its first service, and the move of each service.
func (g *grouping) moves() (moves []*Move, moveOf map[string]*Move) {
	moves, moveOf = []*Move{}, map[string]*Move{}
	for i, s := range g.sorted {
		m := moveOf[g.sorted[g.unions.find(i)].Name]
		if m == nil {
			m = &Move{Shared: []Ref{}, Together: []Tie{}, After: []Order{}, Blockers: []Blocker{}}
			moves = append(moves, m)
		}
		moveOf[s.Name] = m
		m.Services = append(m.Services, s.Name)
		m.Together = append(m.Together, g.ties[i]...)
		for _, ref := range s.Consumes {
			m.Queues = append(m.Queues, ref)
			if dead := g.deadLetterQueue(g.queue(ref)); dead != nil && dead.Role == DeadLetters {
				m.Queues = append(m.Queues, dead.Ref)
			}
		}
	}
	takers := map[Ref]int{}
	for _, m := range moves {
		m.Queues = sortedRefs(m.Queues)
		slices.SortFunc(m.Together, func(a, b Tie) int { return cmp.Compare(a.Message, b.Message) })
		m.Together = slices.Compact(m.Together)
		for _, ref := range m.Queues {
			takers[ref]++
		}
	}
	for _, m := range moves {
		for _, ref := range m.Queues {
			if takers[ref] > 1 {
				m.Shared = append(m.Shared, ref)
			}
		}
	}
	return moves, moveOf
}

// enumerate quotes names for a sentence.
func enumerate(names []string) string {
	const most = 3
	if len(names) > most {
		return prose.AtMost(prose.Quoted(names), most)
	}
	return prose.And(prose.Quoted(names))
}
