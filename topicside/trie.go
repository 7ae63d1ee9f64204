package topicside

import (
	"strings"

	"github.com/topicbridge/topicbridge/internal/edges"
)

// trie indexes subscriptions by level. Node 0 and entry 0 stand for none.
type trie struct {
	nodes    []node
	entries  []entry
	levels   edges.Table
	prefixes edges.Table // for "abc*"
}

const root = 1

type node struct {
	star int32
	// here and below start the lists of the subscriptions that end at this node,
	// and that go on with ">".
	here, below            int32
	hasLevels, hasPrefixes bool
}

type entry struct {
	endpoint     int32
	subscription int32
	next         int32
	exception    bool
}

func newTrie() trie { return trie{nodes: make([]node, root+1), entries: make([]entry, 1)} }

func (t *trie) add(s Subscription, e entry) {
	n := int32(root)
	for _, level := range s.Levels {
		switch {
		case !level.Prefix:
			t.nodes[n].hasLevels = true
			n = t.child(&t.levels, n, level.Text)
		case level.Text != "":
			t.nodes[n].hasPrefixes = true
			n = t.child(&t.prefixes, n, level.Text)
		case t.nodes[n].star == 0:
			t.nodes[n].star = int32(len(t.nodes))
			n = t.newNode()
		default:
			n = t.nodes[n].star
		}
	}
	list := &t.nodes[n].here
	if s.Open {
		list = &t.nodes[n].below
	}
	e.next, *list = *list, int32(len(t.entries))
	t.entries = append(t.entries, e)
}

func (t *trie) newNode() int32 {
	t.nodes = append(t.nodes, node{})
	return int32(len(t.nodes) - 1)
}

func (t *trie) child(table *edges.Table, n int32, text string) int32 {
	child := table.Get(n, text)
	if child == 0 {
		child = t.newNode()
		table.Set(n, text, child)
	}
	return child
}

func (t *trie) match(found []entry, topic string) []entry {
	// Wildcards in the first level pass over the broker's own topics.
	first := t.nodes[root]
	if p2p := strings.HasPrefix(topic, "#P2P/"); p2p || strings.HasPrefix(topic, "$") {
		first.star, first.below, first.hasPrefixes = 0, 0, first.hasPrefixes && !p2p
	}

	var buffers [2][8]int32
	live, next := append(buffers[0][:0], root), buffers[1][:0]
	for more := true; more && len(live) > 0; {
		var level string
		level, topic, more = strings.Cut(topic, "/")
		for _, n := range live {
			at := &t.nodes[n]
			if n == root {
				at = &first
			}
			found, next = t.appendList(found, at.below), appendNode(next, at.star)
			if at.hasLevels {
				next = appendNode(next, t.levels.Get(n, level))
			}
			for end := 1; at.hasPrefixes && end <= len(level); end++ {
				next = appendNode(next, t.prefixes.Get(n, level[:end]))
			}
		}
		live, next = next, live[:0]
	}
	for _, n := range live {
		found = t.appendList(found, t.nodes[n].here)
	}
	return found
}

func (t *trie) appendList(found []entry, e int32) []entry {
	for ; e != 0; e = t.entries[e].next {
		found = append(found, t.entries[e])
	}
	return found
}

func appendNode(nodes []int32, n int32) []int32 {
	if n == 0 {
		return nodes
	}
	return append(nodes, n)
}
