package audit

import (
	"cmp"
	"hash/maphash"
)

// memo remembers the latest values by address and id. It keeps hashes, so its size is known.
type memo[V comparable] struct {
	newer, older map[uint64]V
	// overflowed is set once it has forgotten any.
	overflowed bool
}

var memoSeed = maphash.MakeSeed()

func memoKey(address, id string) uint64 { return maphash.Comparable(memoSeed, [2]string{address, id}) }

func (m *memo[V]) put(address, id string, value V) {
	if m.newer == nil || len(m.newer) >= maxRequests {
		m.overflowed = len(m.older) > 0
		m.newer, m.older = map[uint64]V{}, m.newer
	}
	m.newer[memoKey(address, id)] = value
}

func (m *memo[V]) get(address, id string) V {
	key := memoKey(address, id)
	return cmp.Or(m.newer[key], m.older[key])
}

func (m *memo[V]) isEmpty() bool { return m.newer == nil }
