package services

import (
	"fmt"
	"slices"
)

// schedule puts each open move in the earliest wave that follows the moves it comes after.
func schedule(r *roster, moves []*Move, moveOf map[string]*Move) {
	for _, m := range moves {
		m.followDeadLetters(r, moveOf)
	}
	seen := map[*Move]bool{}
	for _, m := range moves {
		m.inheritBlock(seen)
	}
	for _, m := range moves {
		m.followConsumers(r, moveOf)
	}
	dropAdviceInCycles(moves)
	for _, m := range moves {
		m.wave()
	}
}

func (m *Move) follow(first *Move, required bool, message string) {
	if first != m && !slices.ContainsFunc(m.After, func(o Order) bool { return o.first == first }) {
		m.After = append(m.After, Order{Required: required, Message: message, first: first})
	}
}

func (m *Move) followDeadLetters(r *roster, moveOf map[string]*Move) {
	for _, ref := range m.Queues {
		q := r.queue(ref)
		if dead := r.deadLetterQueue(q); dead != nil && dead.Role == Consumed {
			m.follow(moveOf[dead.ConsumedBy[0].Service], true, deadLetters(q))
		}
	}
}

// inheritBlock is for when all of After is required.
func (m *Move) inheritBlock(seen map[*Move]bool) {
	if seen[m] {
		return
	}
	seen[m] = true
	for _, o := range m.After {
		o.first.inheritBlock(seen)
		if m.State == Open && o.first.State == Blocked {
			m.State = Blocked
		}
	}
}

// followConsumers puts a producer after its consumers, so that its messages need not go back to RabbitMQ.
func (m *Move) followConsumers(r *roster, moveOf map[string]*Move) {
	if m.State != Open {
		return
	}
	for _, name := range m.Services {
		for _, p := range r.services[name].Publishes {
			for _, queue := range p.Queues {
				q := r.queue(Ref{p.Exchange.Vhost, queue})
				if q == nil || q.Role != Consumed {
					continue
				}
				if consumers := moveOf[q.ConsumedBy[0].Service]; consumers.State == Open {
					m.follow(consumers, false, fmt.Sprintf("%q publishes to queue %q", name, queue))
				}
			}
		}
	}
}

// dropAdviceInCycles lets services that feed each other go in any order. The required orders have no cycle.
func dropAdviceInCycles(moves []*Move) {
	place := map[*Move]int{}
	for i, m := range moves {
		place[m] = i
	}
	edges := make([][]int, len(moves))
	for i, m := range moves {
		for _, o := range m.After {
			edges[i] = append(edges[i], place[o.first])
		}
	}
	cycle := cycles(edges)
	for i, m := range moves {
		m.After = slices.DeleteFunc(m.After, func(o Order) bool { return !o.Required && cycle[place[o.first]] == cycle[i] })
	}
}

func (m *Move) wave() int {
	if m.State != Open || m.Wave > 0 {
		return m.Wave
	}
	m.Wave = 1
	for _, o := range m.After {
		m.Wave = max(m.Wave, o.first.wave()+1)
	}
	return m.Wave
}
