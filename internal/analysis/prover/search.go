package prover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// solver builds automata and formulas, and searches them. Those of one solver can be joined.
type solver struct {
	*headerSpace
	languages *languages
	states    int32
	byFuture  map[string]*state // the states of the links

	// Each search takes over the memory of the last.
	positions []position
	moves     []transition
	seen      map[place]bool
}

func newSolver() *solver {
	l := newLogic(new(budget))
	return &solver{headerSpace: &headerSpace{logic: l, named: map[string]*header{}}, languages: newLanguages(l), byFuture: map[string]*state{}}
}

// question asks for a message to an exchange that the anchor accepts and that is
// in the goal. One way through the anchor is enough, so the search follows each
// by itself instead of every combination of them.
type question struct {
	exchange *mapper.ExchangePlan
	anchor   *state
	goal     *language
}

// place is what is left of a question after some key.
type place struct {
	anchor *state
	goal   *language
	due    int // the words that a promised key has yet to have
}

// position is a place, and the first key that led there.
type position struct {
	place
	parent int
	level  string
	length int
}

// writable is false of the key of one empty word: that is the key of no words.
func (at position) writable() bool { return at.length != 1 || at.level != emptyLevel }

var emptyLevel = mapper.EncodeLevel("")

// finding is a message that answers a question.
type finding struct {
	amqpside.Message
	words int
}

// shortest keeps the best answer so far: that with the fewest words, then headers.
type shortest struct{ *finding }

func (s *shortest) offer(f *finding) {
	if s.finding == nil || f.words < s.words || f.words == s.words && len(f.Headers) < len(s.Headers) {
		s.finding = f
	}
}

// mostWords is the longest key to the exchange that could be a better answer.
func (s *shortest) mostWords(exchange *mapper.ExchangePlan) int {
	most := cmp.Or(len(promisedKey(exchange)), exchange.MaxKeyWords, noKey-1)
	switch {
	case s.finding == nil:
		return most
	case len(s.Headers) == 0:
		return min(most, s.words-1)
	default:
		return min(most, s.words)
	}
}

// search tries the keys that keep the exchange's promise, breadth first, and offers
// best those that answer the question.
func (p *solver) search(q question, best *shortest) {
	key := promisedKey(q.exchange)
	hopeless := func(at position) bool {
		return max(int(at.anchor.fewest), int(at.goal.fewest), at.due) > best.mostWords(q.exchange)-at.length
	}
	p.positions = append(p.positions[:0], position{place: place{q.anchor, q.goal, len(key)}})
	p.seen = emptied(p.seen)
	for i := 0; i < len(p.positions); i++ {
		p.budget.spend(1)
		at := p.positions[i]
		if hopeless(at) {
			continue
		}
		if holds := p.evaluate(at); holds != never {
			best.offer(p.message(q.exchange, p.positions, i, holds))
		}
		if at.due > 0 && key[at.length].Name == "" {
			p.moves = at.anchor.movesBy(p.moves[:0], mapper.EncodeLevel(key[at.length].Text))
		} else {
			p.moves = p.movesWorthTrying(p.moves[:0], at.place)
		}
		for _, move := range p.moves {
			p.budget.spend(2)
			next := position{place{move.to, p.languages.after(at.goal, move.level), max(0, at.due-1)}, i, move.level, at.length + 1}
			if hopeless(next) || p.seen[next.place] {
				continue
			}
			p.seen[next.place] = next.writable() // otherwise it stands for no other key
			p.positions = append(p.positions, next)
		}
	}
}

// evaluate gives what the headers must meet for the position's key to be an answer.
func (p *solver) evaluate(at position) condition {
	anchored := at.anchor.accepts
	if at.anchor.skip != nil {
		anchored = p.or(anchored, at.anchor.skip.accepts)
	}
	if anchored == never || at.due > 0 || !at.writable() {
		return never
	}
	return p.and(anchored, p.languages.atEnd(at.goal))
}

func (p *solver) message(exchange *mapper.ExchangePlan, positions []position, i int, headers condition) *finding {
	words := make([]string, positions[i].length)
	for ; i > 0; i = positions[i].parent {
		words[positions[i].length-1] = mapper.DecodeLevel(positions[i].level)
	}
	return &finding{amqpside.Message{Exchange: exchange.Name, RoutingKey: strings.Join(words, "."), Headers: p.example(headers)}, len(words)}
}

// movesWorthTrying picks a finite set of next levels that is as good as all of
// them, each with the state that it takes the anchor to.
func (p *solver) movesWorthTrying(moves []transition, at place) []transition {
	for s := at.anchor; s != nil; s = s.skip {
		if s.loops {
			moves = p.appendWildcard(moves, transition{to: s}, at.goal)
		}
		for _, prefix := range s.prefixes {
			moves = p.appendWildcard(moves, prefix, at.goal)
		}
		for _, literal := range s.literals {
			if isLevel(literal.level) {
				moves = append(moves, literal)
			}
		}
	}
	return moves
}

// appendWildcard adds the levels worth trying among those with a prefix. A level
// that no helping state names is no better than a fresh one with the same
// prefixes, which keeps fewer hindering states alive.
func (p *solver) appendWildcard(moves []transition, wildcard transition, goal *language) []transition {
	readers := p.languages.readersOf(goal)
	moves = p.appendFresh(moves, wildcard, readers)
	for _, r := range readers {
		if !r.helps {
			continue
		}
		p.budget.spend((len(r.literals) + len(r.prefixes)) / 4)
		for _, literal := range r.literals {
			if strings.HasPrefix(literal.level, wildcard.level) && isLevel(literal.level) {
				moves = append(moves, transition{literal.level, wildcard.to})
			}
		}
		for _, prefix := range r.prefixes {
			if strings.HasPrefix(prefix.level, wildcard.level) && prefix.level != wildcard.level {
				moves = p.appendFresh(moves, transition{prefix.level, wildcard.to}, readers)
			}
		}
	}
	return moves
}

// isLevel reports whether some word of a routing key is encoded so.
func isLevel(level string) bool {
	if !strings.ContainsFunc(level, func(r rune) bool { return r <= '/' || r == '>' || r > '~' }) {
		return level != ""
	}
	return !strings.Contains(level, ".") && mapper.EncodeLevel(mapper.DecodeLevel(level)) == level
}

// appendFresh adds levels that start with the prefix and are otherwise unknown
// to the readers.
func (p *solver) appendFresh(moves []transition, wildcard transition, readers []reader) []transition {
	if wildcard.level == emptyLevel {
		moves = append(moves, transition{emptyLevel, wildcard.to})
	}
	for _, stem := range finishEscape(wildcard.level) {
		for r := 'a'; ; r = nextLetter(r) {
			p.budget.spend(len(readers))
			level := stem + string(r)
			named := func(s reader) bool { return s.literal(level) != nil || find(s.prefixes, level) != nil }
			if !slices.ContainsFunc(readers, named) {
				if isLevel(level) {
					moves = append(moves, transition{level, wildcard.to})
				}
				break
			}
		}
	}
	return moves
}

// finishEscape returns the prefix or, if it stops inside an escape, every way to finish that.
func finishEscape(prefix string) []string {
	open := len(prefix) - strings.LastIndexByte(prefix, '%')
	if open > min(2, len(prefix)) {
		return []string{prefix}
	}
	var stems []string
	for b := range 256 {
		if stem := fmt.Sprintf("%s%%%02X", prefix[:len(prefix)-open], b); strings.HasPrefix(stem, prefix) {
			stems = append(stems, stem)
		}
	}
	return stems
}

// nextLetter goes on from z to scripts with letters to spare.
func nextLetter(r rune) rune {
	const firstHan = '\u4e00'
	if r == 'z' {
		return firstHan
	}
	return r + 1
}
