// Package edges holds the labelled edges of a trie in one flat hash table.
//
// With a Go map in each node, a step down a large trie costs about five cache
// misses. Here it costs one.
package edges

import (
	"hash/maphash"
	"math/bits"
	"strings"
)

// Table maps a node and a word to a child node. Nodes are positive numbers. The
// zero value is empty and ready to use.
type Table struct {
	slots []slot // open addressing, at most half full
	used  int
	// long holds the words that do not fit a slot.
	long map[longKey]int32
}

type key struct {
	parent int32
	length uint8
	word   [23]byte
}

type slot struct {
	key
	child int32 // 0 if the slot is free
}

type longKey struct {
	parent int32
	word   string
}

var seed = maphash.MakeSeed()

// Get returns the child, or 0 if there is none.
func (t *Table) Get(parent int32, word string) int32 {
	switch {
	case len(word) > len(key{}.word):
		return t.long[longKey{parent, word}]
	case t.used == 0:
		return 0
	default:
		return t.find(parent, word).child
	}
}

// Set adds an edge that is not there yet.
func (t *Table) Set(parent int32, word string, child int32) {
	k := key{parent: parent, length: uint8(len(word))}
	if copy(k.word[:], word) < len(word) {
		if t.long == nil {
			t.long = map[longKey]int32{}
		}
		t.long[longKey{parent, strings.Clone(word)}] = child
		return
	}
	t.Reserve(t.used + 1)
	t.used++
	*t.find(parent, word) = slot{k, child}
}

// Reserve makes room for so many edges in all.
func (t *Table) Reserve(edges int) {
	if 2*edges <= len(t.slots) {
		return
	}
	old := t.slots
	t.slots = make([]slot, max(16, 1<<bits.Len(uint(2*edges-1))))
	for _, s := range old {
		if s.child != 0 {
			*t.find(s.parent, string(s.word[:s.length])) = s
		}
	}
}

// find returns the edge's slot, or the free one where it belongs.
func (t *Table) find(parent int32, word string) *slot {
	const golden = 0x9e3779b97f4a7c15
	for i := maphash.String(seed, word) + uint64(parent)*golden>>32; ; i++ {
		s := &t.slots[i&uint64(len(t.slots)-1)]
		if s.child == 0 || s.parent == parent && string(s.word[:s.length]) == word {
			return s
		}
	}
}
