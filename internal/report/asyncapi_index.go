package report

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// channelIndex answers ExchangePlan.MayMatch for all exchanges at once, since a large estate has
// too many to ask each about every subscription. It is a tree with a node for each level of their templates.
type channelIndex struct {
	fixed    map[string]*channelIndex
	variable *channelIndex
	// ending have topics that end here, and continuing have any that go on from here.
	ending, continuing []*apiChannel
	// below have topics that pass through here.
	below []*apiChannel
}

func (n *channelIndex) add(x *mapper.ExchangePlan, channel *apiChannel) {
	for _, level := range x.Layout.Levels {
		if level.Kind != mapper.KeyLevels {
			n.below = append(n.below, channel)
			n = n.child(level)
		}
	}
	n.ending = append(n.ending, channel)
	// A default topic may have any levels after the exchange's name, read or not.
	if x.Keyed || !x.Templated() {
		n.continuing = append(n.continuing, channel)
	}
}

func (n *channelIndex) child(level mapper.TopicLevel) *channelIndex {
	if level.Kind != mapper.FixedLevel {
		if n.variable == nil {
			n.variable = new(channelIndex)
		}
		return n.variable
	}
	if n.fixed == nil {
		n.fixed = map[string]*channelIndex{}
	}
	if n.fixed[level.Text] == nil {
		n.fixed[level.Text] = new(channelIndex)
	}
	return n.fixed[level.Text]
}

// overlapping returns the channels that have a topic which the subscription matches, in any order.
func (n *channelIndex) overlapping(s topicside.Subscription) []*apiChannel {
	switch {
	case n == nil:
		return nil
	case len(s.Levels) == 0 && s.Open:
		return slices.Concat(n.continuing, n.below)
	case len(s.Levels) == 0:
		return n.ending
	}
	level, rest := s.Levels[0], topicside.Subscription{Levels: s.Levels[1:], Open: s.Open}
	found := slices.Concat(n.continuing, n.variable.overlapping(rest))
	if !level.Prefix {
		return append(found, n.fixed[level.Text].overlapping(rest)...)
	}
	for text, child := range n.fixed {
		if strings.HasPrefix(text, level.Text) {
			found = append(found, child.overlapping(rest)...)
		}
	}
	return found
}
