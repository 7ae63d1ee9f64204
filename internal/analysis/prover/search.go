package prover

import (
	"cmp"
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
