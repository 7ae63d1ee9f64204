package topic

import (
	"slices"
	"strings"
)

// Index finds the subscribers of a topic. The zero value is empty. It is not
// safe for concurrent use.
type Index[T comparable] struct {
	root node[T]
}

// node stands for the subscription levels that lead to it.
type node[T comparable] struct {
	literals map[string]*node[T]
	prefixes map[string]*node[T] // "abc*" under "abc", and so "*" under ""
	longest  int                 // no key of prefixes is longer
	here     []T                 // subscribed to exactly these levels
	below    []T                 // subscribed to these levels and then ">"
}

// Add subscribes subscriber. Adding it twice takes removing it twice.
func (x *Index[T]) Add(subscription string, subscriber T) {
	x.root.edit(strings.Split(subscription, "/"), func(subscribers []T) []T {
		return append(subscribers, subscriber)
	})
}

// Remove undoes one Add.
func (x *Index[T]) Remove(subscription string, subscriber T) {
	x.root.edit(strings.Split(subscription, "/"), func(subscribers []T) []T {
		if i := slices.Index(subscribers, subscriber); i >= 0 {
			return slices.Delete(subscribers, i, i+1)
		}
		return subscribers
	})
}

// AppendMatches appends to found a subscriber for each subscription that matches topic.
func (x *Index[T]) AppendMatches(found []T, topic string) []T {
	// A wildcard in the first level must spell out this many bytes of the topic.
	spelled := 0
	switch {
	case strings.HasPrefix(topic, "$"):
		spelled = 1
	case topic == "#P2P" || strings.HasPrefix(topic, "#P2P/"):
		spelled = len("#P2P") + 1 // more than the level has: no wildcard will do
	}
	return x.root.match(found, topic, spelled)
}

func (n *node[T]) match(found []T, topic string, spelled int) []T {
	if spelled == 0 {
		found = append(found, n.below...)
	}
	level, rest, more := strings.Cut(topic, "/")
	found = n.literals[level].enter(found, rest, more)
	for length := spelled; length <= min(len(level), n.longest); length++ {
		found = n.prefixes[level[:length]].enter(found, rest, more)
	}
	return found
}

func (n *node[T]) enter(found []T, rest string, more bool) []T {
	switch {
	case n == nil:
		return found
	case more:
		return n.match(found, rest, 0)
	default:
		return append(found, n.here...)
	}
}

// edit changes the subscribers of levels, growing and pruning the trie to suit.
func (n *node[T]) edit(levels []string, change func([]T) []T) {
	switch {
	case len(levels) == 0:
		n.here = change(n.here)
		return
	case len(levels) == 1 && levels[0] == ">":
		n.below = change(n.below)
		return
	}
	children := &n.literals
	key, wild := strings.CutSuffix(levels[0], "*")
	if wild {
		children = &n.prefixes
		n.longest = max(n.longest, len(key))
	}
	if *children == nil {
		*children = map[string]*node[T]{}
	}
	child := (*children)[key]
	if child == nil {
		child = &node[T]{}
		(*children)[key] = child
	}
	child.edit(levels[1:], change)
	if child.empty() {
		delete(*children, key)
	}
}

func (n *node[T]) empty() bool {
	return len(n.literals)+len(n.prefixes)+len(n.here)+len(n.below) == 0
}
