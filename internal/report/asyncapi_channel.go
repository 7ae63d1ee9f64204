package report

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// maxExamples keeps a parameter readable when thousands of bindings name values for it.
const maxExamples = 10

// channelLevel is a level of a topic template, and its name in a channel's URI
// template: a parameter's, or the fixed text escaped.
type channelLevel struct {
	mapper.TopicLevel
	name string
}

// notInParameter matches what AsyncAPI or a URI template forbids in a parameter's name.
var notInParameter = regexp.MustCompile(`\W+`)

func channelLevels(t mapper.Template) (levels []channelLevel) {
	taken := map[string]bool{}
	for _, level := range namedLevels(t) {
		if level.Kind == mapper.FixedLevel {
			levels = append(levels, channelLevel{level, escapeFixedLevel(level.Text)})
			continue
		}
		legal := notInParameter.ReplaceAllString(level.Text, "_")
		if level.Kind == mapper.KeyLevels {
			legal = "key"
		}
		name := legal
		for n := 2; taken[name]; n++ {
			name = fmt.Sprint(legal, "_", n)
		}
		taken[name] = true
		levels = append(levels, channelLevel{level, name})
	}
	return levels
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

var startsWithEscape = regexp.MustCompile(`^%[[:xdigit:]]{2}`)

// escapeFixedLevel escapes what RFC 6570 forbids outside braces, and the ? and # that AsyncAPI does.
func escapeFixedLevel(level string) string {
	var escaped strings.Builder
	for i, r := range level {
		forbidden := !unicode.IsPrint(r) || strings.ContainsRune(" \"'<>\\^`{|}?#%", r)
		if forbidden && !startsWithEscape.MatchString(level[i:]) {
			escaped.WriteString(url.PathEscape(string(r)))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func channelName(levels []channelLevel) string {
	return strings.Join(mapped(levels, func(level channelLevel) string {
		if level.Kind == mapper.FixedLevel {
			return level.name
		}
		return "{" + level.name + "}"
	}), "/")
}

func describeTopics(vhost string, x *mapper.ExchangePlan, levels []channelLevel) string {
	text := fmt.Sprintf("What is published to exchange %s in vhost %s", literal(x.Name), literal(vhost))
	if x.KeyTemplate != "" {
		text += ", with the routing key " + literal(x.KeyTemplate)
	}
	if slices.ContainsFunc(levels, func(l channelLevel) bool { return l.Kind == mapper.FixedLevel && l.name != l.Text }) {
		text += ". A channel's name cannot spell its topic, which is " + literal(x.Layout.String())
	}
	return text + "."
}

func describeLevel(level mapper.TopicLevel) string {
	switch level.Kind {
	case mapper.KeyLevels:
		return "The routing key, as one level for each word, with `%`, `/`, `*` and `>` percent-encoded. The empty key has no level."
	case mapper.HeaderLevel:
		return fmt.Sprintf("The header %s: a string percent-encoded, another type after `=` as in `=1` and `=true`, and `%s` if it is absent.",
			literal(level.Text), mapper.AbsentHeader)
	default:
		return fmt.Sprintf("The word %s of the routing key, with `%%`, `/`, `*` and `>` percent-encoded.", literal(level.Text))
	}
}

func addSentence(text, sentence string) string {
	if strings.Contains(text, sentence) {
		return text
	}
	return strings.TrimPrefix(text+" "+sentence, " ")
}

// addParameter gives no enum: bindings tell what consumers ask for, not all that producers send.
func (c *apiChannel) addParameter(level channelLevel) {
	parameter := c.Parameters[level.name]
	if parameter == nil {
		parameter = new(apiParameter)
		parameter.Schema.Type = "string"
		c.Parameters[level.name] = parameter
	}
	parameter.Description = addSentence(parameter.Description, describeLevel(level.TopicLevel))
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
		value := s.Levels[i : i+1]
		if level.Kind == mapper.KeyLevels {
			value = s.Levels[i:]
		}
		partial := slices.ContainsFunc(value, func(l topicside.Level) bool { return l.Prefix }) || level.Kind == mapper.KeyLevels && s.Open
		if level.Kind != mapper.FixedLevel && !partial {
			c.Parameters[level.name].addExample(strings.Join(mapped(value, func(l topicside.Level) string { return l.Text }), "/"))
		}
	}
}

// addExample keeps the first in sorted order, whatever order they come in.
func (p *apiParameter) addExample(value string) {
	examples := p.Schema.Examples
	if i, found := slices.BinarySearch(examples, value); !found {
		examples = slices.Insert(examples, i, value)
	}
	p.Schema.Examples = examples[:min(len(examples), maxExamples)]
}
