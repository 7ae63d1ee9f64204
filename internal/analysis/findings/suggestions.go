package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// Suggestion is a topic template for an exchange, as a config has it: without the root.
type Suggestion struct{ Exchange, Topic string }

// Attribute is the line for the exchange's block.
func (s Suggestion) Attribute() string { return "topic = " + hcltext.Quote(s.Topic) }

// gap is a level that a queue's routing depends on, and that the topics of an exchange lack.
type gap struct {
	exchange string
	level    mapper.TopicLevel
}

// gapsAbove lists those of a queue with these bindings. A message has the topic of the exchange
// that it was published to, so each exchange on the way to a condition needs the header's level.
func (g *exchangeGraph) gapsAbove(q *mapper.QueuePlan, own []amqpside.Binding) (gaps []gap) {
	listed := map[gap]bool{}
	add := func(exchange string, level mapper.TopicLevel) {
		x, lacking := g.plan.Exchange(exchange), gap{exchange, level}
		// No level helps an exchange that has given its topics up to another.
		if !listed[lacking] && x.HasTopics() && !slices.Contains(x.Layout.Levels, level) {
			listed[lacking] = true
			gaps = append(gaps, lacking)
		}
	}
	for _, b := range g.conditionsAbove(own) {
		for _, exchange := range g.entriesOf(b.Source) {
			for _, c := range b.HeadersMatch().Conditions {
				add(exchange, headerLevel(c.Name))
			}
		}
	}
	for _, untold := range q.Untold {
		add(untold.Exchange, untold.Lacks)
	}
	return gaps
}

func headerLevel(name string) mapper.TopicLevel {
	return mapper.TopicLevel{Kind: mapper.HeaderLevel, Text: name}
}

// conditionsAbove lists the headers bindings that bear on a queue with these bindings.
func (g *exchangeGraph) conditionsAbove(own []amqpside.Binding) []amqpside.Binding {
	return slices.DeleteFunc(g.deciding(own, g.conditional), func(b amqpside.Binding) bool { return !g.hasConditions(b) })
}

// suggest gives each exchange that has gaps a template. It closes first those that the most queues
// have, for as long as a topic has room for the longest value that a binding asks of each header.
func (g *exchangeGraph) suggest(gapsByQueue map[string][]gap) map[string]mapper.Template {
	demand := map[string]map[mapper.TopicLevel]int{}
	for _, gaps := range gapsByQueue {
		for _, lacking := range gaps {
			if demand[lacking.exchange] == nil {
				demand[lacking.exchange] = map[mapper.TopicLevel]int{}
			}
			demand[lacking.exchange][lacking.level]++
		}
	}
	longest, templates := g.longestValues(), map[string]mapper.Template{}
	for exchange, queues := range demand {
		wanted := slices.SortedFunc(maps.Keys(queues), compareLevels)
		slices.SortStableFunc(wanted, func(a, b mapper.TopicLevel) int { return queues[b] - queues[a] })
		layout := g.plan.Exchange(exchange).Layout
		var added []mapper.TopicLevel
		for _, level := range wanted {
			if canBeWritten(level) && hasRoom(slices.Concat(layout.Levels, added, []mapper.TopicLevel{level}), longest) {
				added = append(added, level)
			}
		}
		if len(added) > 0 {
			slices.SortFunc(added, compareLevels)
			templates[exchange] = g.widen(layout, added)
		}
	}
	return templates
}

// compareLevels puts words before headers, and {key} last.
func compareLevels(a, b mapper.TopicLevel) int {
	if a.Kind != b.Kind {
		return int(a.Kind) - int(b.Kind)
	}
	return strings.Compare(a.Text, b.Text)
}

// longestValues holds, for the level of each header, the most bytes that a binding's value takes there.
func (g *exchangeGraph) longestValues() map[mapper.TopicLevel]int {
	longest := map[mapper.TopicLevel]int{}
	for _, bindings := range g.conditional {
		for _, b := range bindings {
			for _, c := range b.HeadersMatch().Conditions {
				level := headerLevel(c.Name)
				longest[level] = max(longest[level], len(mapper.EncodeHeader(c.Value)))
			}
		}
	}
	return longest
}

func hasRoom(levels []mapper.TopicLevel, longest map[mapper.TopicLevel]int) bool {
	bytes := len(levels) - 1
	for _, level := range levels {
		if level.Kind == mapper.FixedLevel {
			bytes += len(level.Text)
		} else {
			bytes += max(1, longest[level])
		}
	}
	return bytes <= topicside.MaxTopicBytes
}

// canBeWritten reports whether a config can have the level. HCL normalises the Unicode of its values.
func canBeWritten(level mapper.TopicLevel) bool {
	if level.Kind != mapper.HeaderLevel {
		return true
	}
	t, err := mapper.ExchangeOptions{TopicTemplate: level.String()}.Template()
	return err == nil && len(t.Levels) == 1 && utf8.ValidString(level.Text) && norm.NFC.IsNormalString(level.Text)
}

// widen adds levels to an exchange's layout, and takes the root off it.
func (g *exchangeGraph) widen(layout mapper.Template, added []mapper.TopicLevel) mapper.Template {
	levels := slices.Clone(layout.Levels)
	if root := g.plan.Naming.Root; root != "" {
		levels = levels[1+strings.Count(root, "/"):]
	}
	for i, level := range levels {
		if level.Kind == mapper.FixedLevel {
			levels[i].Text = asFixedText(level.Text, i == 0)
		}
	}
	end := len(levels)
	if layout.Has(mapper.KeyLevels) {
		end--
	}
	return mapper.Template{Levels: slices.Insert(levels, end, added...)}
}

// asFixedText escapes what an exchange's name may have in a default topic, and not in a template.
func asFixedText(level string, startsTemplate bool) string {
	var text strings.Builder
	for i, r := range level {
		isReserved := startsTemplate && i == 0 && strings.ContainsRune("#_$!", r)
		if !isReserved && r != '{' && r != '}' && !unicode.IsControl(r) {
			text.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&text, "%%%02X", c)
		}
	}
	return text.String()
}
