package prover

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// track is one automaton of a product.
type track struct {
	start *state
	// helps is set if the goal can only gain from the automaton accepting, and
	// clear if it can only lose.
	helps bool
}

// product is a question: is there a message for which goal holds, given what
// each track accepts? Track 0 is the anchor, a single pattern that must match.
type product struct {
	tracks []track
	goal   func(accepts []condition) condition
}

func (x *product) add(start *state, helps bool) int {
	x.tracks = append(x.tracks, track{start, helps})
	return len(x.tracks) - 1
}

// thread is a live state of one track.
type thread struct {
	*state
	track int32
}

// position is where all the tracks stand after some key.
type position struct {
	threads []thread // by track
	parent  int
	level   string
	length  int
}

// finding is a message that answers a question.
type finding struct {
	amqpside.Message
	words int
}

func (f *finding) shorterThan(other *finding) bool {
	return other == nil || f.words < other.words || f.words == other.words && len(f.Headers) < len(other.Headers)
}

// search explores the product breadth first. It returns the shorter of best and
// the shortest message to the exchange that meets the goal.
func (p *prover) search(x *product, exchange *mapper.ExchangePlan, best *finding) *finding {
	p.budget.spend(len(x.tracks))
	var threads []thread
	for i, t := range x.tracks {
		threads = enter(threads, t.start, int32(i))
	}
	positions := []position{{threads: threads}}
	seen := map[string]bool{}
	accepts := make([]condition, len(x.tracks))
	var levels []string
	for i := 0; i < len(positions); i++ {
		at := positions[i]
		if best != nil && at.length > best.words {
			break
		}
		// A key of one empty word cannot be written: that is the key of no words.
		if writable := at.length != 1 || at.level != emptyLevel; writable {
			if holds := p.evaluate(x, at.threads, accepts); holds != never {
				if found := p.message(exchange, positions, i, holds); found.shorterThan(best) {
					best = found
				}
			}
		}
		if exchange.MaxKeyWords > 0 && at.length == exchange.MaxKeyWords {
			continue
		}
		levels = p.levelsWorthTrying(levels[:0], x, at.threads)
		for _, level := range levels {
			next := position{p.advance(at.threads, level), i, level, at.length + 1}
			if len(next.threads) == 0 || next.threads[0].track != 0 {
				continue
			}
			if id := identity(next); !seen[id] {
				seen[id], positions = true, append(positions, next)
			}
		}
	}
	return best
}

var emptyLevel = mapper.EncodeLevel("")

func (p *prover) evaluate(x *product, threads []thread, accepts []condition) condition {
	p.budget.spend(1 + len(accepts)/8)
	clear(accepts)
	for _, t := range threads {
		accepts[t.track] = p.or(accepts[t.track], t.accepts)
		if t.track > 0 && accepts[0] == never {
			break
		}
	}
	if accepts[0] == never {
		return never
	}
	return p.and(accepts[0], x.goal(accepts))
}

func (p *prover) message(exchange *mapper.ExchangePlan, positions []position, i int, headers condition) *finding {
	words := make([]string, positions[i].length)
	for ; i > 0; i = positions[i].parent {
		words[positions[i].length-1] = mapper.DecodeLevel(positions[i].level)
	}
	return &finding{amqpside.Message{Exchange: exchange.Name, RoutingKey: strings.Join(words, "."), Headers: p.example(headers)}, len(words)}
}

func enter(threads []thread, s *state, track int32) []thread {
	for ; s != nil; s = s.skip {
		threads = append(threads, thread{s, track})
	}
	return threads
}

func (p *prover) advance(threads []thread, level string) []thread {
	p.budget.spend(4 + 2*len(threads))
	next := make([]thread, 0, len(threads)+1)
	for _, t := range threads {
		next = enter(next, t.literal(level), t.track)
		p.budget.spend(len(t.prefixes) / 8)
		for _, prefix := range t.prefixes {
			if strings.HasPrefix(level, prefix.level) {
				next = enter(next, prefix.to, t.track)
			}
		}
		if t.loops {
			next = append(next, t)
		}
	}
	slices.SortFunc(next, func(a, b thread) int {
		if a.track != b.track {
			return int(a.track - b.track)
		}
		return int(a.id - b.id)
	})
	return slices.Compact(next)
}

func identity(at position) string {
	id := make([]byte, 0, 64)
	if at.length == 1 && at.level == emptyLevel {
		id = append(id, 0) // it was not evaluated, so it stands for no other key
	}
	for _, t := range at.threads {
		id = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(id, uint32(t.track)), uint32(t.id))
	}
	return string(id)
}

// levelsWorthTrying picks a finite set of next levels that is as good as all
// of them. A level that no helping track names is no better than a fresh one
// with the same prefixes, which keeps fewer hindering states alive.
func (p *prover) levelsWorthTrying(levels []string, x *product, threads []thread) []string {
	anchorIsOpen := slices.ContainsFunc(threads, func(t thread) bool { return t.track == 0 && (t.loops || len(t.prefixes) > 0) })
	if anchorIsOpen {
		levels = p.appendFresh(levels, "", threads)
	}
	for _, t := range threads {
		if t.track > 0 && !anchorIsOpen {
			break
		}
		if !x.tracks[t.track].helps {
			continue
		}
		for _, literal := range t.literals {
			if isLevel(literal.level) {
				levels = append(levels, literal.level)
			}
		}
		for _, prefix := range t.prefixes {
			if prefix.level != "" {
				levels = p.appendFresh(levels, prefix.level, threads)
			}
		}
	}
	return levels
}

// isLevel reports whether some word of a routing key is encoded so.
func isLevel(level string) bool {
	if !strings.ContainsFunc(level, func(r rune) bool { return r <= '/' || r == '>' || r > '~' }) {
		return level != ""
	}
	return !strings.Contains(level, ".") && mapper.EncodeLevel(mapper.DecodeLevel(level)) == level
}

// appendFresh adds levels that start with the prefix and are otherwise unknown
// to the threads. A prefix that stops inside an escape is finished in every way.
func (p *prover) appendFresh(levels []string, prefix string, threads []thread) []string {
	stems := []string{prefix}
	if open := len(prefix) - strings.LastIndexByte(prefix, '%'); open <= min(2, len(prefix)) {
		stems = nil
		for b := range 256 {
			if stem := fmt.Sprintf("%s%%%02X", prefix[:len(prefix)-open], b); strings.HasPrefix(stem, prefix) {
				stems = append(stems, stem)
			}
		}
		if prefix == emptyLevel {
			levels = append(levels, emptyLevel)
		}
	}
	for _, stem := range stems {
		for r := 'a'; ; r = nextLetter(r) {
			p.budget.spend(len(threads))
			level := stem + string(r)
			named := func(t thread) bool { return t.literal(level) != nil || find(t.prefixes, level) != nil }
			if !slices.ContainsFunc(threads, named) {
				if isLevel(level) {
					levels = append(levels, level)
				}
				break
			}
		}
	}
	return levels
}

// nextLetter goes on from z to scripts with letters to spare.
func nextLetter(r rune) rune {
	const firstHan = '\u4e00'
	if r == 'z' {
		return firstHan
	}
	return r + 1
}
