package amqpside

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/edges"
)

// keyTrie holds the binding keys of all direct and topic exchanges, each
// exchange under a root of its own. Node 0 stands for none.
type keyTrie struct {
	nodes []keyNode
	words edges.Table
	more  [][]int32 // the bindings of a node after its first
}

type keyNode struct {
	star, hash int32
	binding    int32 // the first that ends here, plus one
	more       int32 // index in keyTrie.more, plus one
	isHash     bool
	hasWords   bool
}

// reserve starts the trie, with room for the nodes that so many bindings usually take.
func (t *keyTrie) reserve(bindings int) {
	t.nodes = make([]keyNode, 1, 1+2*bindings)
	t.words.Reserve(bindings)
}

func (t *keyTrie) newNode() int32 {
	t.nodes = append(t.nodes, keyNode{})
	return int32(len(t.nodes) - 1)
}

func (t *keyTrie) addDirect(root int32, key string, id int32) { t.end(t.literal(root, key), id) }

func (t *keyTrie) addTopic(n int32, key string, id int32) {
	for _, word := range Words(key) {
		switch word {
		case "*":
			if t.nodes[n].star == 0 {
				child := t.newNode()
				t.nodes[n].star = child
			}
			n = t.nodes[n].star
		case "#":
			if t.nodes[n].hash == 0 {
				child := t.newNode()
				t.nodes[n].hash, t.nodes[child].isHash = child, true
			}
			n = t.nodes[n].hash
		default:
			n = t.literal(n, word)
		}
	}
	t.end(n, id)
}

func (t *keyTrie) literal(n int32, word string) int32 {
	child := t.words.Get(n, word)
	if child == 0 {
		child = t.newNode()
		t.words.Set(n, word, child)
		t.nodes[n].hasWords = true
	}
	return child
}

func (t *keyTrie) end(n, id int32) {
	switch node := &t.nodes[n]; {
	case node.binding == 0:
		node.binding = id + 1
	case node.more == 0:
		t.more = append(t.more, []int32{id})
		node.more = int32(len(t.more))
	default:
		t.more[node.more-1] = append(t.more[node.more-1], id)
	}
}

func (t *keyTrie) appendBindings(found []int32, n int32) []int32 {
	node := &t.nodes[n]
	if node.binding != 0 {
		found = append(found, node.binding-1)
	}
	if node.more != 0 {
		found = append(found, t.more[node.more-1]...)
	}
	return found
}

func (t *keyTrie) matchDirect(found []int32, root int32, key string) []int32 {
	return t.appendBindings(found, t.words.Get(root, key))
}

// matchTopic follows all live branches in step. Backtracking would take
// exponential time on keys such as "#.a.#.a.#".
func (t *keyTrie) matchTopic(found []int32, root int32, key string) []int32 {
	var buffers [2][8]int32
	live, next := t.enter(buffers[0][:0], root), buffers[1][:0]
	for more := key != ""; more && len(live) > 0; {
		var word string
		word, key, more = strings.Cut(key, ".")
		for _, n := range live {
			node := &t.nodes[n]
			if next = t.enter(next, node.star); node.hasWords {
				next = t.enter(next, t.words.Get(n, word))
			}
			if node.isHash {
				next = t.enter(next, n)
			}
		}
		live, next = next, live[:0]
	}
	for _, n := range live {
		found = t.appendBindings(found, n)
	}
	return found
}

// enter adds a node and the "#" nodes after it, which may match no word. Only
// those can be reached twice in one step.
func (t *keyTrie) enter(live []int32, n int32) []int32 {
	for ; n != 0 && (!t.nodes[n].isHash || !slices.Contains(live, n)); n = t.nodes[n].hash {
		live = append(live, n)
	}
	return live
}
