package prover

import (
	"fmt"
	"slices"
	"strings"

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

// usualSteps is room for most patterns, which can then stay on the stack.
const usualSteps = 8

// state is a state of a nondeterministic automaton, shaped as a trie.
type state struct {
	literals []transition
	first    [1]transition // holds literals while there is one, as in most states
	index    map[string]*state
	prefixes []transition
	// skip is reached without reading a level, and loops on every level.
	skip  *state
	loops bool
	id    int32
	// accepts is what the headers must meet for a key that ends here to match.
	accepts condition
	// fewest is the fewest levels that lead from here to a match.
	fewest int32
	alone  *language // of this state by itself; built on demand
}

type transition struct {
	level string
	to    *state
}

// indexFrom is the number of literals from which a map beats a scan.
const indexFrom = 8

func (p *solver) newState() *state {
	p.budget.spend(2)
	p.states++
	return &state{id: p.states, fewest: noKey}
}

// add makes the automaton accept the pattern's keys under the condition.
func (p *solver) add(s *state, pattern []step, when condition) *state {
	start := s
	var left int32
	for _, next := range pattern {
		if !next.many {
			left++
		}
	}
	for _, next := range pattern {
		s.fewest = min(s.fewest, left)
		if !next.many {
			left--
		}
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
			to := s.literal(next.Text)
			if to == nil {
				to = p.newState()
				s.addLiteral(transition{next.Text, to})
			}
			s = to
		}
	}
	s.accepts, s.fewest = p.or(s.accepts, when), 0
	return start
}

// shareEndings returns an equal automaton, in which a state that has the same
// future as one seen before is that state. Keys that leave the same wildcards to
// be matched, by whichever binding, then lead to one language.
func (p *solver) shareEndings(s *state) *state {
	if s == nil {
		return nil
	}
	s.skip = p.shareEndings(s.skip)
	future := fmt.Appendf(nil, "%t %d %p", s.loops, s.accepts, s.skip)
	for _, transitions := range [][]transition{s.literals, s.prefixes} {
		future = append(future, ';')
		for i, t := range transitions {
			transitions[i].to = p.shareEndings(t.to)
			future = fmt.Appendf(future, "%q%d", t.level, transitions[i].to.id)
		}
	}
	if s.index != nil {
		for _, t := range s.literals {
			s.index[t.level] = t.to
		}
	}
	if p.byFuture[string(future)] == nil {
		p.byFuture[string(future)] = s
	}
	return p.byFuture[string(future)]
}

// reads reports whether some level leads to another state.
func (s *state) reads() bool { return len(s.literals) > 0 || len(s.prefixes) > 0 }

// namesLevels reports whether it matters to the state which level comes next.
func (s *state) namesLevels() bool {
	return len(s.literals) > 0 || slices.ContainsFunc(s.prefixes, func(t transition) bool { return t.level != "" })
}

// enter appends s and what it skips to, unless they add nothing by themselves.
func enter(states []*state, s *state) []*state {
	for ; s != nil; s = s.skip {
		if s.reads() || s.accepts != never && (s.skip == nil || s.skip.accepts != s.accepts) {
			states = append(states, s)
		}
	}
	return states
}

// advance appends the states that the level leads to.
func (s *state) advance(states []*state, level string) []*state {
	states = enter(states, s.literal(level))
	for _, prefix := range s.prefixes {
		if strings.HasPrefix(level, prefix.level) {
			states = enter(states, prefix.to)
		}
	}
	if s.loops {
		states = append(states, s)
	}
	return states
}

// movesBy appends the ways on from s by the level.
func (s *state) movesBy(moves []transition, level string) []transition {
	for ; s != nil; s = s.skip {
		for _, to := range s.advance(nil, level) {
			moves = append(moves, transition{level, to})
		}
	}
	return moves
}

func (s *state) addLiteral(t transition) {
	if s.literals == nil {
		s.literals = s.first[:0]
	}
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
