package prover

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// language is a set of messages, as a formula over automata. Reading a word of
// the key gives the language of what may follow it.
//
// Formulas are simplified as they are built, so they forget an automaton as soon
// as it cannot change the outcome. That keeps a chain of n exchanges at about n
// formulas, where its automata have 2^n combinations of states. Formulas that
// are built alike are one pointer.
type language struct {
	states      []*state  // of an automaton, by id
	first       [1]*state // holds states if there is one, as is usual
	left, right *language
	// fewest is a lower bound on the words of its keys.
	fewest int32
	form   form

	// These are worked out on demand.
	endsKnown, listed bool
	ends              condition // what the headers must meet if the key ends here
	readers           []reader
	complement        *language
}

type form uint8

const (
	constant   form = iota // any key, with headers that meet ends
	automaton              // what any of the states accepts
	complement             // of left
	intersection
	union
)

// noKey is more words than any key has.
const noKey = math.MaxInt32

// The languages of a proof are weighed by the memory they take as well as the time.
const (
	languageCost = 4
	stepCost     = 3
)

// languages builds the languages of a vhost.
type languages struct {
	logic               *logic
	nothing, everything *language
	constants           map[condition]*language

	// These hold what one queue's proof has built.
	automata map[string]*language
	joined   map[joint]*language
	steps    map[reading]*language
}

type joint struct {
	form        form
	left, right *language
}

type reading struct {
	from  *language
	level string
}

func newLanguages(l *logic) *languages {
	ls := &languages{logic: l, constants: map[condition]*language{}}
	ls.nothing, ls.everything = ls.when(never), ls.when(always)
	ls.nothing.fewest = noKey
	return ls
}

// reset starts a proof, and frees the memory of the last.
func (ls *languages) reset() {
	ls.automata, ls.joined, ls.steps = emptied(ls.automata), emptied(ls.joined), emptied(ls.steps)
}

// emptied keeps the memory of a map for its next use, unless it is so large that
// clearing it would slow down every later one.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	const mostKept = 256
	if m == nil || len(m) > mostKept {
		return map[K]V{}
	}
	clear(m)
	return m
}

// when is the messages whose headers meet c, whatever their key.
func (ls *languages) when(c condition) *language {
	if ls.constants[c] == nil {
		ls.constants[c] = &language{form: constant, ends: c, endsKnown: true}
	}
	return ls.constants[c]
}

// acceptedBy is the language of an automaton, which must not change afterwards.
func (ls *languages) acceptedBy(start *state) *language {
	return ls.ofStates(enter(make([]*state, 0, 8), start))
}

// ofStates is what any of the states accepts. It reorders them.
func (ls *languages) ofStates(states []*state) *language {
	switch {
	case len(states) == 0:
		return ls.nothing
	case slices.ContainsFunc(states, func(s *state) bool { return s.loops && s.accepts == always }):
		return ls.everything
	}
	slices.SortFunc(states, func(a, b *state) int { return cmp.Compare(a.id, b.id) })
	states = slices.Compact(states)
	if only := states[0]; len(states) == 1 {
		if only.alone == nil {
			only.alone = ls.newAutomaton(states)
		}
		return only.alone
	}
	id := make([]byte, 0, 64)
	for _, s := range states {
		id = binary.BigEndian.AppendUint32(id, uint32(s.id))
	}
	l := ls.automata[string(id)]
	if l == nil {
		ls.logic.budget.spend(languageCost)
		l = ls.newAutomaton(states)
		ls.automata[string(id)] = l
	}
	return l
}

func (ls *languages) newAutomaton(states []*state) *language {
	if s := states[0]; len(states) == 1 && s.loops && !s.reads() {
		return ls.when(s.accepts)
	}
	l := &language{form: automaton, fewest: noKey}
	l.states = append(l.first[:0], states...)
	for _, s := range states {
		l.fewest = min(l.fewest, s.fewest)
	}
	return l
}

func (ls *languages) not(l *language) *language {
	switch {
	case l.complement != nil:
	case l.form == constant:
		l.complement = ls.when(ls.logic.not(l.ends))
	default:
		l.complement = &language{form: complement, left: l, complement: l}
	}
	return l.complement
}

func (ls *languages) and(a, b *language) *language { return ls.join(intersection, a, b) }
func (ls *languages) or(a, b *language) *language  { return ls.join(union, a, b) }

// anyOf unites them as a balanced tree, whose branches stay short.
func (ls *languages) anyOf(all []*language) *language {
	switch len(all) {
	case 0:
		return ls.nothing
	case 1:
		return all[0]
	default:
		return ls.or(ls.anyOf(all[:len(all)/2]), ls.anyOf(all[len(all)/2:]))
	}
}

// deciding is the operand that settles an intersection or a union by itself.
func (ls *languages) deciding(f form) *language {
	if f == union {
		return ls.everything
	}
	return ls.nothing
}

func (ls *languages) join(f form, a, b *language) *language {
	deciding := ls.deciding(f)
	neutral := ls.not(deciding)
	switch {
	case a == deciding || b == deciding || a.complement == b:
		return deciding
	case b == neutral || a == b:
		return a
	case a == neutral || b.form == f && b.left == a:
		return b
	case a.form == constant && b.form == constant:
		return ls.when(ls.joinConditions(f, a.ends, b.ends))
	}
	l := ls.joined[joint{f, a, b}]
	if l == nil {
		ls.logic.budget.spend(languageCost)
		l = &language{form: f, left: a, right: b, fewest: max(a.fewest, b.fewest)}
		if f == union {
			l.fewest = min(a.fewest, b.fewest)
		}
		ls.joined[joint{f, a, b}] = l
	}
	return l
}

func (ls *languages) joinConditions(f form, a, b condition) condition {
	if f == union {
		return ls.logic.or(a, b)
	}
	return ls.logic.and(a, b)
}

// after is what may follow the level in the keys of l.
func (ls *languages) after(l *language, level string) *language {
	switch l.form {
	case constant:
		return l
	case complement:
		return ls.not(ls.after(l.left, level))
	case automaton:
		next := make([]*state, 0, 8)
		for _, s := range l.states {
			ls.logic.budget.spend(1 + len(s.prefixes)/8)
			next = s.advance(next, level)
		}
		return ls.ofStates(next)
	default:
		return ls.afterJoint(l, level)
	}
}

// afterJoint remembers its answers, since the routes from the exchanges of a chain share their ends.
func (ls *languages) afterJoint(l *language, level string) *language {
	next := ls.steps[reading{l, level}]
	if next != nil {
		return next
	}
	ls.logic.budget.spend(stepCost)
	next = ls.after(l.left, level)
	if next != ls.deciding(l.form) {
		next = ls.join(l.form, next, ls.after(l.right, level))
	}
	ls.steps[reading{l, level}] = next
	return next
}

// atEnd is what the headers must meet for the key of no more words to be in l.
func (ls *languages) atEnd(l *language) condition {
	if l.endsKnown || l.fewest > 0 {
		return l.ends
	}
	ends := never
	switch l.form {
	case automaton:
		for _, s := range l.states {
			ends = ls.logic.or(ends, s.accepts)
		}
	case complement:
		ends = ls.logic.not(ls.atEnd(l.left))
	default:
		ends = ls.joinConditions(l.form, ls.atEnd(l.left), ls.atEnd(l.right))
	}
	l.ends, l.endsKnown = ends, true
	return ends
}

// reader is a state of a language that tells some next levels from others.
type reader struct {
	*state
	// helps is set if the language can gain from the state accepting, and hinders if it can lose.
	helps, hinders bool
}

// readersOf lists them in the order of their ids.
func (ls *languages) readersOf(l *language) []reader {
	if l.listed {
		return l.readers
	}
	var readers []reader
	switch l.form {
	case constant:
	case automaton:
		for _, s := range l.states {
			if s.namesLevels() {
				readers = append(readers, reader{state: s, helps: true})
			}
		}
	case complement:
		for _, r := range ls.readersOf(l.left) {
			readers = append(readers, reader{state: r.state, helps: r.hinders, hinders: r.helps})
		}
	default:
		readers = mergeReaders(ls.readersOf(l.left), ls.readersOf(l.right))
	}
	ls.logic.budget.spend(len(readers) / 2)
	l.readers, l.listed = readers, true
	return readers
}

func mergeReaders(a, b []reader) []reader {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	merged := make([]reader, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch x, y := a[0], b[0]; {
		case x.id < y.id:
			merged, a = append(merged, x), a[1:]
		case y.id < x.id:
			merged, b = append(merged, y), b[1:]
		default:
			merged = append(merged, reader{x.state, x.helps || y.helps, x.hinders || y.hinders})
			a, b = a[1:], b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
