package prover

import (
	"slices"

	"github.com/topicbridge/topicbridge/topicside"
)

// step is one piece of a pattern over topic levels. Routing keys are read as
// the levels they are encoded to, so both sides share an alphabet.
type step struct {
	topicside.Level
	many bool // any number of levels, none included
}

var (
	anyLevel  = step{Level: topicside.Level{Prefix: true}}
	anyLevels = step{many: true}
)

// state is a state of a nondeterministic automaton, shaped as a trie.
type state struct {
	id       int32
	literals []transition
	index    map[string]*state
	prefixes []transition
	// skip is reached without reading a level, and loops on every level.
	skip  *state
	loops bool
	// accepts is what the headers must meet for a key that ends here to match.
	accepts condition
}

type transition struct {
	level string
	to    *state
}

// indexFrom is the number of literals from which a map beats a scan.
const indexFrom = 8

func (p *prover) newState() *state {
	p.budget.spend(2)
	p.states++
	return &state{id: p.states}
}

// add makes the automaton accept the pattern's keys under the condition.
func (p *prover) add(s *state, pattern []step, when condition) *state {
	start := s
	for _, next := range pattern {
		switch {
		case next.many && s.loops:
		case next.many:
			if s.skip == nil {
				s.skip = p.newState()
				s.skip.loops = true
			}
			s = s.skip
		case next.Prefix:
			if find(s.prefixes, next.Text) == nil {
				s.prefixes = append(s.prefixes, transition{next.Text, p.newState()})
			}
			s = find(s.prefixes, next.Text)
		default:
			if s.literal(next.Text) == nil {
				s.addLiteral(transition{next.Text, p.newState()})
			}
			s = s.literal(next.Text)
		}
	}
	s.accepts = p.or(s.accepts, when)
	return start
}

func (s *state) addLiteral(t transition) {
	s.literals = append(s.literals, t)
	if len(s.literals) < indexFrom {
		return
	}
	if s.index == nil {
		s.index = map[string]*state{}
	}
	for _, t := range s.literals[len(s.index):] {
		s.index[t.level] = t.to
	}
}

func (s *state) literal(level string) *state {
	if s.index != nil {
		return s.index[level]
	}
	return find(s.literals, level)
}

func find(transitions []transition, level string) *state {
	if i := slices.IndexFunc(transitions, func(t transition) bool { return t.level == level }); i >= 0 {
		return transitions[i].to
	}
	return nil
}
