package prover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
)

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
