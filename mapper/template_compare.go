package mapper

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

// SameTopics reports whether both options give every message the same topic. The names of words do not matter.
func (o ExchangeOptions) SameTopics(other ExchangeOptions) bool {
	if o.TopicTemplate == "" || other.TopicTemplate == "" {
		return o.TopicTemplate == other.TopicTemplate
	}
	a, errA := o.Template()
	b, errB := other.Template()
	sameLevel := func(x, y TopicLevel) bool {
		if x.Kind == WordLevel && y.Kind == WordLevel {
			return a.Position(x.Text) == b.Position(y.Text)
		}
		return x == y
	}
	sameKeys := a.Has(KeyLevels) || slices.EqualFunc(a.Key, b.Key, func(x, y KeyWord) bool { return x.Text == y.Text })
	return errA == nil && errB == nil && sameKeys && slices.EqualFunc(a.Levels, b.Levels, sameLevel)
}

// MayMatch reports whether a subscription matches some topic of AllTopics.
func (x *ExchangePlan) MayMatch(subscription string) bool {
	if !x.HasTopics() {
		return false
	}
	s, shape := topicside.ParseSubscription(subscription), shapeOf(x)
	for i := range min(len(s.Levels), len(shape.levels)) {
		wanted, level := s.Levels[i], shape.levels[i]
		matches := level.Text == wanted.Text || wanted.Prefix && strings.HasPrefix(level.Text, wanted.Text)
		if level.Kind == FixedLevel && !matches {
			return false
		}
	}
	if len(s.Levels) < len(shape.levels) {
		return s.Open
	}
	return shape.open || !s.Open && len(s.Levels) == len(shape.levels)
}
