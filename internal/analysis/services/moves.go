package services

import (
	"cmp"
	"slices"
)

// Move is the services that must move together, with their queues.
type Move struct {
	// Number counts from 1.
	Number int   `json:"number"`
	State  State `json:"state"`
	// Wave counts from 1 for an Open move, and is zero for any other.
	Wave     int      `json:"wave"`
	Services []string `json:"services"`
	// Queues are what the services consume, and where those dead-letter to.
	Queues []Ref `json:"queues"`
	// Shared are the dead-letter queues among them that other moves have too. The first takes them along.
	Shared   []Ref     `json:"shared_queues"`
	Together []Tie     `json:"together"`
	After    []Order   `json:"after"`
	Blockers []Blocker `json:"blockers"`
	// Returns are the exchanges that need return = true first.
	Returns []Ref `json:"needs_return"`
}

// State is how a move stands.
type State string

// The states, in the order in which they are listed.
const (
	Done    State = "done" // the journal has its consumers on the target
	Open    State = "open" // nothing that is known stands in its way
	Blocked State = "blocked"
)

func (s State) rank() int { return slices.Index([]State{Done, Open, Blocked}, s) }

// Tie is a reason why services cannot move apart.
type Tie struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Order puts a move after another.
type Order struct {
	Move int `json:"move"`
	// Required is set if cutover refuses the other order. If not, this one only spares the return path.
	Required bool   `json:"required"`
	Message  string `json:"message"`

	first *Move
}

func planMoves(r *roster, services []*Service) []*Move {
	g := &grouping{roster: r, sorted: services, place: map[string]int{}, unions: newUnions(len(services)), ties: map[int][]Tie{}}
	for i, s := range services {
		g.place[s.Name] = i
	}
	g.tieSharedQueues()
	g.tieCalls()
	for g.tieDeadLetters() {
	}
	g.tieDeadLetterCycles()

	moves, moveOf := g.moves()
	inspector := newInspector(r)
	for _, m := range moves {
		inspector.inspect(m)
	}
	schedule(r, moves, moveOf)
	slices.SortStableFunc(moves, func(a, b *Move) int { return cmp.Or(a.State.rank()-b.State.rank(), a.Wave-b.Wave) })
	number(r, moves)
	return moves
}

func number(r *roster, moves []*Move) {
	for i, m := range moves {
		m.Number = i + 1
		for _, name := range m.Services {
			r.services[name].Move = m.Number
		}
	}
	for _, m := range moves {
		for i := range m.After {
			m.After[i].Move = m.After[i].first.Number
		}
	}
}
