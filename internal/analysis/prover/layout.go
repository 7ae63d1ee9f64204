package prover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// filter is what a subscription asks of the messages to one exchange.
type filter struct {
	key     []step
	headers []levelTest
}

// levelTest is what a subscription asks of the level that a header fills.
type levelTest struct {
	header string
	topicside.Level
}

// filterOf lays a subscription over the exchange's layout. It reports false if no topic can match.
func filterOf(s topicside.Subscription, x *mapper.ExchangePlan) (f filter, ok bool) {
	levels := x.Layout.Levels
	if x.Keyed {
		levels = levels[:len(levels)-1]
	}
	tests := s.Levels[:min(len(levels), len(s.Levels))]
	f.key, ok = keyPattern(s, x, len(levels))
	if !ok {
		return filter{}, false
	}
	for i, test := range tests {
		switch level := levels[i]; level.Kind {
		case mapper.FixedLevel:
			if !passes(level.Text, test) {
				return filter{}, false
			}
		case mapper.WordLevel:
			f.key[x.Layout.Position(level.Text)].Level = test
		case mapper.HeaderLevel:
			f.headers = append(f.headers, levelTest{level.Text, test})
		case mapper.KeyLevels:
		}
	}
	return f, true
}

// keyPattern is the keys whose topics are as deep as s asks, and have the words that it
// asks of {key}. The layout has so many levels besides {key}.
func keyPattern(s topicside.Subscription, x *mapper.ExchangePlan, depth int) (pattern []step, ok bool) {
	if x.Keyed && len(s.Levels) >= depth {
		pattern = make([]step, 0, len(s.Levels)-depth+2)
		for _, level := range s.Levels[depth:] {
			pattern = append(pattern, step{Level: level})
		}
		if s.Open {
			pattern = append(pattern, anyLevel, anyLevels)
		}
		return pattern, true
	}
	ok = len(s.Levels) == depth
	if s.Open {
		ok = len(s.Levels) < depth
	}
	if x.Templated() && !x.Keyed { // other keys have no topic
		return promisedSteps(x.Layout.Key), ok
	}
	return []step{anyLevels}, ok
}

// reservedStarts are escaped where they would start a topic. So no topic starts with $,
// and Solace's rule that wildcards pass over those that do never applies.
const reservedStarts = "#_$!"

// unescapeStart is for a layout that starts with a word, whose step in the pattern tests
// the first level of a topic. It returns the patterns that make the same test of the word itself.
func unescapeStart(pattern []step, layout mapper.Template) (patterns [][]step) {
	position := layout.Position(layout.Levels[0].Text)
	test := pattern[position].Level
	if strings.IndexAny(test.Text, reservedStarts) != 0 { // or else no topic passes
		patterns = append(patterns, pattern)
	}
	if !strings.HasPrefix(test.Text, "%") {
		return patterns
	}
	for _, reserved := range reservedStarts {
		escape := fmt.Sprintf("%%%02X", reserved)
		if strings.HasPrefix(test.Text, escape) || passes(escape, test) {
			unescaped := slices.Clone(pattern)
			unescaped[position].Text = string(reserved) + test.Text[min(len(escape), len(test.Text)):]
			patterns = append(patterns, unescaped)
		}
	}
	return patterns
}
