package prover

import (
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// topicIndex is a trie of the exchanges' layouts. It rules out those whose fixed
// levels a subscription cannot match.
type topicIndex struct {
	level    string
	fixed    []*topicIndex
	byLevel  map[string]*topicIndex // of fixed
	variable *topicIndex            // a word or a header
	// keyed have all their key's words from here on. within are all that come this far.
	keyed, within []*mapper.ExchangePlan
}

func (n *topicIndex) add(x *mapper.ExchangePlan) {
	if !x.HasTopics() {
		return
	}
	n.within = append(n.within, x)
	for _, level := range x.Layout.Levels {
		if level.Kind == mapper.KeyLevels {
			n.keyed = append(n.keyed, x)
			return
		}
		n = n.child(level)
		n.within = append(n.within, x)
	}
}

func (n *topicIndex) child(level mapper.TopicLevel) *topicIndex {
	if level.Kind != mapper.FixedLevel {
		if n.variable == nil {
			n.variable = new(topicIndex)
		}
		return n.variable
	}
	if n.byLevel == nil {
		n.byLevel = map[string]*topicIndex{}
	}
	if n.byLevel[level.Text] == nil {
		n.byLevel[level.Text] = &topicIndex{level: level.Text}
		n.fixed = append(n.fixed, n.byLevel[level.Text])
	}
	return n.byLevel[level.Text]
}

// candidates appends the exchanges whose topics may start with levels that pass the tests.
func (n *topicIndex) candidates(found []*mapper.ExchangePlan, tests []topicside.Level) []*mapper.ExchangePlan {
	if n == nil {
		return found
	}
	if len(tests) == 0 {
		return append(found, n.within...)
	}
	test, rest := tests[0], tests[1:]
	found = append(found, n.keyed...)
	found = n.variable.candidates(found, rest)
	if !test.Prefix {
		return n.byLevel[test.Text].candidates(found, rest)
	}
	for _, child := range n.fixed {
		if passes(child.level, test) {
			found = child.candidates(found, rest)
		}
	}
	return found
}

// passes reports whether a level of a topic matches one of a subscription.
func passes(level string, test topicside.Level) bool {
	return level == test.Text || test.Prefix && strings.HasPrefix(level, test.Text)
}
