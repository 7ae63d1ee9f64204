package mapper

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// pattern is a set of routing keys that one subscription can express: encoded
// words and oneWord, perhaps ending in moreWords. A view may put headers before them.
type pattern []string

// Encoding escapes both characters, so no word can be taken for a wildcard.
const (
	oneWord   = "*"
	moreWords = ">"
)

// allKeys is the empty key and every other.
var allKeys = []pattern{{}, {moreWords}}

func (p pattern) open() bool { return len(p) > 0 && p[len(p)-1] == moreWords }

func (p pattern) with(words ...string) pattern { return append(slices.Clip(p), words...) }

func (p pattern) withAnyWords(n int) pattern { return p.with(slices.Repeat([]string{oneWord}, n)...) }

// replacing returns a copy that has other words from a place on.
func (p pattern) replacing(place int, words ...string) pattern {
	changed := slices.Clone(p)
	copy(changed[place:], words)
	return changed
}

// impossible is true of one empty word: that key is the empty key, of no words.
func (p pattern) impossible() bool {
	last := len(p) - 1
	return last >= 0 && p[last] == emptyWord && (last == 0 || p[last-1] == keyStart)
}

// includes reports whether p has every key of the other.
func (p pattern) includes(other pattern) bool {
	for i, word := range other {
		switch {
		case i == len(p):
			return false
		case p[i] == moreWords:
			return true
		case word == moreWords || p[i] != oneWord && p[i] != word:
			return false
		}
	}
	return len(p) == len(other)
}

// intersect may return one of its arguments: patterns are shared, and never changed.
func intersect(a, b pattern) (pattern, bool) {
	switch {
	case a.includes(b):
		return b, true
	case b.includes(a):
		return a, true
	case !overlap(a, b):
		return nil, false
	}
	both := make(pattern, 0, max(len(a), len(b)))
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == moreWords:
			return append(both, b[i:]...), true
		case b[i] == moreWords:
			return append(both, a[i:]...), true
		case a[i] == oneWord:
			both = append(both, b[i])
		default:
			both = append(both, a[i])
		}
	}
	return both, true
}

func overlap(a, b pattern) bool {
	for i := range min(len(a), len(b)) {
		if a[i] == moreWords || b[i] == moreWords {
			return true
		}
		if a[i] != b[i] && a[i] != oneWord && b[i] != oneWord {
			return false
		}
	}
	return len(a) == len(b)
}

func literalPattern(key string) pattern {
	words := amqpside.Words(key)
	for i, word := range words {
		words[i] = EncodeLevel(word)
	}
	return words
}

// coverage tells how much of a binding key its patterns match.
type coverage uint8

const (
	coversAll       coverage = iota
	coversShortKeys          // all its keys of up to the bound in words
	coversSome
)

// maxExpansion bounds the patterns of one binding key, which grow as the bound
// to the power of the number of "#" in it.
const maxExpansion = 4096

// topicPatterns turns a topic binding key into patterns that match none but its keys.
func topicPatterns(key string, maxWords int) ([]pattern, coverage) {
	pieces, trailingHash := splitAtHashes(key)
	if len(pieces) == 1 {
		return withTail(nil, pieces[0], trailingHash), coversAll
	}
	slack := maxWords
	for _, piece := range pieces {
		slack -= len(piece)
	}
	var patterns []pattern
	var expand func(head pattern, rest []pattern, slack int)
	expand = func(head pattern, rest []pattern, slack int) {
		if len(rest) == 0 {
			patterns = withTail(patterns, head, trailingHash && slack > 0)
			return
		}
		for n := 0; n <= slack && len(patterns) < maxExpansion; n++ {
			expand(head.withAnyWords(n).with(rest[0]...), rest[1:], slack-n)
		}
	}
	expand(pieces[0], pieces[1:], slack)
	if len(patterns) >= maxExpansion {
		return patterns, coversSome
	}
	return patterns, coversShortKeys
}

// splitAtHashes cuts a binding key at each "#" that comes before a literal.
// Within a run of wildcards order does not matter, and one "#" is as good as many.
func splitAtHashes(key string) (pieces []pattern, trailingHash bool) {
	words := amqpside.Words(key)
	piece := pattern(words[:0]) // it never overtakes the word that is being read
	for _, word := range words {
		switch {
		case word == "#":
			trailingHash = true
		case word == "*":
			piece = append(piece, oneWord)
		case trailingHash:
			pieces, piece, trailingHash = append(pieces, piece), pattern{EncodeLevel(word)}, false
		default:
			piece = append(piece, EncodeLevel(word))
		}
	}
	return append(pieces, piece), trailingHash
}

// withTail appends head, followed by any number of words if open is set.
func withTail(patterns []pattern, head pattern, open bool) []pattern {
	switch last := len(head) - 1; {
	case !open:
		return append(patterns, head)
	case last >= 0 && head[last] == oneWord:
		return append(patterns, head[:last].with(moreWords))
	default:
		return append(patterns, head, head.with(moreWords))
	}
}
