package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// maxExamples keeps a parameter readable when thousands of bindings name values for it.
const maxExamples = 10

// channelLevel is a level of a topic template, with the parameter that stands for it if one does.
type channelLevel struct {
	mapper.TopicLevel
	parameter string
}

func channelLevels(t mapper.Template) (levels []channelLevel) {
	taken := map[string]bool{}
	for _, level := range namedLevels(t) {
		preferred := parameterName(level)
		name := preferred
		for n := 2; name != "" && taken[name]; n++ {
			name = fmt.Sprint(preferred, "_", n)
		}
		taken[name] = true
		levels = append(levels, channelLevel{level, name})
	}
	return levels
}

// notInParameter matches what AsyncAPI or a URI template forbids in a parameter's name.
var notInParameter = regexp.MustCompile(`\W+`)

// parameterName returns "" for fixed text that can stand in a channel's name.
func parameterName(level mapper.TopicLevel) string {
	switch {
	case level.Kind == mapper.KeyLevels:
		return "key"
	case level.Kind != mapper.FixedLevel:
		return notInParameter.ReplaceAllString(level.Text, "_")
	case strings.ContainsFunc(level.Text, notInChannel):
		return notInParameter.ReplaceAllString(identifier(level.Text), "_")
	default:
		return ""
	}
}

// notInChannel tells what a URI template forbids outside braces, and the ? and # that AsyncAPI does.
// Percent-encoding would name another topic, and AsyncAPI's own parser trips over any % in a channel's name.
func notInChannel(r rune) bool {
	return !unicode.IsPrint(r) || strings.ContainsRune(" \"'<>\\^`{|}?#%", r)
}

// namedLevels spells {key} out where its words are promised, since a parameter is meant to be one level.
func namedLevels(t mapper.Template) []mapper.TopicLevel {
	if t.Key == nil || !t.Has(mapper.KeyLevels) {
		return t.Levels
	}
	levels := slices.Clone(t.Levels[:len(t.Levels)-1])
	for _, word := range t.Key {
		if word.Name == "" {
			levels = append(levels, mapper.TopicLevel{Kind: mapper.FixedLevel, Text: mapper.EncodeLevel(word.Text)})
		} else {
			levels = append(levels, mapper.TopicLevel{Kind: mapper.WordLevel, Text: word.Name})
		}
	}
	return levels
}

func channelName(levels []channelLevel) string {
	return strings.Join(mapped(levels, func(level channelLevel) string {
		if level.parameter == "" {
			return level.Text
		}
		return "{" + level.parameter + "}"
	}), "/")
}

func describeTopics(vhost string, x *mapper.ExchangePlan) string {
	text := fmt.Sprintf("What is published to exchange %s in vhost %s", literal(x.Name), literal(vhost))
	if x.KeyTemplate != "" {
		text += ", whose routing keys are promised to have the form " + literal(x.KeyTemplate)
	}
	if x.Layout.Levels[0].Kind == mapper.WordLevel {
		return text + ". A `#`, `_`, `$` or `!` that would start the topic is written as `%XX`."
	}
	return text + "."
}

func describeLevel(level mapper.TopicLevel) string {
	// A producer that took this for a URL's encoding would miss its subscribers.
	const escaping = "Only `%`, `/`, `*`, `>`, control characters and invalid UTF-8 are written as `%XX`, and the empty text is `%`."
	switch level.Kind {
	case mapper.FixedLevel:
		return "Fixed text that a channel's name cannot hold."
	case mapper.KeyLevels:
		return "The routing key, as one level for each word. The empty key has no level. " + escaping
	case mapper.HeaderLevel:
		return fmt.Sprintf("The header %s: a string as text, another type after `=` as in `=1` and `=true`, and `%s` if it is absent. %s %s",
			literal(level.Text), mapper.AbsentHeader, escaping, "A string's first character is escaped too, unless it is an ASCII letter or a digit.")
	default:
		return fmt.Sprintf("The word %s of the routing key. %s", literal(level.Text), escaping)
	}
}

func addSentence(text, sentence string) string {
	if strings.Contains(text, sentence) {
		return text
	}
	return strings.TrimPrefix(text+" "+sentence, " ")
}

// addParameter takes no enum from bindings: they tell what consumers ask for, not all that producers send.
func (c *apiChannel) addParameter(level channelLevel) {
	parameter := c.Parameters[level.parameter]
	if parameter == nil {
		parameter = new(apiParameter)
		parameter.Schema.Type = "string"
		c.Parameters[level.parameter] = parameter
	}
	parameter.Description = addSentence(parameter.Description, describeLevel(level.TopicLevel))
	if level.Kind == mapper.FixedLevel {
		parameter.Schema.Enum = []string{level.Text}
	}
}

func (c *apiChannel) addDestination(d apiDestination) {
	binding := &c.Consume.Bindings.Solace
	binding.BindingVersion = solaceBindingVersion
	binding.Destinations = append(binding.Destinations, d)
}

// addExamples takes the values that a subscription spells out in full.
func (c *apiChannel) addExamples(s topicside.Subscription) {
	if s.Exception {
		return
	}
	for i, level := range c.levels[:min(len(c.levels), len(s.Levels))] {
		switch {
		case level.Kind == mapper.FixedLevel:
		case level.Kind != mapper.KeyLevels:
			c.Parameters[level.parameter].addExample(s.Levels[i : i+1])
		case !s.Open:
			c.Parameters[level.parameter].addExample(s.Levels[i:])
		}
	}
}

// addExample keeps the first in sorted order, whatever order they come in.
func (p *apiParameter) addExample(levels []topicside.Level) {
	if slices.ContainsFunc(levels, func(l topicside.Level) bool { return l.Prefix }) {
		return
	}
	value := strings.Join(mapped(levels, func(l topicside.Level) string { return l.Text }), "/")
	examples := p.Schema.Examples
	if i, found := slices.BinarySearch(examples, value); !found {
		examples = slices.Insert(examples, i, value)
	}
	p.Schema.Examples = examples[:min(len(examples), maxExamples)]
}
