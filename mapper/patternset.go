package mapper

import (
	"cmp"
	"maps"
	"slices"
)

// patternSet is a trie of patterns, each filed under a number of the caller's.
type patternSet struct {
	word string
	// first starts the list of the node's children, which goes on by their next.
	first, next *patternSet
	// byWord holds them too, once they are too many to search. Few nodes have so many.
	byWord map[string]*patternSet
	ids    []int
}

func newPatternSet(patterns []pattern) *patternSet {
	s := new(patternSet)
	for i, p := range patterns {
		s.add(p, i)
	}
	return s
}

func (s *patternSet) add(p pattern, id int) {
	end := s.node(p)
	end.ids = append(end.ids, id)
}

func (s *patternSet) remove(p pattern) { s.node(p).ids = nil }

func (s *patternSet) node(p pattern) *patternSet {
	for _, word := range p {
		next := s.child(word)
		if next == nil {
			next = s.addChild(word)
		}
		s = next
	}
	return s
}

func (s *patternSet) child(word string) *patternSet {
	if s.byWord != nil {
		return s.byWord[word]
	}
	child := s.first
	for child != nil && child.word != word {
		child = child.next
	}
	return child
}

func (s *patternSet) addChild(word string) *patternSet {
	s.first = &patternSet{word: word, next: s.first}
	if s.byWord != nil {
		s.byWord[word] = s.first
	} else if s.isCrowded() {
		s.byWord = maps.Collect(s.children)
	}
	return s.first
}

func (s *patternSet) isCrowded() bool {
	const searchable = 8
	count := 0
	for range s.children {
		count++
	}
	return count > searchable
}

func (s *patternSet) children(yield func(string, *patternSet) bool) {
	for child := s.first; child != nil; child = child.next {
		if !yield(child.word, child) {
			return
		}
	}
}

func (s *patternSet) ends() bool { return s != nil && len(s.ids) > 0 }

// covers reports whether the set's patterns together match every key of p. Out
// of budget it says no, which is the safe answer for every caller.
func (s *patternSet) covers(p pattern, b *budget) bool {
	live, next := append(make([]*patternSet, 0, 8), s), make([]*patternSet, 0, 8)
	for i := 0; len(live) > 0 && b.spend(len(live)); {
		if i == len(p) {
			return slices.ContainsFunc(live, (*patternSet).ends)
		}
		for _, n := range live {
			if n.child(moreWords).ends() {
				return true
			}
			if child := n.child(oneWord); child != nil {
				next = append(next, child)
			}
			if child := n.child(p[i]); child != nil && p[i] != oneWord && p[i] != moreWords {
				next = append(next, child)
			}
		}
		live, next = next, live[:0]
		if p[i] != moreWords {
			i++
		} else if !slices.ContainsFunc(live, (*patternSet).ends) { // a key may stop after any word
			return false
		}
	}
	return false
}

// overlapping appends the numbers of the patterns that share a key with p, in
// no order. It charges the nodes it looks at to the budget.
func (s *patternSet) overlapping(ids []int, p pattern, b *budget) []int {
	if s == nil || !b.spend(1) {
		return ids
	}
	if len(p) == 0 {
		return append(ids, s.ids...)
	}
	if open := s.child(moreWords); open != nil {
		ids = append(ids, open.ids...)
	}
	if p[0] != oneWord && p[0] != moreWords {
		return s.child(oneWord).overlapping(s.child(p[0]).overlapping(ids, p[1:], b), p[1:], b)
	}
	for word, child := range s.children {
		if word == moreWords {
			continue
		}
		ids = child.overlapping(ids, p[1:], b)
		if p[0] == moreWords {
			ids = child.overlapping(ids, p, b)
		}
	}
	return ids
}

// minimise returns patterns for the same keys, none covered by the others.
func minimise(patterns []pattern, b *budget) []pattern {
	if len(patterns) < 2 || !b.spend(8*len(patterns)) {
		return patterns
	}
	set := newPatternSet(patterns)
	patterns = slices.Clone(patterns)
	for i, p := range patterns {
		// "a/*/>" and "a/*" are "a/>".
		for p.open() && len(p) > 1 && p[len(p)-2] == oneWord && set.covers(p[:len(p)-1], b) {
			set.remove(p)
			p = p[:len(p)-2].with(moreWords)
			set.add(p, i)
		}
		patterns[i] = p
	}
	slices.SortFunc(patterns, comparePatterns)
	patterns = slices.CompactFunc(patterns, slices.Equal)

	// Longest first, so that a wide pattern is never given up for several narrow ones.
	kept := make([]pattern, 0, len(patterns))
	for i, p := range slices.Backward(patterns) {
		set.remove(p)
		if !set.covers(p, b) {
			set.add(p, i)
			kept = append(kept, p)
		}
	}
	slices.Reverse(kept)
	return kept
}

func comparePatterns(a, b pattern) int {
	closed := func(p pattern) int {
		if p.open() {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(closed(a), closed(b)), slices.Compare(a, b))
}
