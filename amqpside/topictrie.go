package amqpside

import (
	"slices"
	"strings"
)

// topicNode is a node in the trie of a topic exchange's binding keys.
type topicNode struct {
	words    map[string]*topicNode
	star     *topicNode
	hash     *topicNode
	isHash   bool
	bindings []int32
}

func (n *topicNode) add(key string, id int32) {
	for _, word := range Words(key) {
		n = n.child(word)
	}
	n.bindings = append(n.bindings, id)
}

func (n *topicNode) child(word string) *topicNode {
	switch word {
	case "*":
		if n.star == nil {
			n.star = new(topicNode)
		}
		return n.star
	case "#":
		if n.hash == nil {
			n.hash = &topicNode{isHash: true}
		}
		return n.hash
	}
	if n.words == nil {
		n.words = map[string]*topicNode{}
	}
	if n.words[word] == nil {
		n.words[word] = new(topicNode)
	}
	return n.words[word]
}

// match follows all live branches in step. Backtracking would take exponential
// time on keys such as "#.a.#.a.#".
func (n *topicNode) match(found []int32, key string) []int32 {
	var buffers [2][8]*topicNode
	live, next := enter(buffers[0][:0], n), buffers[1][:0]
	for more := key != ""; more && len(live) > 0; {
		var word string
		word, key, more = strings.Cut(key, ".")
		for _, node := range live {
			next = enter(enter(next, node.words[word]), node.star)
			if node.isHash {
				next = enter(next, node)
			}
		}
		live, next = next, live[:0]
	}
	for _, node := range live {
		found = append(found, node.bindings...)
	}
	return found
}

// enter adds a node and the "#" nodes after it, which may match no word. Only
// those can be reached twice in one step.
func enter(live []*topicNode, n *topicNode) []*topicNode {
	for ; n != nil && (!n.isHash || !slices.Contains(live, n)); n = n.hash {
		live = append(live, n)
	}
	return live
}
